//! A world as plain lists, with the gate and search as linear scans, straight from their definitions.

mod files;
mod strategies;

use std::{cmp::Reverse, collections::BTreeSet};

use asof_tests::{Value, json};
pub(crate) use strategies::{for_all, models, searches, viewpoints};

/// Quarters of a day. There are few, so that things often happen at the same instant.
pub(crate) type Tick = u32;
pub(crate) type Name = &'static str;

pub(crate) const LAST_TICK: Tick = 12;
/// `mail` has `audience: participants`.
pub(crate) const SUBSYSTEMS: [Name; 3] = ["tickets", "wiki", "mail"];
const ACTORS: [Name; 3] = ["ann", "bob", "cyd"];
const ROLES: [Name; 2] = ["crew", "staff"];

#[derive(Clone, Debug)]
pub(crate) struct Model {
    /// One for each of `ROLES`.
    pub(crate) roles: Vec<Role>,
    /// One for each of `ACTORS`.
    pub(crate) careers: Vec<Career>,
    pub(crate) records: Vec<Record>,
    pub(crate) events: Vec<Event>,
}

#[derive(Clone, Debug)]
pub(crate) struct Role {
    subsystems: Vec<Name>,
    broadcasts: Vec<Name>,
}

#[derive(Clone, Debug)]
pub(crate) struct Career {
    before: Option<usize>,
    change: Tick,
    after: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) id: String,
    pub(crate) subsystem: Name,
    /// In time order, each in full. The first is the creation.
    pub(crate) states: Vec<State>,
    pub(crate) deleted: Option<Tick>,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub(crate) at: Tick,
    pub(crate) title: String,
    pub(crate) body: String,
    pub(crate) visible_to: Option<Vec<Name>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub(crate) id: String,
    pub(crate) kind: Name,
    pub(crate) at: Tick,
    pub(crate) actors: Vec<Name>,
    pub(crate) references: Vec<String>,
    pub(crate) fact: String,
    pub(crate) home: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Viewpoint {
    pub(crate) actor: Name,
    pub(crate) as_of: Tick,
}

#[derive(Clone, Debug)]
pub(crate) struct Search {
    terms: Vec<String>,
    pub(crate) subsystem: Option<Name>,
    actor: Option<Name>,
    from: Option<Tick>,
    to: Option<Tick>,
    pub(crate) limit: usize,
}

/// The instant, as it is written at `offset` hours from UTC.
pub(crate) fn written(tick: Tick, offset: i32) -> String {
    let hour = 48 + 6 * tick as i32 + offset;
    let zone = if offset == 0 { "Z".into() } else { format!("{offset:+03}:00") };
    format!("2026-03-{:02}T{:02}:00:00{zone}", hour / 24, hour % 24)
}

impl Record {
    pub(crate) fn created(&self) -> Tick {
        self.states[0].at
    }

    pub(crate) fn in_force(&self, at: Tick) -> Option<&State> {
        self.states.iter().rfind(|state| state.at <= at)
    }

    fn is_deleted(&self, at: Tick) -> bool {
        self.deleted.is_some_and(|deleted| deleted <= at)
    }
}

impl Model {
    /// Each actor holds one role from the first tick on.
    pub(crate) fn with_lasting_roles(mut self) -> Self {
        self.careers.iter_mut().for_each(|career| career.change = 0);
        self
    }

    fn role(&self, from: Viewpoint) -> Option<usize> {
        let career = &self.careers[ACTORS.iter().position(|actor| *actor == from.actor)?];
        if from.as_of < career.change { career.before } else { Some(career.after) }
    }

    pub(crate) fn is_open(&self, from: Viewpoint, subsystem: Name) -> bool {
        from.actor == "auditor"
            || self.role(from).is_some_and(|role| self.roles[role].subsystems.contains(&subsystem))
    }

    /// `shown`, `absent`, or the first gate to fail.
    pub(crate) fn ruling(&self, from: Viewpoint, id: &str) -> Name {
        match self.records.iter().find(|record| record.id == id) {
            None => "absent",
            Some(record) if record.is_deleted(from.as_of) => "absent",
            Some(record) if !self.is_open(from, record.subsystem) => "subsystem",
            Some(record) if record.created() > from.as_of => "horizon",
            Some(record) if !self.is_in_audience(from, record) => "actor",
            Some(_) => "shown",
        }
    }

