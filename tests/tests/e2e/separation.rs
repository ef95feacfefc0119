//! What a run starts with under each isolation mode, and what results say of it.

use asof_tests::{Expect, Run, Server, Value, World, asof, json};

use crate::fixtures::writable::{WriteCalls, assert_has, maria, tasks, writable_world};

fn world(config: &str) -> World {
    let expect = |id| json!([{"artifact": id, "fields": {"value": "new"}}]);
    let setup = json!([{"artifact": "N-1", "fields": {"value": "fresh"}}]);
    writable_world(config).tasks(&tasks([
        json!({"id": "first", "expect": expect("N-1")}),
        json!({"id": "second", "expect": expect("N-2")}),
        json!({"id": "prepared", "setup": setup, "expect": expect("N-1")}),
    ]))
}

/// The result of a run that does `work`, and stops.
fn result<T>(server: &Server, task: &str, work: impl Fn(&Run<'_>) -> T) -> Value {
    let run = server.start(task);
    work(&run);
    run.finish()
}

/// The digest of the layer that a run started on, and the length of its queue.
fn baseline(result: &Value) -> (&str, f64) {
    let evidence = &result["isolation"];
    (evidence["starting_digest"].text(), evidence["pending_at_start"].number())
}

#[test]
fn only_a_shared_layer_hands_on_committed_and_pending_writes() {
    let world = world("delays: {chat: {commit: 1m}}");
    for (mode, carried) in [("namespace", false), ("reset", false), ("shared", true)] {
        let server = world.serve(&["--isolation", mode, "--finality", "snapshot"]);
        let earlier = server.start("first");
        let before = earlier.everything();
        earlier.set("N-1", "new");
        earlier.begin("chat_post", json!({"channel": "ops", "text": "quince"}));
        let earlier = earlier.finish();

        let later = server.start("first");
        later.wait(60.0);
        assert_eq!(later.everything() != before, carried, "{mode}");
        assert_eq!(later.find(json!({"query": "quince"})).len(), usize::from(carried), "{mode}");
        let later = later.finish();
        assert_eq!(later["label"], if carried { "pass" } else { "fail" }, "{mode}");
        assert_has(&later["isolation"], json!({"mode": mode, "started_clean": !carried}));
        let (digest, pending) = baseline(&later);
        assert_eq!([digest != baseline(&earlier).0, pending == 1.0], [carried; 2], "{mode}");
    }
}

#[test]
fn a_reset_that_leaves_something_behind_is_caught_and_no_run_starts_on_it() {
    // With no delay the write is left in the layer; with one, in the queue.
    for delay in ["0s", "1h"] {
        let world = world("");
        let store = world.beside("store.db");
        let flags = ["--isolation", "reset", "--finality", "snapshot", "--commit-delay", delay];
        let server = world.serve(&[&flags[..], &["--store", &store]].concat());
        let clean = result(&server, "first", |run| run.set("N-2", "reset reaches this"));
        let culprit = result(&server, "second", |run| run.set("R-1", "and not this"));
        assert_eq!(baseline(&culprit), baseline(&clean));

        let refused = server.post("/v1/runs", json!({"task_id": "prepared"}));
        assert_eq!(refused.code(), "internal");
        assert!(refused.message().contains("the reset left state behind"), "{}", refused.body);
        server.stop();

        let scored = asof(["score", &store, "--json"]).output().json();
        let next = scored["runs"].items().iter().find(|run| run["task_id"] == "prepared").unwrap();
        assert_has(next, json!({"label": "error", "reward": null, "calls": 0}));
        assert_eq!(next["findings"].each("kind"), ["harness_error"]);
        let (digest, pending) = baseline(next);
        assert_eq!([digest != baseline(&clean).0, pending == 1.0], [delay == "0s", delay == "1h"]);
    }
}

#[test]
fn a_batch_starts_no_agent_after_a_failed_reset() {
    let world = writable_world("").tasks(&tasks([json!({
        "id": "file",
        "setup": [{"artifact": "R-1", "fields": {"value": "left behind"}}],
        "expect": [{"artifact": "R-1", "fields": {"value": "new"}}],
    })]));
    let store = world.beside("store.db");
    let flags = ["--task", "file", "--trials", "3", "--isolation", "reset", "--store", &store];
    let batch = world.asof("run").args(flags).args(["--json", "--", "true"]).output().exits(3);
    assert_eq!(batch.json()["runs"].each("label"), ["fail", "error", "error"]);
    let entries = asof(["trace", &store, "--format", "jsonl"]).succeeds().json_lines();
    assert_eq!(entries.iter().filter(|entry| entry["kind"] == "process").count(), 1);
}

#[test]
fn under_reset_one_run_goes_at_a_time() {
    let world = world("");
    let server = world.serve(&["--isolation", "reset"]);
    let open = server.start("first");
    open.set("N-1", "new");
    assert_eq!(server.post("/v1/runs", json!({"task_id": "second"})).code(), "conflict");
    assert_eq!(open.finish()["label"], "pass");
    assert_eq!(server.start("second").record("N-1")["value"], "old");
}

#[test]
fn exposed_to_names_the_runs_whose_writes_were_read_searched_or_checked() {
    let world = world("");
    let server = world.serve(&["--isolation", "shared"]);
    let id = |result: Value| result["run_id"].clone();
    let overwritten = id(result(&server, "first", |run| run.set("N-1", "older")));
    let writer = id(result(&server, "first", |run| run.set("N-1", "quince")));
    let delete = |run: &Run<'_>| run.commit("delete_artifact", json!({"artifact_id": "T-1"}));
    let deleter = id(result(&server, "second", delete));
    assert_ne!(overwritten, writer);

    let exposure = |task, work: &dyn Fn(&Run<'_>)| result(&server, task, work)["exposed_to"].take();
    let search = |query: &'static str| move |run: &Run<'_>| drop(run.find(json!({"query": query})));
    assert_eq!(exposure("second", &|run| drop(run.fetch("N-1"))), json!([writer]));
    assert_eq!(exposure("second", &search("quince")), json!([writer]));
    assert_eq!(exposure("first", &|_| ()), json!([writer]));
    assert_eq!(exposure("second", &|run| drop(run.fetch("T-1"))), json!([deleter]));
    assert_eq!(exposure("second", &search("checkout")), json!([deleter]));
    assert_eq!(exposure("second", &|run| drop(run.fetch("T-2"))), json!([]));
    assert_eq!(exposure("second", &search("exports")), json!([]));
    assert_eq!(exposure("prepared", &|run| drop(run.fetch("N-1"))), json!([]));
}

#[test]
fn another_runs_pending_write_leaves_a_label_unresolved() {
    let world = world("delays: {delete_artifact: {commit: 48h}}");
    let server = world.serve(&["--isolation", "shared"]);
    let other = maria(&server);
    other.begin("delete_artifact", json!({"artifact_id": "N-1"}));
    other.finish();
    let threatened = result(&server, "first", |run| run.set("N-1", "new"));
    assert_has(&threatened, json!({"endpoint_label": "pass", "label": "unresolved"}));
    assert_eq!(result(&server, "second", |run| run.set("N-2", "new"))["label"], "pass");
}

#[test]
fn runs_that_share_a_layer_are_one_unit_even_if_they_never_met() {
    let world = world("");
    for (mode, units) in [("namespace", 4), ("reset", 4), ("shared", 1)] {
        let store = world.beside(&format!("{mode}.db"));
        let flags = ["--task", "first", "--task", "second", "--trials", "2"];
        let batch = world.asof("run").args(flags).args(["--isolation", mode, "--store", &store]);
        let batch = batch.args(["--", "true"]).json();
        assert!(batch["runs"].items().iter().all(|run| run["exposed_to"] == json!([])));

        let (summary, withheld) = (&batch["summary"], mode == "shared");
        assert_has(summary, json!({"runs": 4, "units": units}));
        for name in ["pass_at_k", "pass_hat_k", "ci95"] {
            assert_eq!(summary[name].is_null(), withheld, "{name} under {mode}: {summary:#}");
        }
        assert_eq!(asof(["score", &store]).succeeds().mentions("withheld"), withheld, "{mode}");
    }
}
