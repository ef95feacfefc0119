//! Something that happened, written down in one artifact.

use std::borrow::Cow;

use asof_policies::{Actor, ArtifactId, EventId, EventType, Instant};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Comparable, Lazy, number,
    value::{self, Spelling},
};

/// Serializes to what an agent is shown, which leaves out the home.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub id: EventId,
    #[serde(rename = "type")]
    pub kind: EventType,
    #[serde(rename = "timestamp")]
    pub at: Instant,
    pub actors: Vec<Actor>,
    /// Ids by subsystem, each a string or a list.
    pub artifact_ids: Lazy<Value>,
    pub facts: Lazy<Map<String, Value>>,
    #[serde(skip)]
    pub home: Option<ArtifactId>,
}

impl Event {
    pub fn references(&self) -> Vec<Cow<'_, str>> {
        Self::ids_in(&self.artifact_ids)
    }

    /// The references in an event's `artifact_ids`.
    pub fn ids_in(artifact_ids: &Value) -> Vec<Cow<'_, str>> {
        value::texts([artifact_ids]).into_iter().filter(|id| !id.is_empty()).collect()
    }

    /// What a search looks at.
    pub fn texts(&self) -> Vec<Cow<'_, str>> {
        self.spelled_texts(Spelling::Every)
    }

    pub fn spelled_texts(&self, spelling: Spelling) -> Vec<Cow<'_, str>> {
        let names = [&*self.id, &*self.kind].into_iter().chain(self.actors.iter().map(|a| &**a));
        let values = [&*self.artifact_ids].into_iter().chain(self.facts.values());
        names.map(Cow::Borrowed).chain(value::spelled_texts(values, spelling)).collect()
    }

    /// The value at a path such as `artifact_ids.jira`, `facts.customer` or `actors[0]`. A fact's numbers
    /// are [canonical](number::canonical), since tasks are generated from it.
    pub fn resolve(&self, path: &str) -> Option<Value> {
        fn field<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
            let any_case = || fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            fields.get(name).or_else(|| any_case().map(|(_, value)| value))
        }
        let mut steps = Self::path_steps(path);
        let root = steps.next()?;
        let start = match root {
            "artifact_ids" => Cow::Borrowed(&*self.artifact_ids),
            "facts" => Cow::Borrowed(field(&self.facts, steps.next()?)?),
            "actors" => Cow::Owned(json!(self.actors)),
            "id" => Cow::Owned(json!(self.id)),
            "type" => Cow::Owned(json!(self.kind)),
            "timestamp" => Cow::Owned(json!(self.at)),
            _ => return None,
        };
        let found = steps.try_fold(&*start, |value, step| match value {
            Value::Object(fields) => field(fields, step),
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => None,
        });
        found.map(if root == "facts" { number::canonical } else { Value::clone })
    }

    /// The names and positions in a path such as `facts.items[0]`.
    pub fn path_steps(path: &str) -> impl Iterator<Item = &str> {
        path.split(['.', '[', ']']).filter(|step| !step.is_empty())
    }

    /// The values at a path as text: none if the event lacks the field, several for a list.
    pub fn values(&self, path: &str) -> Vec<String> {
        let found = self.resolve(path);
        let texts = value::texts(&found).into_iter().map(|text| text.trim().to_owned());
        texts.filter(|text| !text.is_empty()).collect()
    }

    /// The same values, as a join compares them.
    pub fn comparables(&self, path: &str) -> Vec<Comparable> {
        let (mut found, mut left) = (Vec::new(), Vec::from_iter(self.resolve(path)));
        while let Some(one) = left.pop() {
            match one {
                Value::Array(items) => left.extend(items),
                Value::Object(fields) => left.extend(fields.into_values()),
                Value::Number(_) => found.push(Comparable::of(&one)),
                _ => {
                    let text = value::text(&one).filter(|text| !text.trim().is_empty());
                    found.extend(text.map(|text| Comparable::of_text(&text)));
                }
            }
        }
        found
    }
}
