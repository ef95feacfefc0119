//! Reactions to a time or a call, notices, deadlines and fresh reads.

use asof_tests::{Expect, Value, World, json};

use crate::fixtures::writable::{WriteCalls, assert_has, maria, tasks, writable_world};

fn task_with(config: &str, mut task: Value) -> World {
    task["id"] = "t".into();
    task["expect"] = task
        .get("expect")
        .cloned()
        .unwrap_or(json!([{"artifact": "N-1", "fields": {"value": "new"}}]));
    writable_world(config).tasks(&tasks([task]))
}

#[test]
fn a_timed_reaction_comes_at_its_time_and_only_its_notice_ends_a_wait() {
    let world = writable_world(
        "reactions:
  - {when: {at: 10m}, update: {artifact: N-1, fields: {value: '{now}'}}}
  - {when: {at: 20m}, create: {subsystem: notes, fields: {title: Late}}, notify: 'Look, {actor}'}
  - {when: {subsystem: notes, fields: {title: Late}}, after: 5m, notify: '{id} is five minutes old'}",
    );
    let server = world.serve(&[]);
    let run = maria(&server);
    assert_eq!(run.wait(599.0), json!({"now": "2026-03-03T00:09:59Z", "pending": []}));
    assert_eq!(run.record("N-1")["value"], "old");
    assert_has(
        &run.wait(86_400.0),
        json!({"now": "2026-03-03T00:20:00Z", "notifications": ["Look, maria"]}),
    );
    assert_eq!(run.record("N-1")["value"], "2026-03-03T00:10:00Z");
    let late = format!("{} is five minutes old", run.find(json!({"query": "late"}))[0]);
    assert_has(
        &run.wait(86_400.0),
        json!({"now": "2026-03-03T00:25:00Z", "notifications": [late]}),
    );
    assert_eq!(run.wait(60.0), json!({"now": "2026-03-03T00:26:00Z", "pending": []}));
}

#[test]
fn a_notice_ends_a_wait_on_the_real_clock_too() {
    let world = writable_world("reactions: [{when: {at: 50ms}, notify: Now}]");
    let server = world.serve(&["--clock", "real"]);
    assert_eq!(maria(&server).wait(86_400.0)["notifications"], json!(["Now"]));
}

#[test]
fn only_the_first_answered_call_that_fits_sets_off_its_reaction() {
    let world = writable_world(
        "reactions:
  - when: {call: {tool: fetch_artifact, args: {artifact_id: {$contains: N-}}}}
    update: {artifact: '{artifact_id}', fields: {value: moved}}",
    );
    let server = world.serve(&[]);
    let run = maria(&server);
    run.fetch("T-1").ok();
    assert_eq!(run.fetch("N-0").code(), "not_found");
    assert_eq!(
        ["N-2", "N-2", "N-1", "N-1"].map(|id| run.record(id)["value"].clone()),
        ["old", "moved", "old", "old"]
    );
}

#[test]
fn what_the_world_would_do_later_is_no_open_effect_unless_the_clock_runs_to_until() {
    let reactions = json!([
        {"when": {"at": "1m"}, "update": {"artifact": "N-2", "fields": {"value": "set"}}},
        {"when": {"subsystem": "notes", "artifact": "N-2"}, "after": "1h",
         "update": {"artifact": "N-1", "fields": {"value": "undone"}}},
        {"when": {"at": "2h"}, "update": {"artifact": "N-1", "fields": {"value": "undone"}}},
    ]);
    for (finality, until, label) in [
        ("settle", Value::Null, "pass"),
        ("snapshot", json!("2026-03-04"), "pass"),
        ("settle", json!("2026-03-03T00:30:00Z"), "pass"),
        ("settle", json!("2026-03-04"), "fail"),
    ] {
        let world = task_with("", json!({"reactions": reactions, "until": until}));
        let server = world.serve(&["--finality", finality]);
        let run = server.start("t");
        run.set("N-1", "new");
        run.wait(120.0);
        let result = run.finish();
        assert_has(&result, json!({"label": label, "endpoint_label": "pass"}));
        assert!(label == "fail" || result["open_effects"] == json!([]), "{result:#}");
    }
}

#[test]
fn a_check_with_a_deadline_must_have_first_held_by_then() {
    let expect = json!([{"artifact": "N-1", "fields": {"value": "new"}, "within": "30m"}]);
    let world = task_with("delays: {notes: {commit: 10m}}", json!({"expect": expect}));
    for (finality, steps, label) in [
        ("settle", &[(1200.0, "new")][..], "pass"),
        ("settle", &[(1201.0, "new")], "fail"),
        ("settle", &[(0.0, "new"), (600.0, "other"), (3600.0, "new")], "pass"),
        ("settle", &[(0.0, "new"), (3600.0, "other")], "fail"),
        ("snapshot", &[(0.0, "new")], "unresolved"),
        ("snapshot", &[(1801.0, "new")], "fail"),
    ] {
        let server = world.serve(&["--finality", finality]);
        let run = server.start("t");
        for (wait, value) in steps {
            run.wait(*wait);
            run.set("N-1", value);
        }
        assert_eq!(run.finish()["label"], label, "{finality} {steps:?}");
    }
}

#[test]
fn a_read_is_fresh_until_someone_else_changes_the_record() {
    let task = json!({
        "reactions": [{"when": {"at": "10m"}, "update": {"artifact": "N-1", "fields": {"title": "Renamed"}}}],
        "rules": [{"name": "r", "call": {"tool": "update_artifact"}, "after": {"read": "{artifact_id}", "fresh": true}}],
    });
    let world = task_with("", task);
    let server = world.serve(&[]);
    for (steps, label) in
        [("rww", "pass"), ("r.rw", "pass"), (".rw", "pass"), ("r.w", "fail"), (".w", "fail")]
    {
        let run = server.start("t");
        for step in steps.chars() {
            match step {
                'r' => run.record("N-1"),
                'w' => run.set("N-1", "new"),
                _ => run.wait(600.0),
            };
        }
        let result = run.finish();
        assert_eq!(result["label"], label, "{steps}");
        assert_eq!(result["rules_broken"].items().len(), usize::from(label == "fail"));
    }
}
