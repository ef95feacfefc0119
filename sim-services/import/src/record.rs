//! Builds one artifact, with its revisions and events.

use std::collections::BTreeMap;

use asof_policies::Instant;
use asof_sim_services::source::Place;
use serde_json::{Map, Value, json};

/// A record read from a source: the values that its fields had over time, and its events.
pub(crate) struct ImportedRecord {
    pub(crate) id: String,
    pub(crate) subsystem: String,
    pub(crate) created: Instant,
    pub(crate) place: Place,
    pub(crate) deleted: Option<Instant>,
    pub(crate) events: Vec<Value>,
    changes: BTreeMap<Instant, Map<String, Value>>,
}

impl ImportedRecord {
    pub(crate) fn new(id: String, subsystem: &str, created: Instant, place: &Place) -> Self {
        Self {
            id,
            subsystem: subsystem.to_owned(),
            created,
            place: place.clone(),
            deleted: None,
            events: Vec::new(),
            changes: BTreeMap::new(),
        }
    }

    /// Gives a field a value from `at` on, in any order of calls. `null` removes the field.
    pub(crate) fn set(&mut self, at: Instant, field: &str, value: impl Into<Value>) {
        let change = self.changes.entry(at.max(self.created)).or_default();
        change.insert(field.to_owned(), value.into());
    }

    /// Adds an event whose home is this record. The event's id is the record's id and `suffix`.
    pub(crate) fn add_event<S: AsRef<str>>(
        &mut self,
        suffix: &str,
        kind: &str,
        at: Instant,
        actors: impl IntoIterator<Item = S>,
        mut facts: Value,
    ) {
        facts.as_object_mut().into_iter().for_each(|facts| facts.retain(|_, v| !v.is_null()));
        self.events.push(json!({
            "id": format!("{}:{suffix}", self.id),
            "type": kind,
            "timestamp": at.max(self.created),
            "actors": actors.into_iter().map(|actor| actor.as_ref().into()).collect::<Vec<Value>>(),
            "artifact_ids": {&self.subsystem: self.id},
            "facts": facts,
        }));
    }

    /// The artifact as JSON. Setting a field to the value that it has makes no revision.
    pub(crate) fn artifact(&self) -> Value {
        let mut artifact =
            json!({"id": self.id, "subsystem": self.subsystem, "timestamp": self.created});
        let deleted = self.deleted.map(|at| at.max(self.created));
        let mut state = BTreeMap::new();
        let mut revisions = Vec::new();
        for (at, change) in self.changes.range(..=deleted.unwrap_or(Instant::MAX)) {
            let set = change
                .iter()
                .filter(|(field, value)| {
                    state.insert(*field, *value).unwrap_or(&Value::Null) != *value
                })
                .map(|(field, value)| (field.clone(), value.clone()));
            let set: Map<_, _> = set.collect();
            if *at == self.created {
                set.into_iter().for_each(|(field, value)| artifact[field] = value);
            } else if !set.is_empty() {
                revisions.push(json!({"timestamp": at, "set": set}));
            }
        }
        revisions.extend(deleted.map(|at| json!({"timestamp": at, "deleted": true})));
        if !revisions.is_empty() {
            artifact["revisions"] = revisions.into();
        }
        artifact
    }
}
