//! What has changed since a run began, and who changed it: all that checks read.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{ArtifactId, RunId, Subsystem};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Namespace, Tenant};
use crate::{Action, Fields, Gate, Search, View, layer::Written, write::Plan};

/// What a task's checks read.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    /// Records, each with the fields that are checked.
    pub records: BTreeMap<ArtifactId, BTreeSet<String>>,
    /// Subsystems whose new records are counted, each with the fields that are matched.
    pub subsystems: BTreeMap<Subsystem, BTreeSet<String>>,
    pub everything: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    /// The watched fields of each watched record. One that does not exist is left out.
    pub records: BTreeMap<ArtifactId, Map<String, Value>>,
    pub changes: Vec<Change>,
    /// The other runs whose writes are in force in what is watched.
    pub exposed_to: BTreeSet<RunId>,
}

/// How a record differs from when the run began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub artifact: ArtifactId,
    pub subsystem: Subsystem,
    pub action: Action,
    /// All fields of a new record; of another, those that agents' writes left different.
    pub fields: Map<String, Value>,
    /// False for a record that only reactions or set-ups touched.
    pub by_agent: bool,
}

#[derive(Debug, Default)]
pub(super) struct Ledger(BTreeMap<ArtifactId, Line>);

#[derive(Debug)]
struct Line {
    subsystem: Subsystem,
    created: bool,
    by_agent: bool,
    /// Each field that an agent set, with its value before that.
    before: Map<String, Value>,
}

impl Ledger {
    pub(super) fn enter(&mut self, plan: &Plan, before: &Fields<'_>, by_agent: bool) {
        let line = self.0.entry(plan.target.clone()).or_insert_with(|| Line {
            subsystem: plan.subsystem.clone(),
            created: plan.action == Action::Create,
            by_agent,
            before: Map::new(),
        });
        line.by_agent |= by_agent;
        for name in plan.fields.keys().filter(|_| by_agent) {
            line.before
                .entry(name)
                .or_insert_with(|| before.get(name).cloned().unwrap_or_default());
        }
    }
}

impl Line {
    fn change(&self, id: &ArtifactId, now: Option<Fields<'_>>) -> Option<Change> {
        let (action, fields) = match (self.created, now) {
            (true, None) => return None,
            (true, Some(now)) => (Action::Create, now.to_map()),
            (false, None) => (Action::Delete, Map::new()),
            (false, Some(now)) => {
                let differs = |(name, before): (&String, &Value)| {
                    let now = now.get(name).unwrap_or(&Value::Null);
                    (now != before).then(|| (name.clone(), now.clone()))
                };
                (Action::Update, self.before.iter().filter_map(differs).collect())
            }
        };
        let (artifact, subsystem) = (id.clone(), self.subsystem.clone());
        Some(Change { artifact, subsystem, action, fields, by_agent: self.by_agent })
    }
}

impl Namespace {
    pub fn observe(&self, tenant: &Tenant, watch: &Watch) -> Observation {
        let view = self.view(tenant);
        let mut observation = Observation::default();
        let mut writers = BTreeSet::new();
        for (id, names) in &watch.records {
            if let Some(written) = self.layer.get(id) {
                writers.extend(names.iter().filter_map(|name| written.writer_of(name)));
                writers.extend(&written.deleted_by);
            }
            if let Some(seen) = view.state(id) {
                let mut fields = seen.fields.to_map();
                fields.retain(|name, _| names.contains(name));
                observation.records.insert(id.clone(), fields);
            }
        }
        let lines = self.present.get(&tenant.ordinal).into_iter().flat_map(|p| &p.ledger.0);
        for (id, line) in lines {
            let Some(change) = line.change(id, view.state(id).map(|seen| seen.fields)) else {
                continue;
            };
            let counted = line.created && watch.subsystems.contains_key(&line.subsystem);
            if let Some(written) = self.layer.get(id).filter(|_| watch.everything || counted) {
                writers.extend(change.fields.keys().filter_map(|name| written.writer_of(name)));
                writers.extend(&written.deleted_by);
            }
            observation.changes.push(change);
        }
        writers.remove(&tenant.run);
        observation.exposed_to = writers.into_iter().cloned().collect();
        observation
    }

    /// The other runs whose writes shape what a fetch of `id` gives.
    pub fn exposure_of_fetch(&self, tenant: &Tenant, id: &str, gate: Gate) -> BTreeSet<RunId> {
        self.exposure(tenant, self.layer.get_with_id(id), |view, id| view.fetch(id, gate).is_ok())
    }

    /// The other runs that wrote to a record that the search finds, or would find but for them.
    pub fn exposure_of_search(
        &self,
        tenant: &Tenant,
        search: &Search,
        gate: Gate,
    ) -> BTreeSet<RunId> {
        self.exposure(tenant, self.layer.iter(), |view, id| {
            view.fetch(id, gate).is_ok_and(|seen| search.matches(&seen).is_some())
        })
    }

    fn exposure<'a>(
        &'a self,
        tenant: &Tenant,
        written: impl IntoIterator<Item = (&'a ArtifactId, &'a Written)>,
        meets: impl Fn(View<'_>, &str) -> bool,
    ) -> BTreeSet<RunId> {
        let mut runs = BTreeSet::new();
        for (id, written) in written {
            let mut others = written.writers();
            others.remove(&tenant.run);
            let views = [self.view(tenant), self.world.view(&tenant.from)];
            if !others.is_empty() && views.into_iter().any(|view| meets(view, id)) {
                runs.extend(others.into_iter().cloned());
            }
        }
        runs
    }
}
