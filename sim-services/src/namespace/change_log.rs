//! What has changed since a run began, and who changed it.

use std::collections::BTreeMap;

use asof_data::{Action, Change, value};
use asof_policies::{ArtifactId, Subsystem};
use serde_json::{Map, Value};

use crate::{Fields, layer::WritePlan};

/// The records that have changed, for the checks to read.
#[derive(Clone, Debug, Default)]
pub(super) struct ChangeLog(pub(super) BTreeMap<ArtifactId, ChangedRecord>);

#[derive(Clone, Debug)]
pub(super) struct ChangedRecord {
    pub(super) subsystem: Subsystem,
    pub(super) created: bool,
    by_agent: bool,
    /// Each field that an agent set, with its value before that.
    before: Map<String, Value>,
    /// How often anyone but the run's own agent has changed each field.
    pub(super) by_others: BTreeMap<String, usize>,
}

impl ChangeLog {
    pub(super) fn is_agents(&self, id: &ArtifactId) -> bool {
        self.0.get(id).is_some_and(|changed| changed.by_agent)
    }

    /// With `is_given` the record is one of the task's own, which counts as the world's.
    pub(super) fn record(
        &mut self,
        plan: &WritePlan,
        before: &Fields<'_>,
        is_given: bool,
    ) -> &mut ChangedRecord {
        let by_agent = plan.by_agent;
        let changed = self.0.entry(plan.target.clone()).or_insert_with(|| ChangedRecord {
            subsystem: plan.subsystem.clone(),
            created: plan.action == Action::Create && !is_given,
            by_agent,
            before: Map::new(),
            by_others: BTreeMap::new(),
        });
        changed.by_agent |= by_agent;
        // A row may be made under the key of one that was deleted.
        changed.created |= by_agent && plan.action == Action::Create;
        for name in plan.fields.keys().filter(|_| by_agent) {
            changed
                .before
                .entry(name)
                .or_insert_with(|| before.get(name).cloned().unwrap_or_default());
        }
        changed
    }
}

impl ChangedRecord {
    pub(super) fn change(&self, id: &ArtifactId, now: Option<Fields<'_>>) -> Option<Change> {
        let (action, fields) = match (self.created, now) {
            (true, None) => return None,
            (true, Some(now)) => (Action::Create, now.to_map()),
            (false, None) => (Action::Delete, Map::new()),
            (false, Some(now)) => {
                let differs = |(name, before): (&String, &Value)| {
                    let now = now.get(name).unwrap_or(&Value::Null);
                    (!value::same(now, before)).then(|| (name.clone(), now.clone()))
                };
                (Action::Update, self.before.iter().filter_map(differs).collect())
            }
        };
        let (artifact, subsystem) = (id.clone(), self.subsystem.clone());
        Some(Change { artifact, subsystem, action, fields, by_agent: self.by_agent })
    }
}
