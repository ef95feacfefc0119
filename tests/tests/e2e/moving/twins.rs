//! Under `until`, a run sees what has arrived, and nothing that it is sent depends on the rest.

use std::cell::Cell;

use asof_tests::{Run, World, json};
use proptest::collection::vec;

use crate::{
    model::{
        Event, LAST_TICK, Model, Search, Tick, Viewpoint, for_all, models, searches, viewpoints,
        written,
    },
    twin_worlds::{transcript, with_hidden},
};

const TICK_SECONDS: Tick = 6 * 3600;

fn with_task(model: &Model, from: Viewpoint) -> World {
    let (as_of, until) = (written(from.as_of, 0), written(3 * LAST_TICK, 0));
    let task = json!({"id": "t", "actor": from.actor, "as_of": as_of, "until": until, "prompt": "Go", "answer": {"a": 1}});
    model.world().tasks(&json!([task]).to_string())
}

fn reads(run: &Run<'_>, model: &Model, searches: &[Search]) -> Vec<String> {
    let fetched = model.records.iter().map(|record| run.fetch(&record.id).body);
    fetched.chain(searches.iter().map(|search| run.search(search.arguments()).body)).collect()
}

#[test]
fn at_each_time_a_run_is_shown_what_one_that_starts_then_is_shown() {
    let changes = Cell::new(0);
    for_all(8, &(models(), viewpoints(), vec(searches(), 4)), |(model, from, searches)| {
        let (model, from) =
            (model.with_lasting_roles(), Viewpoint { as_of: from.as_of / 2, ..from });
        let world = with_task(&model, from);
        let server = world.serve(&["--max-calls", "100000"]);
        let (run, mut before) = (server.start("t"), Vec::new());
        for tick in (from.as_of..=LAST_TICK).step_by(3) {
            let shown = reads(&run, &model, &searches);
            assert_eq!(
                shown,
                reads(&server.explore(from.actor, &written(tick, 0)), &model, &searches)
            );
            changes
                .update(|count| count + before.iter().zip(&shown).filter(|(a, b)| a != b).count());
            before = shown;
            run.call("wait", json!({"seconds": 3 * TICK_SECONDS})).ok();
        }
    });
    assert!(changes.get() > 30, "too little arrived: {changes:?}");
}

#[test]
fn no_reply_depends_on_what_has_not_arrived_or_is_hidden() {
    let cases = (models(), vec(models(), 2), viewpoints(), vec(searches(), 4));
    for_all(8, &cases, |(model, noises, last, searches)| {
        // The calls' own latency stays within the last tick.
        let (past, from) = (
            until(&model.with_lasting_roles(), last.as_of),
            Viewpoint { as_of: last.as_of / 2, ..last },
        );
        let twins = [0, 1].map(|side| with_hidden(past.clone(), &noises[side], last));
        let ids: Vec<_> = twins.iter().flat_map(|twin| &twin.records).map(|one| &*one.id).collect();
        let [ours, theirs] = twins.each_ref().map(|twin| {
            let world = with_task(twin, from);
            let server = world.serve(&["--max-calls", "100000"]);
            let run = server.start("t");
            let mut heard = transcript(&run, &ids, &searches);
            let rest = (last.as_of - from.as_of) * TICK_SECONDS;
            heard.push(run.call("wait", json!({"seconds": rest})).body);
            [heard, transcript(&run, &ids, &searches)].concat()
        });
        assert_eq!(ours.len(), theirs.len());
        ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{from:?}"));
    });
}

/// The model's history up to `last`, with audiences and homes that no further record or event can change.
fn until(model: &Model, last: Tick) -> Model {
    let mut past = Model { records: Vec::new(), events: Vec::new(), ..model.clone() };
    for record in model.records.iter().filter(|record| record.created() <= last) {
        let mut kept = record.clone();
        kept.states.retain(|state| state.at <= last);
        kept.deleted = None;
        kept.states
            .iter_mut()
            .for_each(|state| _ = state.visible_to.get_or_insert(vec!["ann", "bob"]));
        past.records.push(kept);
        let homed = |event: &Event| Event { home: Some(record.id.clone()), ..event.clone() };
        past.events.extend(model.events_in(record, last).into_iter().map(homed));
    }
    past
}
