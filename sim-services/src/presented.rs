//! A record as a fetch shows it. For one that no run has changed, that is worked out once.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use asof_data::{Event, Lazy, Memo};
use asof_policies::{ArtifactId, Instant, Subsystem};
use serde::Serialize;
use serde_json::Value;

use crate::{Fields, View, VisibleRecord};

/// Past this, all that is kept is forgotten.
const MAX_KEPT_BYTES: usize = 32 << 20;

/// What [`View::present`] gives, as JSON.
pub struct Presented {
    pub json: Lazy<Value>,
    /// The parts of its texts that could be ids. Which of them are hidden is for each view to say.
    pub candidates: BTreeSet<Box<str>>,
}

/// All that decides how an unchanged record is shown, so that runs share only what each would get.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Version {
    id: ArtifactId,
    updated: Instant,
    events: usize,
    /// The ids in its events that the view does not admit.
    unavailable: Vec<String>,
}

/// A world's records as they were presented.
pub(crate) type Kept = Memo<Version, Arc<Presented>, MAX_KEPT_BYTES>;

impl<'a> View<'a> {
    /// A record as `fetch_artifact` and a brief show it.
    pub fn present<'r>(&self, record: &'r VisibleRecord<'a>) -> impl Serialize + use<'r, 'a> {
        #[derive(Serialize)]
        struct ShownArtifact<'a> {
            id: &'a ArtifactId,
            subsystem: &'a Subsystem,
            timestamp: Instant,
            updated_at: Instant,
            #[serde(flatten, serialize_with = "other_fields")]
            fields: &'a Fields<'a>,
        }
        /// A row's column may be named like one of those.
        fn other_fields<S: serde::Serializer>(
            fields: &Fields<'_>,
            to: S,
        ) -> Result<S::Ok, S::Error> {
            let taken = ["id", "subsystem", "timestamp", "updated_at"];
            to.collect_map(fields.iter().filter(|(name, _)| !taken.contains(name)))
        }
        #[derive(Serialize)]
        struct ShownEvent<'a> {
            #[serde(flatten)]
            event: &'a Event,
            unavailable: Vec<Cow<'a, str>>,
        }
        #[derive(Serialize)]
        struct Shown<'a> {
            artifact: ShownArtifact<'a>,
            events: Vec<ShownEvent<'a>>,
        }
        let VisibleRecord { id, subsystem, created, updated, fields, events, .. } = record;
        let show =
            |event: &'r Cow<'a, Event>| ShownEvent { event, unavailable: self.unavailable(event) };
        Shown {
            artifact: ShownArtifact {
                id,
                subsystem,
                timestamp: *created,
                updated_at: *updated,
                fields,
            },
            events: events.iter().map(show).collect(),
        }
    }

    /// `None` if a write, a task's `setup` or a role's `hide` bears on the record.
    pub fn presented(&self, record: &VisibleRecord<'a>) -> Option<Arc<Presented>> {
        let is_unchanged = self.layer.get(record.id).is_none()
            && self.setup.indexes.iter().next().is_none()
            && self.hidden_fields(record.subsystem).is_none()
            && record.events.iter().all(|event| matches!(event, Cow::Borrowed(_)));
        if !is_unchanged {
            return None;
        }
        let unavailable = record.events.iter().flat_map(|event| self.unavailable(event));
        let version = Version {
            id: record.id.clone(),
            updated: record.updated,
            events: record.events.len(),
            unavailable: unavailable.map(Cow::into_owned).collect(),
        };
        Some(self.world.presented.get(&version, || {
            let mut candidates = BTreeSet::new();
            let events = record.events.iter().flat_map(|event| event.texts());
            for text in record.texts().into_iter().chain(events) {
                self.world.id_finder.candidates(&text, |id| candidates.extend([id.into()]));
            }
            let json = Lazy::<Value>::new(&self.present(record));
            let size = json.json().len();
            (Arc::new(Presented { json, candidates }), size)
        }))
    }

    fn unavailable<'e>(&self, event: &'e Event) -> Vec<Cow<'e, str>> {
        let mut ids = event.references();
        ids.retain(|id| self.admit(id).is_err());
        ids
    }
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs, sync::Arc};

    use asof_policies::GateMode;
    use serde_json::{from_value, json};

    use crate::{UngatedWorld, source::Problems};

    const CONFIG: &str = "
version: 1
actors: {ann: staff, bob: boss, cy: guest}
roles:
  staff: {subsystems: [notes]}
  boss: {subsystems: [notes, pay]}
  guest: {subsystems: [notes, pay], hide: {notes: [cost]}}";
    const ARTIFACTS: &str = r#"{"id": "N-1", "subsystem": "notes", "timestamp": "2026-01-01", "cost": 1, "revisions": [{"timestamp": "2026-01-03", "set": {"cost": 2}}]}
{"id": "P-1", "subsystem": "pay", "timestamp": "2026-01-01"}"#;
    const EVENTS: &str = r#"{"id": "e-1", "type": "paid", "timestamp": "2026-01-05", "actors": ["bob"], "home": "N-1", "artifact_ids": {"notes": "N-1", "pay": "P-1"}}"#;

    #[test]
    fn each_view_gets_its_own_record_whoever_fetched_it_before() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("artifacts")).unwrap();
        for (name, text) in
            [("config.yaml", CONFIG), ("artifacts/all.jsonl", ARTIFACTS), ("events.jsonl", EVENTS)]
        {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let loaded = UngatedWorld::load(folder.path(), None, &Problems::default(), &[], |_| ());
        let world = loaded.unwrap().0.gated();
        let mut kept = BTreeSet::new();
        for gate in [GateMode::Monitor, GateMode::Enforce] {
            for (actor, day) in
                ["bob", "cy", "ann"].into_iter().flat_map(|a| [6, 4, 2].map(|d| (a, d)))
            {
                let as_of = from_value(json!(format!("2026-01-0{day}T12:00:00Z"))).unwrap();
                let viewpoint = world.config.policy.viewpoint(actor, as_of).unwrap();
                let view = world.view(&viewpoint);
                let record = view.fetch("N-1", gate).unwrap();
                let shared = view.presented(&record).map(|one| one.json.json().to_owned());
                kept.extend(view.presented(&record).as_ref().map(Arc::as_ptr));
                let own = json!(view.present(&record)).to_string();
                assert_eq!(shared, (actor != "cy").then_some(own), "{actor} on day {day}");
            }
        }
        assert_eq!(kept.len(), 4, "two revisions, and the event with and without its payment");
    }
}
