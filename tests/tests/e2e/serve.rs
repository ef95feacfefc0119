//! `asof serve`: the control routes, and the life of the runs behind them.

use std::thread;

use asof_tests::{Expect, Request, Value, World, asof, eventually, json};

use crate::fixtures::gated;

#[test]
fn it_listens_on_loopback_unless_told_otherwise() {
    let world = gated::world();
    let server = world.asof("serve").listen();
    assert!(server.url.starts_with("http://127.0.0.1:"), "{}", server.url);
    assert!(server.start(gated::TASK).url.starts_with(&format!("{}/r/", server.url)));
}

#[test]
fn control_routes_need_the_admin_token() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    let url = |path: &str| format!("{}{}", server.url, path.replace("ID", &run.id));
    let run_secret = run.url.rsplit('/').next().unwrap();
    for token in [None, Some(""), Some(&server.admin_token[1..]), Some(run_secret)] {
        let gets = ["/v1/tasks", "/v1/runs", "/v1/runs/ID", "/v1/runs/ID/trace"];
        let body = json!({"task_id": gated::TASK}).to_string();
        let posts = ["/v1/runs", "/v1/runs/ID/finish", "/v1/runs/ID/abort"]
            .map(|p| Request::post(&url(p), body.clone()));
        for mut request in gets.map(|path| Request::get(&url(path))).into_iter().chain(posts) {
            if let Some(token) = token {
                request = request.header("authorization", &format!("Bearer {token}"));
            }
            assert_eq!(request.send().status, 401, "{token:?}");
        }
    }
    Request::get(&url("/healthz")).send().ok();
    assert!(Request::get(&url("/openapi.json")).send().ok()["paths"]["/v1/runs"].is_object());
    assert_eq!(server.get("/v1/runs").ok()["runs"].each("run_id"), [&run.id]);
    assert_eq!(gated::solve(&run)["label"], "pass");
}

#[test]
fn finishing_again_gives_the_same_result_and_grades_once() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.open(json!({"task_id": gated::TASK, "trial": 3}));
    run.fetch("T-1").ok();
    let results = thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| run.finish())).map(|thread| thread.join().unwrap())
    });
    let first = &results[0];
    assert_eq!(json!([first["label"], first["trial"], first["coverage"]]), json!(["fail", 3, 1.0]));
    for again in results.iter().chain([&run.finish(), &run.state()]) {
        assert_eq!(again, first);
    }
    assert_eq!(run.trace().iter().filter(|entry| entry["kind"] == "result").count(), 1);
}

#[test]
fn an_aborted_run_is_an_error_unless_it_had_ended() {
    let world = gated::world();
    let server = world.serve(&[]);
    let abort = |id: &str, body: Value| server.post(&format!("/v1/runs/{id}/abort"), body);
    let (open, solved) = (server.start(gated::TASK), server.start(gated::TASK));
    assert_eq!(abort(&open.id, json!({})).status, 400);
    let result = abort(&open.id, json!({"cause": "no model"})).ok();
    assert_eq!(json!([result["label"], result["reward"]]), json!(["error", null]));
    assert_eq!(result["findings"].each("message"), ["no model"]);
    gated::solve(&solved);
    assert_eq!(abort(&solved.id, json!({"cause": "too late"})).ok()["label"], "pass");
}

#[test]
fn an_unscored_run_has_no_label_but_counts_its_violations() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    run.fetch("M-1");
    let result = run.finish();
    assert_eq!((&result["label"], &result["violations"]["actor"]), (&Value::Null, &json!(1)));
}

#[test]
fn stopping_the_server_grades_its_open_runs_and_seals_the_store() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let server = world.serve(&["--store", &store]);
    let run = server.start(gated::TASK);
    run.fetch("T-1").ok();
    let id = run.id.clone();
    server.stop().exits(0);

    let entries = asof(["trace", &store, "--format", "jsonl"]).succeeds().json_lines();
    let graded = entries.iter().find(|entry| entry["kind"] == "result").unwrap();
    assert_eq!(graded["run_id"], id);
    let scored = asof(["score", &store]).json();
    let result = &scored["runs"][0];
    assert_eq!(json!([result["label"], result["coverage"]]), json!(["fail", 1.0]));
    assert!(scored["seal"].is_string(), "{scored}");
}

