//! Draws models, viewpoints and searches from small pools, so that they often meet.

use proptest::{
    collection::vec,
    option::weighted,
    prelude::*,
    sample::{Index, select, subsequence},
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};

use super::{
    ACTORS, Career, Event, LAST_TICK, Model, Name, ROLES, Record, Role, SUBSYSTEMS, Search, State,
    Tick, Viewpoint,
};

const WORDS: [Name; 9] =
    ["pump", "Pump,", "pumps", "valve", "CAFÉ", "cafe", "über", "gasket-7", "opened"];
const EVENT_TYPES: [Name; 3] = ["case_opened", "case_closed", "notice_sent"];
const MEMBERS: [Name; 5] = ["ann", "bob", "cyd", "role:crew", "role:staff"];
const OTHER_TERMS: [Name; 10] =
    ["uber", "7", "R-1", "r-12", "1-R", "case_opened", "opened_case", "case", "ann", "e-3"];
const MAX_RECORDS: usize = 24;

/// Checks a property on the same cases every time, and leaves no file behind.
pub(crate) fn for_all<S: Strategy>(cases: u32, strategy: &S, property: impl Fn(S::Value)) {
    let config =
        Config { cases, failure_persistence: None, max_shrink_iters: 60, ..Config::default() };
    let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let outcome = TestRunner::new_with_rng(config, seeded).run(strategy, |case| {
        property(case);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

pub(crate) fn models() -> impl Strategy<Value = Model> {
    let role = (subsequence(&SUBSYSTEMS[..], 2..=3), subsequence(&EVENT_TYPES[..], 0..=1))
        .prop_map(|(subsystems, broadcasts)| Role { subsystems, broadcasts });
    let career = (weighted(0.8, 0..ROLES.len()), tick(), 0..ROLES.len())
        .prop_map(|(before, change, after)| Career { before, change, after });
    let policy = (vec(role, ROLES.len()), vec(career, ACTORS.len()));
    (policy, vec(record(), 12..MAX_RECORDS), vec(event(), 15..40)).prop_map(
        |((roles, careers), mut records, mut events)| {
            for (n, record) in records.iter_mut().enumerate() {
                record.id = format!("R-{n}");
            }
            for (n, event) in events.iter_mut().enumerate() {
                event.id = format!("e-{n}");
                event.home.take_if(|home| records.iter().all(|record| record.id != *home));
            }
            Model { roles, careers, records, events }
        },
    )
}

pub(crate) fn viewpoints() -> impl Strategy<Value = Viewpoint> {
    let actor = prop_oneof![6 => select(&ACTORS[..]), 1 => Just("auditor")];
    (actor, 2..=LAST_TICK).prop_map(|(actor, as_of)| Viewpoint { actor, as_of })
}

pub(crate) fn searches() -> impl Strategy<Value = Search> {
    let term = prop_oneof![
        5 => select(&WORDS[..]).prop_map(String::from),
        3 => select(&OTHER_TERMS[..]).prop_map(String::from),
        1 => vec(select(&WORDS[..]), 2).prop_map(|words| format!("\"{}\"", words.join(" "))),
    ];
    let scope = (weighted(0.3, select(&SUBSYSTEMS[..])), weighted(0.2, select(&ACTORS[..])));
    (vec(term, 0..=2), scope, weighted(0.2, tick()), weighted(0.2, tick()), 1..6_usize).prop_map(
        |(terms, (subsystem, actor), from, to, limit)| Search {
            terms,
            subsystem,
            actor,
            from,
            to,
            limit,
        },
    )
}

fn tick() -> impl Strategy<Value = Tick> {
    0..=LAST_TICK
}

fn text() -> impl Strategy<Value = String> {
    vec(select(&WORDS[..]), 1..4).prop_map(|words| words.join(" "))
}

fn record() -> impl Strategy<Value = Record> {
    let members = weighted(0.2, subsequence(&MEMBERS[..], 0..=2));
    let change = (1..4_u32, weighted(0.5, text()), text(), members);
    let deleted = weighted(0.15, 1..4_u32);
    (select(&SUBSYSTEMS[..]), 0..LAST_TICK - 3, vec(change, 1..4), deleted).prop_map(
        |(subsystem, mut at, changes, deleted)| {
            let mut states: Vec<State> = Vec::new();
            for (pause, title, body, members) in changes {
                let last = states.last();
                let title = title.or(last.map(|last| last.title.clone())).unwrap_or("note".into());
                let visible_to = members.or(last.and_then(|last| last.visible_to.clone()));
                states.push(State { at, title, body, visible_to });
                at += pause;
            }
            let deleted = deleted.map(|pause| states.last().unwrap().at + pause);
            Record { id: String::new(), subsystem, states, deleted }
        },
    )
}

/// Some of its references may name no record.
fn event() -> impl Strategy<Value = Event> {
    let ids: Vec<_> = (0..MAX_RECORDS).map(|n| format!("R-{n}")).collect();
    let places = (subsequence(ids, 1..=3), weighted(0.2, any::<Index>()));
    (select(&EVENT_TYPES[..]), tick(), subsequence(&ACTORS[..], 1..=2), places, text()).prop_map(
        |(kind, at, actors, (references, home), fact)| {
            let home = home.map(|index| index.get(&references).clone());
            Event { id: String::new(), kind, at, actors, references, fact, home }
        },
    )
}
