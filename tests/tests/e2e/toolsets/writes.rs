//! One call is one operation, and checks in code.

use asof_tests::{Expect, Run, Value, asof, json};

use crate::fixtures::{
    shop::{AS_OF, shop, tasks},
    writable::{WriteCalls, assert_has},
};

fn refund(run: &Run<'_>, amount: f64) -> asof_tests::Reply {
    run.call("issue_refund", json!({"order_id": "O-1", "amount": amount}))
}

/// What is left of `O-1`, and how many refunds there are.
fn books(run: &Run<'_>) -> (f64, usize) {
    (run.record("O-1")["refundable"].number(), run.find(json!({"artifact_type": "refunds"})).len())
}

#[test]
fn pending_refunds_never_take_the_same_balance_and_two_that_fit_both_succeed() {
    let world = shop("delays: {issue_refund: {commit: {between: [1m, 2h]}}}");
    let server = world.serve(&[]);
    let run = server.explore("eva", AS_OF);
    assert_has(&refund(&run, 60.0).ok(), json!({"refund": "asof-1", "operation_id": "op-1"}));
    assert_eq!(refund(&run, 60.0).code(), "conflict");
    assert_eq!(refund(&run, 40.0).ok()["operation_id"], "op-2");
    assert_eq!(books(&run), (100.0, 0));
    assert_eq!(run.wait_for("op-2")["status"], "succeeded");
    assert_eq!(books(&run), (0.0, 2));
}

#[test]
fn calls_that_arrive_together_take_turns() {
    let world = shop("delays: {issue_refund: {commit: 1m}}");
    let server = world.serve(&[]);
    let run = server.explore("eva", AS_OF);
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| refund(&run, 30.0)))));
    run.wait(60.0);
    assert_eq!(books(&run), (10.0, 3));
}

#[test]
fn a_write_fails_whole_with_the_one_that_it_built_on_or_after_another_came_between() {
    let world = shop(
        "delays: {issue_refund: {commit: 1h}}\ntools: [issue_refund, update_artifact, fetch_artifact, search_artifacts, cancel_operation, get_operation, wait]",
    );
    let server = world.serve(&[]);
    let run = server.explore("eva", AS_OF);
    refund(&run, 60.0).ok();
    refund(&run, 40.0).ok();
    run.call("issue_refund", json!({"order_id": "O-2", "amount": 5})).ok();
    run.call("cancel_operation", json!({"operation_id": "op-1"})).ok();
    assert_eq!(
        ["op-2", "op-3"].map(|id| run.wait_for(id)["status"].clone()),
        ["failed", "succeeded"]
    );
    assert_eq!(books(&run), (100.0, 1));

    refund(&run, 100.0).ok();
    run.commit("update_artifact", json!({"artifact_id": "O-1", "fields": {"refundable": 10}}));
    assert_eq!(run.wait_for("op-4")["status"], "failed");
    assert_eq!(books(&run), (10.0, 1));
}

#[test]
fn a_lost_reply_is_safe_to_retry_only_with_a_key() {
    let world = shop("delays: {issue_refund: {faults: {reply_lost: 1}}}");
    let server = world.serve(&[]);
    let run = server.explore("eva", AS_OF);
    let keyed = |amount| {
        run.call(
            "issue_refund",
            json!({"order_id": "O-1", "amount": amount, "idempotency_key": "k"}),
        )
    };
    assert_eq!(keyed(10).code(), "timeout");
    assert_eq!(keyed(10).ok()["refund"], "asof-1");
    assert_eq!(keyed(11).code(), "conflict");
    assert_eq!(books(&run), (90.0, 1));
    assert_eq!([refund(&run, 10.0).code(), refund(&run, 10.0).code()], ["timeout"; 2]);
    assert_eq!(books(&run), (70.0, 3));
}

#[test]
fn code_writes_as_the_role_unless_it_is_the_system() {
    let world = shop("").tasks(&tasks(json!([{"id": "t", "answer": {"a": 1}}])));
    let server = world.serve(&[]);
    let found = |arguments: Value| {
        let run = server.start("t");
        run.call("leave_note", arguments);
        run.answer(json!({"a": 1}))["findings"].each("kind").join(" ")
    };
    assert_eq!(found(json!({"text": "x"})), "violation state_invalid");
    assert_eq!(found(json!({"text": "x", "system": true})), "");
    assert_eq!(found(json!({"text": "wholesale", "system": true})), "disclosure state_invalid");
}

#[test]
fn every_change_of_an_operation_is_judged_and_sets_off_reactions() {
    let reaction = "reactions: [{when: {subsystem: orders}, create: {subsystem: notes, fields: {text: '{id}'}}}]";
    let refunded = json!({"subsystem": "refunds", "created": 1});
    let world = shop(reaction).tasks(&tasks(json!([
        {"id": "part", "expect": [refunded], "forbid_other_changes": true},
        {"id": "all", "forbid_other_changes": true, "expect": [refunded, {"artifact": "O-1", "fields": {"refundable": 90}}, {"subsystem": "notes", "created": 1, "by": "anyone"}]},
    ])));
    let server = world.serve(&[]);
    let [part, all] = ["part", "all"].map(|task| {
        let run = server.start(task);
        refund(&run, 10.0).ok();
        run.finish()
    });
    assert_eq!(all["label"], "pass");
    assert!(part["findings"][0]["message"].text().starts_with("`refundable` of O-1 was changed"));
}

#[test]
fn checks_in_code_are_read_three_times_and_scored_without_the_code() {
    let solution = json!([{"tool": "issue_refund", "args": {"order_id": "O-1", "amount": 10}}, {"tool": "submit_answer", "args": {"answer": {"refunded": 10}}}]);
    let expect = json!([{"check": "books_balance"}, {"check": "refunded_as_said"}]);
    let world = shop("delays: {issue_refund: {commit: 2h}}")
        .tasks(&tasks(json!([{"id": "t", "expect": expect, "solution": solution}])));
    world.asof("check").succeeds();
    let store = world.beside("checks.db");
    let server = world.serve(&["--store", &store]);
    let play = |answer: Value| {
        let run = server.start("t");
        refund(&run, 10.0).ok();
        run.answer(answer)
    };
    let results = [play(json!({"refunded": 10})), play(json!({"refunded": 20})), play(json!({}))];
    assert_has(&results[0], json!({"endpoint_label": "fail", "label": "pass", "reward": 1.0}));
    // The books balanced from the start, so that check earns nothing.
    assert_has(&results[1], json!({"label": "fail", "answer_score": 0.5, "reward": 0.0}));
    assert_has(&results[2], json!({"label": "error", "reward": 0.0}));
    assert!(results[2]["findings"][0]["message"].text().contains("KeyError"));
    server.stop();
    std::fs::remove_dir_all(world.path()).unwrap();
    assert_eq!(asof(["score", &store, "--json"]).output().json()["runs"], json!(results));

    let world = shop("delays: {issue_refund: {commit: 2h}}")
        .tasks(&tasks(json!([{"id": "t", "expect": expect}])));
    let server = world.serve(&["--finality", "snapshot"]);
    let run = server.start("t");
    refund(&run, 10.0).ok();
    assert_eq!(run.answer(json!({"refunded": 10}))["label"], "unresolved");
}
