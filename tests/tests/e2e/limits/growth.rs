//! Runs that go on for long: what they cost in memory, where they are ended, and that they stay right.

use asof_tests::{Command, Expect, World, binary, json};

use super::MIB;
use crate::fixtures::gated;

#[test]
fn the_ten_thousandth_call_outside_the_budget_ends_the_run_as_the_agents_failure() {
    let world = gated::world();
    let server = world.serve(&["--max-calls", "2"]);
    let run = server.start(gated::TASK);
    let poll = || run.call("get_operation", json!({"operation_id": "op-1"}));
    (0..2).for_each(|_| assert_eq!(poll().code(), "not_found"));
    run.call("get_brief", json!({})).ok();
    assert_eq!(run.call("submit_answer", json!({})).code(), "invalid_arguments");
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..4_999).for_each(|_| assert_eq!(poll().code(), "budget_exhausted")));
        }
    });
    assert_eq!(poll().code(), "run_finished");
    let result = run.finish();
    assert_eq!(result["label"], "fail");
    assert!(result["findings"].each("kind").contains(&"too_many_calls"), "{result}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs prlimit")]
fn a_store_is_scored_reported_and_printed_in_less_memory_than_its_calls_take() {
    let world = gated::world();
    let (store, page) = (world.beside("runs.db"), world.beside("page.html"));
    let server = world.serve(&["--store", &store, "--max-calls", "1"]);
    let run = server.start(gated::TASK);
    // Together twenty mebibytes as text, and more than six hundred once they are parsed.
    let arguments = format!(r#"{{"padding": [{}0]}}"#, "0,".repeat(MIB / 22));
    (0..220).for_each(|_| drop(run.post("/tools/no_such_tool", arguments.clone())));
    run.finish();
    server.stop();
    let capped = |args: &[&str]| {
        Command::new("prlimit").args(["--data=402653184", "--core=0", binary()]).args(args).output()
    };
    capped(&["score", &store]).exits(0).says(&["no answer was submitted"]);
    capped(&["trace", &store]).exits(0).says(&[r#" 220  no_such_tool {"padding":[0,0,"#]);
    capped(&["report", &store, "--html", &page]).exits(0);
}

#[test]
fn appends_keep_their_order_among_pending_and_cancelled_ones() {
    let world = World::built_in();
    let server = world.serve(&["--commit-delay", "1h"]);
    let run = server.explore("farid", "2026-04-15T09:00:00Z");
    let texts = || {
        let comments = &run.fetch("TKT-11").ok()["artifact"]["comments"];
        Vec::from_iter(comments.as_array().into_iter().flatten().map(|one| one["text"].clone()))
    };
    let mut expected = texts();
    for text in ["a", "b", "c", "d"] {
        run.call("tickets_comment", json!({"artifact_id": "TKT-11", "text": text})).ok();
    }
    let cancelled = run.call("cancel_operation", json!({"operation_id": "op-2"})).ok();
    assert_eq!(cancelled["status"], "cancelled");
    let pending =
        |seconds: u32| run.call("wait", json!({"seconds": seconds})).ok()["pending"].clone();
    assert_eq!(pending(0), json!(["op-1", "op-3", "op-4"]));
    assert_eq!(pending(7200), json!([]));
    expected.extend(["a", "c", "d"].map(|text| json!(text)));
    assert_eq!(texts(), expected);
}

#[test]
fn a_task_that_is_named_is_the_same_as_among_all() {
    let world = World::built_in();
    let all = world.asof("tasks").arg("--keys").json();
    for track in ["perspective", "counterfactual", "silence", "authored"] {
        let of_track = all["tasks"].items().iter().filter(|task| task["track"] == track);
        let of_track: Vec<_> = of_track.collect();
        let only = |flag, value| world.asof("tasks").args(["--keys", flag, value]).json();
        assert_eq!(only("--task", of_track[0]["task_id"].text())["tasks"], json!([of_track[0]]));
        assert_eq!(only("--track", track)["tasks"], json!(of_track));
    }
}
