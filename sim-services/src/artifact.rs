//! A record, as the list of its revisions.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use asof_data::{
    Lazy,
    value::{self, Spelling},
};
use asof_policies::{ArtifactId, Instant, Member, Subsystem};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::{restriction::HiddenFields, source::Place};

/// Records and events made during a run get ids that start with this. Worlds may not use it.
pub const NEW_ID_PREFIX: &str = "asof-";

/// A record with its whole history. Only an [`UngatedWorld`](crate::UngatedWorld) gives one out.
///
/// What it serializes to is part of a world's digest, which must not change between releases.
#[derive(Debug, Serialize, Deserialize)]
pub struct Artifact {
    pub id: ArtifactId,
    pub subsystem: Subsystem,
    pub created: Instant,
    pub(crate) deleted: Option<Instant>,
    /// In time order. The first is the artifact as created.
    pub(crate) revisions: Vec<Revision>,
    #[serde(skip)]
    pub place: Place,
    /// The events written down here, as positions in the log.
    #[serde(skip)]
    pub(crate) homed: Vec<u32>,
    /// The events that reference it, where those decide its audience.
    #[serde(skip)]
    pub(crate) referenced_by: Option<Vec<u32>>,
}

/// One change of a record in the base world.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub(crate) at: Instant,
    /// The fields that changed. `null` removes one.
    pub(crate) set: Lazy<Map<String, Value>>,
    /// Carried over from the revision before, unless this one changes it.
    pub(crate) visible_to: Option<Vec<Member>>,
    pub(crate) secrets: Secrets,
}

/// The secrets of one revision.
#[derive(Debug, Deserialize)]
pub(crate) struct Secrets {
    pub(crate) texts: Vec<String>,
    /// The same with canonical numbers, for the world's digest.
    canonical: Vec<String>,
}

impl Secrets {
    pub(crate) fn of(written: Option<&Value>) -> Self {
        let spelled = |spelling| {
            let texts = value::spelled_texts(written, spelling).into_iter();
            texts.filter(|text| !text.trim().is_empty()).map(Into::into).collect()
        };
        Self { texts: spelled(Spelling::Written), canonical: spelled(Spelling::Canonical) }
    }
}

/// In JSON it is what the digest covers. A snapshot keeps all of it.
impl Serialize for Secrets {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => self.canonical.serialize(serializer),
            false => (&self.texts, &self.canonical).serialize(serializer),
        }
    }
}

impl Artifact {
    /// The revisions up to the one in force at `at`.
    pub(crate) fn history(&self, at: Instant) -> &[Revision] {
        &self.revisions[..self.revisions.partition_point(|revision| revision.at <= at)]
    }

    pub(crate) fn is_deleted_by(&self, at: Instant) -> bool {
        self.deleted.is_some_and(|deleted| deleted <= at)
    }

    /// Whether it is for the participants of its events, and there are no such events.
    pub fn has_no_audience(&self) -> bool {
        self.referenced_by.as_ref().is_some_and(Vec::is_empty)
            && self.revisions.iter().all(|revision| revision.visible_to.is_none())
    }

    /// The fields that each revision set, whoever may see them.
    pub fn changes(&self) -> impl Iterator<Item = (Instant, Cow<'_, Map<String, Value>>)> {
        self.revisions.iter().map(|revision| (revision.at, revision.set.peek()))
    }
}

