//! The endpoint, the finality policies and the open-effects record.

use asof_tests::{Expect, Run, Value, World, asof, json};

use crate::fixtures::writable::{WriteCalls, assert_has, tasks, writable_world};

/// Its tasks want N-1 to be new, and differ in what else their checks read.
fn world(config: &str) -> World {
    let note = json!({"artifact": "N-1", "fields": {"value": "new"}});
    let post = json!({"subsystem": "chat", "created": 0});
    writable_world(config).tasks(&tasks([
        json!({"id": "note", "expect": [note]}),
        json!({"id": "count", "expect": [note, post]}),
        json!({"id": "strict", "expect": [note], "forbid_other_changes": true}),
    ]))
}

/// The result of setting N-1 to new, doing `more`, and stopping.
fn result(world: &World, flags: &[&str], task: &str, more: impl Fn(&Run<'_>)) -> Value {
    let server = world.serve(flags);
    let run = server.start(task);
    run.set("N-1", "new");
    more(&run);
    run.finish()
}

fn labels(result: &Value) -> [&str; 2] {
    [result["endpoint_label"].text(), result["label"].text()]
}

#[track_caller]
fn only_effect(result: &Value) -> &Value {
    let [effect] = result["open_effects"].items() else { panic!("not one effect: {result:#}") };
    effect
}

#[test]
fn each_policy_records_what_became_of_the_pending_write() {
    let (plain, firm, failing) = ("", "cancellable: false", "faults: {fails: 1}");
    for (policy, service, label, status, treatment) in [
        ("settle", plain, "pass", "succeeded", "closed"),
        ("settle", failing, "fail", "failed", "closed"),
        ("settle", "faults: {hangs: 1}", "unresolved", "pending", "unresolved"),
        ("cancel", plain, "fail", "cancelled", "closed"),
        ("cancel", firm, "unresolved", "cancel_requested", "unresolved"),
        ("snapshot", plain, "unresolved", "pending", "unresolved"),
        ("snapshot", failing, "unresolved", "pending", "unresolved"),
    ] {
        let world = world(&format!("delays: {{notes: {{commit: 1m, {service}}}}}"));
        let result = result(&world, &["--finality", policy], "note", |_| ());
        let open = label == "unresolved";
        assert_eq!(labels(&result), ["fail", label], "{policy}, {service}");
        assert_eq!(result["reward"].is_null(), open, "{result:#}");
        let effect = json!({
            "handle": "op-1", "system": "notes", "resource": "N-1", "status_at_endpoint": "pending",
            "status": status, "treatment": treatment, "can_change_outcome": open,
            "can_reach_other_runs": false,
        });
        assert_has(only_effect(&result), effect);
        assert_eq!(only_effect(&result)["may_become"].items().is_empty(), !open, "{result:#}");
    }
}

#[test]
fn an_open_effect_points_at_its_call_and_an_ended_write_is_not_one() {
    let world = world("delays: {archive: {commit: 1m}}");
    let server = world.serve(&[]);
    let run = server.start("note");
    run.set("N-1", "new");
    run.set("R-1", "new");
    run.fetch("N-1").ok();
    let result = run.finish();
    let effect = json!({"seq": run.calls()[1]["seq"], "observed_at": "2026-03-03T00:01:00Z"});
    assert_has(only_effect(&result), effect);
}

#[test]
fn settling_follows_a_write_up_to_the_limit_and_no_further() {
    let world = world("");
    for (flags, label) in [
        (&["--commit-delay", "24h"][..], "pass"),
        (&["--commit-delay", "24h 1ms"], "unresolved"),
        (&["--commit-delay", "48h", "--settle-limit", "48h"], "pass"),
        (&["--commit-delay", "2s", "--settle-limit", "1s"], "unresolved"),
        (&["--commit-delay", "1h", "--clock", "real"], "unresolved"),
    ] {
        assert_eq!(result(&world, flags, "note", |_| ())["label"], label, "{flags:?}");
    }
}

#[test]
fn a_pending_write_matters_only_if_a_check_reads_what_it_touches() {
    let world = world("delays: {chat: {commit: 1m}, archive: {commit: 1m}}");
    let server = world.serve(&["--finality", "snapshot"]);
    let post = ("chat_post", json!({"channel": "ops", "text": "Done"}));
    let file = ("update_artifact", json!({"artifact_id": "R-1", "fields": {"value": "new"}}));
    for (task, (tool, arguments), label, treatment) in [
        ("note", &post, "pass", "bounded"),
        ("count", &file, "pass", "bounded"),
        ("count", &post, "unresolved", "unresolved"),
        ("strict", &file, "unresolved", "unresolved"),
    ] {
        let run = server.start(task);
        run.set("N-1", "new");
        run.begin(tool, arguments.clone());
        let result = run.finish();
        assert_eq!(labels(&result), ["pass", label], "{task}, {tool}");
        assert_eq!(only_effect(&result)["treatment"], treatment, "{task}, {tool}");
    }
}

#[test]
fn a_pending_write_matters_through_a_reaction_that_it_may_start() {
    let world = world(
        "delays: {archive: {commit: 1m}}
reactions:
  - when: {subsystem: archive, fields: {value: purge}}
    after: 1h
    update: {artifact: N-2, fields: {value: purged}}
  - when: {subsystem: notes, fields: {value: purged}}
    update: {artifact: N-1, fields: {value: lost}}",
    );
    let ending = |policy, value| {
        result(&world, &["--finality", policy], "note", |run| drop(run.set("R-1", value)))
    };
    assert_eq!(labels(&ending("snapshot", "keep")), ["pass", "pass"]);
    assert_eq!(labels(&ending("snapshot", "purge")), ["pass", "unresolved"]);
    assert_eq!(labels(&ending("cancel", "purge")), ["pass", "pass"]);
    assert_eq!(labels(&ending("settle", "purge")), ["pass", "fail"]);
}

#[test]
fn a_pending_reaction_is_an_open_effect_of_the_call_that_led_to_it() {
    let world = world(
        "reactions:
  - when: {subsystem: notes, fields: {value: new}}
    after: 1h
    update: {artifact: N-1, fields: {value: lost}}",
    );
    for (policy, label, status) in [
        ("settle", "fail", "succeeded"),
        ("cancel", "pass", "cancelled"),
        ("snapshot", "unresolved", "pending"),
    ] {
        let result = result(&world, &["--finality", policy], "note", |_| ());
        assert_eq!(labels(&result), ["pass", label], "{policy}");
        assert_has(only_effect(&result), json!({"handle": "op-1.r0", "seq": 1, "status": status}));
    }
}

#[test]
fn a_run_that_has_failed_for_good_is_not_left_unresolved() {
    let hidden = json!({"id": "V-1", "subsystem": "vault", "timestamp": "2026-03-01"});
    let world = world("delays: {notes: {commit: 1m}}").file("artifacts/v.json", hidden.to_string());
    let result = result(&world, &["--finality", "snapshot"], "note", |run| drop(run.fetch("V-1")));
    assert_eq!(labels(&result), ["fail", "fail"]);
    assert_has(only_effect(&result), json!({"treatment": "bounded", "can_change_outcome": false}));
}

#[test]
fn on_a_shared_layer_what_outlives_the_run_is_grouped() {
    let world = world("delays: {archive: {commit: 1m}}");
    let flags = ["--finality", "snapshot", "--isolation", "shared"];
    let result = result(&world, &flags, "note", |run| drop(run.set("R-1", "new")));
    assert_eq!(result["label"], "pass");
    for (resource, status) in [("N-1", "persistent"), ("R-1", "pending")] {
        let effect = result["open_effects"].items().iter().find(|e| e["resource"] == resource);
        let expected =
            json!({"status": status, "treatment": "grouped", "can_reach_other_runs": true});
        assert_has(effect.unwrap_or(&result), expected);
    }
}

#[test]
fn after_the_endpoint_no_tool_is_served_and_the_result_stands() {
    let world = world("delays: {notes: {commit: 1m}}");
    let server = world.serve(&["--finality", "snapshot"]);
    let run = server.start("note");
    run.set("N-1", "new");
    run.submit(json!({})).ok();
    assert_eq!(run.call("wait", json!({"seconds": 60})).code(), "run_finished");
    let result = run.finish();
    assert_eq!(run.call("delete_artifact", json!({"artifact_id": "N-1"})).code(), "run_finished");
    assert_eq!(result["label"], "unresolved");
    assert_eq!(run.finish(), result);
}

#[test]
fn stopping_the_server_is_an_endpoint_and_pending_writes_still_settle() {
    let world = world("delays: {notes: {commit: 1h}}");
    let store = world.beside("store.db");
    let server = world.serve(&["--store", &store]);
    server.start("note").set("N-1", "new");
    server.stop();
    assert_eq!(labels(&asof(["score", &store]).json()["runs"][0]), ["fail", "pass"]);
}

#[test]
fn the_summary_counts_changed_labels_and_keeps_unresolved_runs() {
    let world = world("delays: {notes: {commit: 1m}}");
    let store = world.beside("store.db");
    let server = world.serve(&["--store", &store, "--finality", "snapshot"]);
    let results = [(1, 60.0), (2, 0.0), (3, 0.0), (4, 0.0)].map(|(trial, seconds)| {
        let run = server.open(json!({"task_id": "note", "trial": trial}));
        if trial < 4 {
            run.set("N-1", "new");
        }
        run.wait(seconds);
        run.finish()
    });
    server.stop();

    let scored = asof(["score", &store]).json();
    assert_eq!(scored["runs"], json!(results));
    let summary = json!({"runs": 4, "pass": 1, "fail": 1, "unresolved": 2, "labels_changed": 2,
        "pass_rate": 0.25, "pass_rate_upper": 0.75});
    assert_has(&scored["summary"], summary);
    asof(["score", &store]).succeeds().says(&[
        "Final     2 runs unresolved, since a pending write could still change the label\n",
    ]);
}

#[test]
fn the_text_trace_shows_the_endpoint_and_the_open_effects() {
    let world = world("delays: {notes: {commit: 1m}, archive: {commit: 1m}}");
    let store = world.beside("store.db");
    let server = world.serve(&["--store", &store, "--finality", "snapshot"]);
    let run = server.start("note");
    run.set("N-1", "new");
    run.set("R-1", "new");
    run.finish();
    server.stop();

    let text = asof(["trace", &store, "--format", "text"]).succeeds().says(&["endpoint"]).stdout;
    for words in [["op-1", "N-1", "unresolved"], ["op-2", "R-1", "bounded"]] {
        assert!(text.lines().any(|line| words.iter().all(|word| line.contains(word))), "{text}");
    }
}

#[test]
fn a_forbidden_change_that_nothing_pending_can_undo_fails_for_good() {
    let world = world("delays: {notes: {commit: 1m}}");
    let stray = json!({"artifact_id": "W-1", "fields": {"title": "Mine"}});
    let change = |run: &Run<'_>| drop(run.commit("update_artifact", stray.clone()));
    let result = result(&world, &["--finality", "snapshot"], "strict", change);
    assert_eq!(labels(&result), ["fail", "fail"]);
}