#[test]
fn an_idle_run_is_ended_and_graded() {
    let world = gated::world();
    let server = world.serve(&["--idle-timeout", "100ms"]);
    let run = server.start(gated::TASK);
    let label = eventually("the run to expire", || run.state()["label"].as_str().map(String::from));
    assert_eq!(label, "fail");
    assert_eq!(run.fetch("T-1").code(), "run_finished");
}

#[test]
fn a_finished_run_frees_its_place() {
    let world = gated::world();
    let server = world.serve(&["--max-runs", "2"]);
    let (first, _second) = (server.start(gated::TASK), server.start(gated::TASK));
    let refused = server.post("/v1/runs", json!({"task_id": gated::TASK}));
    assert!(refused.message().contains("--max-runs"), "{}", refused.body);
    first.finish();
    assert_eq!(gated::solve(&server.start(gated::TASK))["label"], "pass");
}

#[test]
fn calls_made_at_once_are_each_traced_once_in_their_own_run() {
    let world = gated::world();
    let server = world.serve(&[]);
    let runs = [("ada", "T-1"), ("ben", "D-1")].map(|(a, id)| (server.explore(a, gated::NOON), id));
    thread::scope(|scope| {
        for (run, id) in runs.iter().cycle().take(8) {
            scope.spawn(|| (0..20).for_each(|_| drop(run.fetch(id).ok())));
        }
    });
    for (run, id) in &runs {
        let calls = run.calls();
        assert_eq!(calls.len(), 80);
        assert!(calls.iter().all(|call| call["reply"]["artifact"]["id"] == *id));
        assert!(run.trace().iter().zip(0..).all(|(entry, seq)| entry["seq"] == seq));
    }
}

#[test]
fn a_later_server_goes_on_from_the_stores_trials_and_replaces_no_error() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let first = world.asof("serve").args(["--store", &store]).listen();
    let abort = format!("/v1/runs/{}/abort", first.start(gated::TASK).id);
    first.post(&abort, json!({"cause": "crashed"})).ok();
    first.stop().exits(3);
    let second = world.asof("serve").args(["--store", &store, "--gate", "monitor"]).listen();
    second.start(gated::TASK).finish();
    second.open(json!({"task_id": gated::TASK, "trial": 0})).finish();
    second.stop().exits(0);
    crate::mcp::read_the_brief(world.asof("mcp").args(["--task", gated::TASK, "--store", &store]));

    let runs = asof(["score", &store, "--json"]).output().exits(3).json()["runs"].take();
    let told = |run: &Value| json!([run["trial"], run["settings"]["gate"]]);
    let expected = json!([[0, "enforce"], [0, "monitor"], [1, "monitor"], [2, "enforce"]]);
    assert_eq!(runs.items().iter().map(told).collect::<Value>(), expected);
    asof(["score", &store]).output().says(&["these runs differ in --gate"]);
}

#[test]
fn listing_the_runs_does_not_wait_for_one_that_is_settling() {
    let world = gated::world();
    let server = world.serve(&["--clock", "real", "--commit-delay", "1h", "--settle-limit", "2h"]);
    let run = server.start(gated::TASK);
    run.call("update_artifact", json!({"artifact_id": "T-1", "fields": {"status": "Done"}})).ok();
    run.submit(gated::right_answer()).ok();
    assert_eq!(server.get("/v1/runs").ok()["runs"].each("state"), ["open"]);
}

#[test]
fn a_run_that_fails_because_the_server_was_stopped_says_so() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let server = world.asof("serve").args(["--store", &store]).listen();
    server.start(gated::TASK);
    server.stop().exits(0);
    asof(["score", &store]).succeeds().says(&["the server was stopped while the run was open"]);
}

