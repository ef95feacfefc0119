//! A disk that fills up. A limit on the size of files stands for it, since that binds root too.

use std::fs;

use asof_tests::{Command, Expect, Server, World, asof, binary, json};

use super::{ECHO, TASK, greeting_world};
use crate::fixtures::gated;

/// Past the limit, a write fails and does not kill.
fn with_room(bytes: &str, command: &str, world: &World) -> Command {
    let script = format!(r#"trap "" XFSZ; exec prlimit --fsize={bytes}:unlimited "$@""#);
    Command::new("sh").args(["-c", &script, "sh", binary(), command, &world.path()])
}

fn set_room(server: &Server, bytes: &str) {
    let flags = [format!("--pid={}", server.process.id()), format!("--fsize={bytes}:unlimited")];
    Command::new("prlimit").args(flags).succeeds();
}

fn fill(server: &Server, store: &str) {
    set_room(server, &fs::metadata(format!("{store}-wal")).unwrap().len().to_string());
}

#[test]
fn a_call_that_cannot_be_stored_is_not_answered_and_its_run_is_an_error() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let server = with_room("unlimited", "serve", &world).args(["--store", &store]).listen();
    let mut results = vec![gated::solve(&server.start(gated::TASK))];
    // To lose the first would fail a good run, and to lose the second would pass a bad one.
    let calls = [
        ("fetch_artifact", json!({"artifact_id": "T-1"})),
        ("fetch_artifact", json!({"artifact_id": "T-9"})),
        ("submit_answer", json!({"answer": gated::right_answer()})),
    ];
    for (lost, stays_full) in (0..calls.len()).flat_map(|lost| [(lost, false), (lost, true)]) {
        let run = server.start(gated::TASK);
        for (tool, arguments) in &calls[..lost] {
            run.call(tool, arguments.clone());
        }
        fill(&server, &store);
        let reply = run.call(calls[lost].0, calls[lost].1.clone());
        assert_eq!((reply.status, reply.code()), (500, "internal"));
        let refused = server.post("/v1/runs", json!({"task_id": gated::TASK}));
        assert!(refused.message().contains("is the disk full?"), "{}", refused.body);
        if !stays_full {
            set_room(&server, "unlimited");
        }
        assert_eq!(run.submit(gated::right_answer()).code(), "run_finished");
        let result = run.finish();
        assert_eq!((&result["label"], &result["reward"]), (&json!("error"), &json!(null)));
        results.push(result);
        set_room(&server, "unlimited");
    }
    results.push(gated::solve(&server.start(gated::TASK)));
    server.stop().exits(3).says(&["runs.db"]);

    asof(["verify", &store]).succeeds();
    let scored = asof(["score", &store, "--json"]).output().exits(3).json();
    assert_eq!(scored["runs"].each("label"), json!(results).each("label"));
    assert_eq!(scored["summary"]["pass"], 2);
}

#[test]
fn a_stop_on_a_full_disk_prints_no_seal_and_keeps_what_was_graded() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let server = with_room("unlimited", "serve", &world).args(["--store", &store]).listen();
    gated::solve(&server.start(gated::TASK));
    fill(&server, &store);
    assert!(!server.stop().exits(3).says(&["is the disk full?"]).mentions("Seal"));
    asof(["verify", &store]).succeeds();
    assert_eq!(asof(["score", &store]).json()["runs"].each("label"), ["pass"]);
}

#[test]
fn a_batch_stops_wherever_the_disk_fills_and_is_finished_once_there_is_room() {
    let world = greeting_world();
    let mut statuses = Vec::new();
    for kibibytes in [1, 40, 60, 75, 90, 105, 120, 135, 150] {
        let store = world.beside(&format!("{kibibytes}.db"));
        let flags = ["--json", "--task", TASK, "--trials", "4", "--store", &store];
        let room = (kibibytes << 10).to_string();
        let cramped = with_room(&room, "run", &world).args(flags).args(ECHO).output();
        let cramped = cramped.says(&[&store, "is the disk full?"]);
        if cramped.code == Some(3) {
            assert_eq!(cramped.json()["summary"]["fail"], 0, "{cramped}");
        }
        statuses.push(cramped.code.unwrap());

        let resumed = world.asof("run").args(flags).arg("--retry-errors").args(ECHO).succeeds();
        assert_eq!(resumed.json()["runs"].each("label"), ["pass"; 4]);
        asof(["verify", &store]).succeeds();
    }
    statuses.dedup();
    assert_eq!(statuses, [2, 3], "a refusal to start, and with more room, runs in error");
}
