//! Hidden means absent: worlds that differ only in what a run may not see answer it alike.

use std::cell::Cell;

use asof_tests::{Reply, Run, Value, json};
use proptest::collection::vec;

use crate::model::{
    Event, Model, Record, SUBSYSTEMS, Search, State, Viewpoint, for_all, models, searches,
    viewpoints, written,
};

#[test]
fn hidden_records_never_change_a_reply() {
    let shown = Cell::new(0);
    let cases = (models(), models(), viewpoints(), vec(searches(), 15));
    for_all(20, &cases, |(model, noise, from, searches)| {
        let twin = with_hidden(visible_part(&model, from), &noise, from);
        let ids: Vec<_> = model.records.iter().chain(&twin.records).map(|r| &*r.id).collect();
        let [ours, theirs] = [&model, &twin].map(|model| {
            let world = model.world();
            let server = world.serve(&[]);
            transcript(&server.explore(from.actor, &written(from.as_of, 0)), &ids, &searches)
        });
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_eq!(ours, theirs, "{from:?}");
        }
        assert_eq!(ours.len(), theirs.len());
        shown.update(|count| count + model.shown(from).count());
    });
    assert!(shown.get() > 60, "too few records were visible: {shown:?}");
}

/// Only what `from` sees: no other record or event, no later revision, and no earlier wording.
fn visible_part(model: &Model, from: Viewpoint) -> Model {
    let mut part = Model { records: Vec::new(), events: Vec::new(), ..model.clone() };
    for record in model.shown(from) {
        // The events that made the actor a participant may be gone.
        let visible_to = (from.actor != "auditor").then(|| vec![from.actor]);
        let state = State { visible_to, ..record.in_force(from.as_of).unwrap().clone() };
        let draft = State { at: record.created(), body: "pump valve cafe".into(), ..state.clone() };
        let states = if draft.at < state.at { vec![draft, state] } else { vec![state] };
        part.records.push(Record { states, deleted: None, ..record.clone() });
        let homed = |event: &Event| Event { home: Some(record.id.clone()), ..event.clone() };
        part.events.extend(model.events_in(record, from.as_of).into_iter().map(homed));
    }
    part
}

/// Adds the records and events of `noise` where `from` cannot see them.
pub(crate) fn with_hidden(mut model: Model, noise: &Model, from: Viewpoint) -> Model {
    let later = from.as_of + 1;
    for (n, (record, other)) in model.records.iter_mut().zip(&noise.records).enumerate() {
        record.states.push(State { at: later, ..other.states[0].clone() });
        record.deleted = other.deleted.map(|at| later + at);
        let (id, event) = (format!("later-{n}"), noise.events[n % noise.events.len()].clone());
        model.events.push(Event { id, at: later, home: Some(record.id.clone()), ..event });
    }
    for (n, (record, event)) in noise.records.iter().zip(noise.events.iter().cycle()).enumerate() {
        let mut record = Record { id: format!("N-{n}"), deleted: None, ..record.clone() };
        if from.actor == "auditor" || n % 3 == 0 {
            record.states.iter_mut().for_each(|state| state.at += later);
        } else if model.is_open(from, record.subsystem) {
            record.states.iter_mut().for_each(|state| state.visible_to = Some(Vec::new()));
        }
        let (id, home) = (format!("hidden-{n}"), Some(record.id.clone()));
        model.events.push(Event { id, home, ..event.clone() });
        model.records.push(record);
    }
    model
}

/// Every byte that a run of reads and writes is sent, but for the `Date` header.
pub(crate) fn transcript(run: &Run<'_>, ids: &[&str], searches: &[Search]) -> Vec<String> {
    let mut heard = Vec::new();
    let mut hear = |mut reply: Reply| {
        reply.headers.remove("date");
        heard.push(format!("{} {:?} {}", reply.status, reply.headers, reply.body));
        reply.json
    };
    hear(run.get("/tools"));
    for (n, id) in ids.iter().enumerate() {
        hear(run.fetch(id));
        match n % 7 {
            0 | 3 => {
                hear(run.call("update_artifact", json!({"artifact_id": id, "fields": {"n": n}})))
            }
            5 => hear(run.call("delete_artifact", json!({"artifact_id": id}))),
            _ => Value::Null,
        };
    }
    for subsystem in SUBSYSTEMS {
        let new = json!({"artifact_type": subsystem, "fields": {"title": "pump"}});
        hear(run.call("create_artifact", new));
    }
    for search in searches {
        let mut arguments = search.arguments();
        loop {
            arguments["cursor"] = hear(run.search(arguments.clone()))["next_cursor"].clone();
            if arguments["cursor"].is_null() {
                break;
            }
        }
    }
    // Its reply tells the time, and so the latency of every call before it.
    hear(run.call("wait", json!({"seconds": 1})));
    heard
}