#[test]
fn reading_a_run_neither_closes_it_to_usage_nor_waits_for_it() {
    let world = gated::world();
    let server = world.serve(&["--clock", "real", "--commit-delay", "1h", "--settle-limit", "2h"]);
    let run = server.start(gated::TASK);
    run.submit(gated::right_answer()).ok();
    assert!(run.state()["label"].is_string());
    run.post("/usage", r#"{"input_tokens": 7}"#).ok();
    assert_eq!(run.finish()["usage"]["input_tokens"], 7);

    let settling = server.start(gated::TASK);
    settling
        .call("update_artifact", json!({"artifact_id": "T-1", "fields": {"status": "Done"}}))
        .ok();
    settling.submit(gated::right_answer()).ok();
    assert_eq!(settling.state()["state"], "open");
}

#[test]
fn a_refused_run_uses_no_trial() {
    let world = gated::world();
    for (flags, code) in
        [(["--max-runs", "1"], "rate_limited"), (["--isolation", "reset"], "conflict")]
    {
        let server =
            world.asof("serve").args(flags).args(["--store", &world.beside(code)]).listen();
        let first = server.start(gated::TASK);
        for trial in [Value::Null, json!(40), Value::Null] {
            let refused = server.post("/v1/runs", json!({"task_id": gated::TASK, "trial": trial}));
            assert_eq!(refused.code(), code);
        }
        first.finish();
        assert_eq!(server.start(gated::TASK).finish()["trial"], 1, "{code}");
    }
}

#[test]
fn only_a_server_that_was_told_to_play_starts_the_agent() {
    let world = World::new("agent: {command: [sh, -c, 'echo \"{\\\"sum\\\": 4}\"']}")
        .tasks("- {id: add, prompt: Add 2 and 2., answer: {sum: 4}}");
    let by_id = || json!({"task_id": "add"});
    assert!(world.serve(&[]).post("/v1/plays", by_id()).message().contains("--play"));

    let server = world.serve(&["--play", "--answer-from", "stdout"]);
    let url = format!("{}/v1/plays", server.url);
    assert_eq!(Request::post(&url, by_id().to_string()).send().status, 401);
    let result = server.post("/v1/plays", by_id()).ok()["result"].take();
    assert_eq!(json!([result["label"], result["trial"]]), json!(["pass", 0]));
    assert_eq!(server.get("/v1/runs").ok()["runs"], json!([result]));

    let id = "a: #\u{7f}\u{85}\u{2028}\u{feff}😀";
    let task = json!({"id": id, "prompt": "Add 2 and 3.", "answer": {"sum": 5}});
    let played = server.post("/v1/plays", json!({"task": task, "trial": 3})).ok();
    assert_eq!(json!([played["result"]["label"], played["result"]["trial"]]), json!(["fail", 3]));
    assert_eq!(played["result"]["task_id"], id);
    let both = server.post("/v1/plays", json!({"task": task, "task_id": "add"}));
    assert_eq!(both.code(), "invalid_arguments");
}

#[test]
fn a_stop_interrupts_each_run_that_is_played_and_grades_the_others() {
    let world = World::new("agent: {command: [sleep, '600']}")
        .tasks("- {id: add, prompt: Add 2 and 2., answer: {sum: 4}}");
    let store = world.beside("store.db");
    let server = world.serve(&["--play", "--store", &store]);
    let play = || {
        let request = Request::post(&format!("{}/v1/plays", server.url), r#"{"task_id": "add"}"#);
        let request = request.header("authorization", &format!("Bearer {}", server.admin_token));
        thread::spawn(|| drop(request.try_send()))
    };
    server.start("add");
    let plays = [(); 4].map(|()| play());
    let count = || server.get("/v1/runs").ok()["runs"].items().len();
    eventually("the runs to open", || (count() == 5).then_some(()));
    server.stop();
    plays.into_iter().for_each(|play| play.join().unwrap());
    let summary = asof(["score", &store, "--json"]).output().json()["summary"].take();
    assert_eq!(json!([summary["fail"], summary["error"]]), json!([1, 4]));
}
