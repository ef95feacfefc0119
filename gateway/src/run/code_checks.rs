//! Reads a task's checks in code, on snapshots that were taken at the start, the endpoint and the end.
//! Their verdicts go into the trace, so that scoring needs no code.

use std::{collections::BTreeMap, sync::Arc};

use asof_data::Chance;
use asof_sim_services::Snapshot;
use asof_trace::{CodeVerdicts, Key};
use serde_json::{Map, Value};

use crate::{Catalog, RunLocal};

/// The states on which a run's checks in code are still to be read.
#[derive(Clone)]
pub(crate) struct CodeReadings {
    names: Vec<String>,
    /// At the start, then at the endpoint, then when final.
    pub(super) states: Vec<Arc<Snapshot>>,
    pub(super) answer: Map<String, Value>,
}

impl CodeReadings {
    /// `None` if the key has no such check.
    pub(crate) fn start(key: &Key, state: impl FnOnce() -> Snapshot) -> Option<Self> {
        let names: Vec<_> = key.code_checks().into_iter().map(Into::into).collect();
        (!names.is_empty()).then(|| Self {
            names,
            states: vec![Arc::new(state())],
            answer: Map::new(),
        })
    }

    /// `None` unless all three states were taken.
    pub(super) async fn read(
        &self,
        catalog: &Catalog,
        chance: Chance,
        run: &RunLocal,
    ) -> Option<BTreeMap<String, CodeVerdicts>> {
        let [initial, endpoint, last] = self.states.as_slice() else { return None };
        let mut verdicts = BTreeMap::new();
        for name in &self.names {
            let check = catalog.check(name)?;
            let read = |state: &Arc<Snapshot>, answer| {
                check.read(state.clone(), answer, chance.of(name), run.clone())
            };
            let initial = read(initial, Map::new()).await;
            let endpoint = read(endpoint, self.answer.clone()).await;
            verdicts.insert(
                name.clone(),
                CodeVerdicts { initial, endpoint, last: read(last, self.answer.clone()).await },
            );
        }
        Some(verdicts)
    }
}