    fn is_in_audience(&self, from: Viewpoint, record: &Record) -> bool {
        let Some(role) = self.role(from) else { return from.actor == "auditor" };
        if let Some(members) = &record.in_force(from.as_of).unwrap().visible_to {
            return members.contains(&from.actor)
                || members.iter().any(|member| member.strip_prefix("role:") == Some(ROLES[role]));
        }
        record.subsystem != "mail"
            || self.events.iter().any(|event| {
                event.at <= from.as_of
                    && event.references.contains(&record.id)
                    && (event.actors.contains(&from.actor)
                        || self.roles[role].broadcasts.contains(&event.kind))
            })
    }

    fn home<'a>(&'a self, event: &'a Event) -> Option<&'a String> {
        let referenced = || self.records.iter().filter(|r| event.references.contains(&r.id));
        let existing = referenced().filter(|r| r.created() <= event.at && !r.is_deleted(event.at));
        let later = referenced().filter(|r| r.created() > event.at);
        let found = existing
            .min_by_key(|r| (Reverse(r.created()), &r.id))
            .or(later.min_by_key(|r| (r.created(), &r.id)));
        event.home.as_ref().or(found.map(|record| &record.id))
    }

    pub(crate) fn shown(&self, from: Viewpoint) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(move |record| self.ruling(from, &record.id) == "shown")
    }

    /// What is written down in a record by then, oldest first.
    pub(crate) fn events_in(&self, record: &Record, as_of: Tick) -> Vec<&Event> {
        let is_there = |event: &&Event| event.at <= as_of && self.home(event) == Some(&record.id);
        let mut events: Vec<_> = self.events.iter().filter(is_there).collect();
        events.sort_by_key(|event| (event.at, &event.id));
        events
    }

    pub(crate) fn unavailable<'a>(&self, from: Viewpoint, event: &'a Event) -> BTreeSet<&'a str> {
        let references = event.references.iter().map(String::as_str);
        references.filter(|id| self.ruling(from, id) != "shown").collect()
    }

    /// The ids of all hits, in order.
    pub(crate) fn search(&self, from: Viewpoint, search: &Search) -> Vec<&str> {
        let mut hits = Vec::new();
        for record in self.shown(from) {
            let state = record.in_force(from.as_of).unwrap();
            let mut events = self.events_in(record, from.as_of);
            events.retain(|event| search.actor.is_none_or(|actor| event.actors.contains(&actor)));
            let by_revision = (search.actor.is_none() || !events.is_empty())
                && (search.spans(state.at) || search.spans(record.created()))
                && search.is_held_by(&[&record.id, &state.title, &state.body]);
            let by_event = events.iter().any(|event| {
                let mut texts = vec![&*event.id, event.kind, &event.fact];
                texts.extend(&event.actors);
                texts.extend(event.references.iter().map(String::as_str));
                search.spans(event.at) && search.is_held_by(&texts)
            });
            let in_scope = search.subsystem.is_none_or(|name| name == record.subsystem);
            if in_scope && (by_revision || by_event) {
                let in_title = search.is_held_by(&[&state.title]);
                hits.push((!in_title, Reverse(record.created()), record.id.as_str()));
            }
        }
        hits.sort();
        hits.into_iter().map(|(.., id)| id).collect()
    }
}

impl Search {
    fn spans(&self, at: Tick) -> bool {
        self.from.is_none_or(|from| from <= at) && self.to.is_none_or(|to| at <= to)
    }

    fn is_held_by(&self, texts: &[&str]) -> bool {
        let spaced = |text: &str| {
            let plain = text.to_lowercase().replace('é', "e").replace('ü', "u");
            let words = plain.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty());
            format!(" {} ", words.collect::<Vec<_>>().join(" "))
        };
        self.terms.iter().all(|term| texts.iter().any(|text| spaced(text).contains(&spaced(term))))
    }

    pub(crate) fn arguments(&self) -> Value {
        json!({
            "query": self.terms.join(" "),
            "artifact_type": self.subsystem,
            "actor": self.actor,
            "from_date": self.from.map(|at| written(at, 9)),
            "to_date": self.to.map(|at| written(at, -7)),
            "limit": self.limit,
        })
    }
}
