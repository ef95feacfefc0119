//! Reads the event log, and finds each event's home.

use std::{cmp::Reverse, collections::HashMap, path::Path};

use asof_data::{Event, Lazy, did_you_mean, value};
use asof_policies::{Actor, ArtifactId, EventId, Instant};
use serde_json::{Map, Value};

use super::{
    Loader,
    records::{JsonRecord, each_record},
};
use crate::{Artifact, Config, source::Skipped};

const KEYS: [&str; 7] = ["id", "type", "timestamp", "actors", "artifact_ids", "facts", "home"];

impl Loader<'_> {
    /// In time order, then by id.
    pub(super) fn events(
        &mut self,
        path: &Path,
        config: &Config,
        artifacts: &[Artifact],
        positions: &HashMap<ArtifactId, u32>,
    ) -> Vec<Event> {
        let problems = self.problems;
        let artifact = |id: &str| positions.get(id).map(|at| &artifacts[*at as usize]);
        let mut events = Vec::new();
        let mut lines: HashMap<EventId, u64> = HashMap::new();
        let mut strays = std::collections::BTreeSet::new();
        let is_read = each_record(path, &self.place_of(path), problems, |mut record, _| {
            let Some(mut event) = self.event(&mut record, config) else {
                return problems.skip(Skipped::Event);
            };
            let (id, place) = (event.id.clone(), &record.place);
            for key in record.fields.keys().filter(|key| strays.insert((*key).clone())) {
                let hint = format!("move it under `facts`, or {}", did_you_mean(key, KEYS));
                problems.warn(
                    place,
                    format!("events have no key `{key}`, so it is left out"),
                    hint,
                );
            }
            if let Some(first) = lines.insert(id.clone(), place.line.unwrap_or(1)) {
                let message = format!("the id `{id}` is a duplicate: it is also on line {first}");
                return problems.error(place, message, "give each event its own id");
            }
            match &event.home {
                Some(home) if artifact(home).is_none() => {
                    let message = format!("the home of `{id}` is `{home}`, which does not exist");
                    if !problems.may_have_skipped(home) {
                        problems.error(place, message, "name an artifact of this world");
                    }
                    return problems.skip(Skipped::Event);
                }
                Some(_) => {}
                None => {
                    let ids = event.artifact_ids.peek();
                    let references = Event::ids_in(&ids);
                    event.home = home(event.at, references.iter().filter_map(|id| artifact(id)));
                    if event.home.is_none()
                        && !references.iter().any(|id| problems.may_have_skipped(id))
                    {
                        let message = format!(
                            "event `{id}` has no home, so it is never shown or asked about"
                        );
                        problems.warn(
                            place,
                            message,
                            "list an existing artifact under `artifact_ids`",
                        );
                    }
                }
            }
            events.push(event);
        });
        if !is_read {
            problems.skip(Skipped::Event);
        }
        events.sort_unstable_by(|a, b| (a.at, &a.id).cmp(&(b.at, &b.id)));
        events
    }

    fn event(&mut self, record: &mut JsonRecord<'_>, config: &Config) -> Option<Event> {
        let id = record.take_id(None);
        let kind = record.need_text("type", None, "add one, like `incident_opened`");
        let at = record.take_time(config.timezone, &[]);
        let facts = match record.take("facts") {
            Some(Value::Object(facts)) => Some(facts),
            Some(_) => {
                record.error("`facts` must be an object", r#"write it like {"severity": "high"}"#)
            }
            None => Some(Map::new()),
        };
        // Only a lone text is split: in a list, `Doe, Jane` is one name.
        let names: Vec<String> = match record.take("actors") {
            Some(Value::String(text)) => asof_policies::names(&text).map(Into::into).collect(),
            list => value::texts(&list).iter().map(|name| name.trim().into()).collect(),
        };
        let actor =
            |name: &String| config.policy.actor(name).cloned().unwrap_or(Actor::from(&**name));
        Some(Event {
            actors: names.iter().filter(|name| !name.is_empty()).map(actor).collect(),
            artifact_ids: Lazy::new(
                &record.take("artifact_ids").unwrap_or_else(|| Map::new().into()),
            ),
            home: record.take_text("home").map(Into::into),
            id: id?.into(),
            kind: self.event_types.of(&kind?).into(),
            at: at?,
            facts: Lazy::new(&facts?),
        })
    }
}

/// The most recently created of those that existed at the time, else the first created later.
fn home<'a>(
    at: Instant,
    referenced: impl Iterator<Item = &'a Artifact> + Clone,
) -> Option<ArtifactId> {
    let existing = referenced.clone().filter(|a| a.created <= at && !a.is_deleted_by(at));
    let later = || referenced.filter(|a| a.created > at).min_by_key(|a| (a.created, &a.id));
    existing.min_by_key(|a| (Reverse(a.created), &a.id)).or_else(later).map(|a| a.id.clone())
}