/// A record's fields at one time, borrowed from the revisions and writes that set them.
#[derive(Clone, Debug, Default)]
pub struct Fields<'a> {
    /// As the revisions leave them, in the order in which they were added.
    base: Vec<(&'a str, &'a Value)>,
    /// What runs have written on top. `null` removes a field.
    written: Option<&'a Map<String, Value>>,
    /// Those of the written ones that are left out.
    hidden: Option<&'a HiddenFields>,
}

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'a> Fields<'a> {
    const TITLES: [&'static str; 3] = ["title", "subject", "name"];

    /// The fields after each of these patches in turn.
    pub(crate) fn of(mut patches: impl ExactSizeIterator<Item = &'a Map<String, Value>>) -> Self {
        let first = patches.next().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let mut base: Vec<_> = first.map(|(name, value)| (name.as_str(), value)).collect();
        if patches.len() > 0 {
            let mut places: BTreeMap<_, _> = base.iter().map(|(name, _)| *name).zip(0..).collect();
            for (name, value) in patches.flatten() {
                let place = *places.entry(name).or_insert_with(|| {
                    base.push((name, value));
                    base.len() - 1
                });
                base[place].1 = value;
                // If it is set again, it comes last.
                if value.is_null() {
                    places.remove(name.as_str());
                }
            }
            base.retain(|(_, value)| !value.is_null());
        }
        Self { base, written: None, hidden: None }
    }

    pub(crate) fn overlay(&mut self, written: &'a Map<String, Value>) {
        self.written = Some(written);
    }

    pub(crate) fn hide(&mut self, hidden: &'a HiddenFields) {
        self.base.retain(|(name, _)| !hidden.contains(name));
        self.hidden = Some(hidden);
    }

    fn is_hidden(&self, name: &str) -> bool {
        self.hidden.is_some_and(|hidden| hidden.contains(name))
    }

    pub fn get(&self, name: &str) -> Option<&'a Value> {
        let base = || self.base.iter().find(|(field, _)| *field == name).map(|(_, value)| *value);
        self.written_to(name).or_else(base).filter(|value| !value.is_null())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let base =
            self.base.iter().map(|(name, value)| (*name, self.written_to(name).unwrap_or(value)));
        let added = self.written.into_iter().flat_map(move |written| {
            let names = self.base.iter().map(|(name, _)| *name);
            let replaced: BTreeSet<_> = names.filter(|name| written.contains_key(*name)).collect();
            let written = written.iter().map(|(name, value)| (name.as_str(), value));
            written.filter(move |(name, _)| !replaced.contains(name) && !self.is_hidden(name))
        });
        base.chain(added).filter(|(_, value)| !value.is_null())
    }

    fn written_to(&self, name: &str) -> Option<&'a Value> {
        self.written?.get(name).filter(|_| !self.is_hidden(name))
    }

    pub(crate) fn to_map(&self) -> Map<String, Value> {
        self.iter().map(|(name, value)| (name.to_owned(), value.clone())).collect()
    }

    /// The first of `title`, `subject` and `name` that holds text.
    pub(crate) fn title(&self) -> &'a str {
        let named = |title: &&str| {
            self.iter().find(|(name, _)| name.eq_ignore_ascii_case(title))?.1.as_str()
        };
        Self::TITLES.iter().find_map(named).unwrap_or_default()
    }

    pub(crate) fn could_be_title(name: &str) -> bool {
        Self::TITLES.iter().any(|title| name.eq_ignore_ascii_case(title))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_changed_field_keeps_its_place_and_one_that_returns_comes_last() {
        let [first, second, third, written] = [
            json!({"a": 1, "b": 1, "never": null, "c": 1}),
            json!({"d": 2, "b": 2, "a": null}),
            json!({"a": 3, "never": null}),
            json!({"e": 4, "c": null, "b": 4, "gone": null}),
        ]
        .map(|patch| patch.as_object().unwrap().clone());
        let mut fields = Fields::of([&first, &second, &third].into_iter());
        assert_eq!(json!(fields).to_string(), r#"{"b":2,"c":1,"d":2,"a":3}"#);
        fields.overlay(&written);
        assert_eq!(json!(fields).to_string(), r#"{"b":4,"d":2,"a":3,"e":4}"#);
        let found = ["a", "b", "c", "gone"].map(|name| fields.get(name).cloned());
        assert_eq!(found, [Some(json!(3)), Some(json!(4)), None, None]);
    }
}
