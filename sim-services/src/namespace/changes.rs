//! What has changed since a run began, and who changed it: all that checks read.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{Action, Change, Observation, WatchList, value};
use asof_policies::{ArtifactId, GateMode, RunId, Subsystem};
use serde_json::{Map, Value};

use super::{Namespace, Participant};
use crate::{Fields, Search, View, layer::WritePlan, layer::WrittenRecord};

/// The records that have changed, for the checks to read.
#[derive(Clone, Debug, Default)]
pub(super) struct ChangeLog(BTreeMap<ArtifactId, ChangedRecord>);

#[derive(Clone, Debug)]
struct ChangedRecord {
    subsystem: Subsystem,
    created: bool,
    by_agent: bool,
    /// Each field that an agent set, with its value before that.
    before: Map<String, Value>,
}

impl ChangeLog {
    pub(super) fn record(&mut self, plan: &WritePlan, before: &Fields<'_>, by_agent: bool) {
        let changed = self.0.entry(plan.target.clone()).or_insert_with(|| ChangedRecord {
            subsystem: plan.subsystem.clone(),
            created: plan.action == Action::Create,
            by_agent,
            before: Map::new(),
        });
        changed.by_agent |= by_agent;
        for name in plan.fields.keys().filter(|_| by_agent) {
            changed
                .before
                .entry(name)
                .or_insert_with(|| before.get(name).cloned().unwrap_or_default());
        }
    }
}

impl ChangedRecord {
    fn change(&self, id: &ArtifactId, now: Option<Fields<'_>>) -> Option<Change> {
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

impl Namespace {
    pub fn observe(&self, participant: &Participant, watch: &WatchList) -> Observation {
        let view = self.view(participant);
        let mut observation = Observation::default();
        let mut writers = BTreeSet::new();
        for (id, names) in &watch.records {
            if let Some(written) = self.layer.get(id) {
                writers.extend(names.iter().filter_map(|name| written.writer_of(name)));
                writers.extend(&written.deleted_by);
            }
            if let Some(visible) = view.state(id) {
                let mut fields = visible.fields.to_map();
                fields.retain(|name, _| names.contains(name));
                observation.records.insert(id.clone(), fields);
            }
        }
        let records =
            self.participants.get(&participant.ordinal).into_iter().flat_map(|p| &p.changes.0);
        for (id, changed) in records {
            let Some(change) = changed.change(id, view.state(id).map(|visible| visible.fields))
            else {
                continue;
            };
            let counted = changed.created && watch.subsystems.contains_key(&changed.subsystem);
            if let Some(written) = self.layer.get(id).filter(|_| watch.everything || counted) {
                writers.extend(change.fields.keys().filter_map(|name| written.writer_of(name)));
                writers.extend(&written.deleted_by);
            }
            observation.changes.push(change);
        }
        writers.remove(&participant.run);
        observation.exposed_to = writers.into_iter().cloned().collect();
        observation
    }

    /// The other runs whose writes shape what a fetch of `id` gives.
    pub fn exposure_of_fetch(
        &self,
        participant: &Participant,
        id: &str,
        gate: GateMode,
    ) -> BTreeSet<RunId> {
        self.exposure(participant, self.layer.get_with_id(id), |view, id| {
            view.fetch(id, gate).is_ok()
        })
    }

    /// The other runs that wrote to a record that the search finds, or would find but for them.
    pub fn exposure_of_search(
        &self,
        participant: &Participant,
        search: &Search,
        gate: GateMode,
    ) -> BTreeSet<RunId> {
        self.exposure(participant, self.layer.iter(), |view, id| {
            view.fetch(id, gate).is_ok_and(|visible| search.matches(&visible).is_some())
        })
    }

    fn exposure<'a>(
        &'a self,
        participant: &Participant,
        written: impl IntoIterator<Item = (&'a ArtifactId, &'a WrittenRecord)>,
        meets: impl Fn(View<'_>, &str) -> bool,
    ) -> BTreeSet<RunId> {
        let mut runs = BTreeSet::new();
        // No other run has been here. One that finds what a reset left behind makes no call.
        if self.joined == 1 {
            return runs;
        }
        for (id, written) in written {
            let mut others = written.writers();
            others.remove(&participant.run);
            let views = [self.view(participant), self.world.view(&participant.viewpoint)];
            if !others.is_empty() && views.into_iter().any(|view| meets(view, id)) {
                runs.extend(others.into_iter().cloned());
            }
        }
        runs
    }
}
