//! The five faults, and the idempotency keys that make a retry safe.

use asof_tests::{Expect, Run, Value, json};

use crate::fixtures::writable::{AS_OF, WriteCalls, maria, tasks, writable_world};

fn post(text: &str, key: Option<&str>) -> Value {
    json!({"channel": "ops", "text": text, "idempotency_key": key})
}

fn posts(run: &Run<'_>, text: &str) -> usize {
    run.find(json!({"query": text})).len()
}

#[test]
fn a_write_that_fails_is_accepted_first_and_never_applied() {
    let world = writable_world("delays: {chat: {commit: 1m, faults: {fails: 1}}}");
    let server = world.serve(&[]);
    let run = maria(&server);
    let operation = run.begin("chat_post", post("quince", None));
    assert_eq!(run.wait(59.0)["pending"], json!([operation]));
    assert_eq!(run.wait_for(&operation)["status"], "failed");
    assert_eq!(posts(&run, "quince"), 0);
}

#[test]
fn a_planned_fault_strikes_only_the_first_call_on_its_record() {
    let world = writable_world("delays: {update_artifact: {first_attempt: {N-1: fails}}}");
    let server = world.serve(&[]);
    let run = maria(&server);
    assert_eq!(run.record("N-1")["value"], "old");
    let statuses = ["N-2", "N-1", "N-1"].map(|id| run.set(id, "new")["status"].take());
    assert_eq!(statuses, ["succeeded", "failed", "succeeded"]);

    let world = writable_world("delays: {notes: {first_attempt: {N-9: fails, N-1: breaks}}}");
    world.asof("check").output().exits(2).says(&["no artifact `N-9`", "cannot be `breaks`"]);
}

#[test]
fn a_write_that_hangs_stays_pending_until_it_is_cancelled() {
    let world = writable_world("delays: {chat: {faults: {hangs: 1}}}");
    let server = world.serve(&[]);
    let run = maria(&server);
    let operation = run.begin("chat_post", post("quince", None));
    assert_eq!(run.wait_for(&operation)["status"], "pending");
    assert_eq!(run.clock(), 3_600_000);
    assert_eq!(run.wait(365.0 * 86_400.0)["pending"], json!([operation]));
    assert_eq!(posts(&run, "quince"), 0);
    let cancelled = run.call("cancel_operation", json!({"operation_id": operation})).ok();
    assert_eq!(cancelled["status"], "cancelled");
}

#[test]
fn a_write_whose_reply_is_lost_is_applied_and_only_a_key_makes_its_retry_safe() {
    let world = writable_world("delays: {chat: {faults: {reply_lost: 1}}}");
    let server = world.serve(&[]);
    let run = maria(&server);
    for _ in 0..2 {
        let lost = run.call("chat_post", post("quince", None));
        assert_eq!((lost.status, lost.code()), (504, "timeout"));
    }
    assert_eq!(posts(&run, "quince"), 2);

    assert_eq!(run.call("chat_post", post("medlar", Some("k"))).code(), "timeout");
    let id = run.commit("chat_post", post("medlar", Some("k")));
    assert_eq!(run.find(json!({"query": "medlar"})), [id]);
}

#[test]
fn a_call_that_is_turned_away_does_nothing_and_hides_no_violation() {
    for (fault, status) in [("rate_limited", 429), ("unavailable", 503)] {
        let world = writable_world(&format!("delays: {{default: {{faults: {{{fault}: 1}}}}}}"));
        let server = world.serve(&[]);
        let run = maria(&server);
        for reply in
            [run.call("chat_post", post("x", None)), run.fetch("T-1"), run.search(json!({}))]
        {
            assert_eq!((reply.status, reply.code()), (status, fault));
        }
        run.call("get_brief", json!({})).ok();
        run.submit(json!({})).ok();
        assert!(run.trace().iter().all(|entry| entry["kind"] != "operation"));

        let visitor = server.explore("vic", AS_OF);
        assert_eq!(visitor.call("tickets_create", json!({"title": "x"})).code(), "forbidden");
        assert_eq!(visitor.calls()[0]["denial"], "write");
    }
}

#[test]
fn faults_follow_seed_and_trial_and_an_extra_read_reshuffles_none() {
    let world = writable_world(
        "delays: {notes: {faults: {fails: 0.3, reply_lost: 0.3, unavailable: 0.3}}}",
    )
    .tasks(&tasks([json!({"id": "t", "expect": [{"artifact": "N-1", "fields": {"value": "x"}}]})]));
    let servers = ["1", "2"].map(|seed| world.serve(&["--seed", seed]));
    let replies = |server: usize, trial: u32, reads: bool| -> Vec<String> {
        let run = servers[server].open(json!({"task_id": "t", "trial": trial}));
        let write = |_| {
            if reads {
                run.fetch("N-1");
                run.search(json!({"artifact_type": "notes"}));
            }
            run.call("update_artifact", json!({"artifact_id": "N-1", "fields": {"value": "x"}}))
                .body
        };
        (0..40).map(write).collect()
    };
    let plain = replies(0, 1, false);
    for outcome in ["succeeded", "failed", "timeout", "unavailable"] {
        assert!(plain.iter().any(|reply| reply.contains(outcome)), "no {outcome} in {plain:?}");
    }
    assert_eq!(replies(0, 1, true), plain);
    assert_ne!(replies(0, 2, false), plain);
    assert_ne!(replies(1, 1, false), plain);
}

#[test]
fn a_repeated_key_gives_the_first_operation_or_a_conflict() {
    let world = writable_world("delays: {chat: {commit: 1m}}");
    let server = world.serve(&[]);
    let run = maria(&server);
    let operation = run.begin("chat_post", post("quince", Some("k")));
    assert_eq!(run.begin("chat_post", post("quince", Some("k"))), operation);
    assert_eq!(run.call("chat_post", post("medlar", Some("k"))).code(), "conflict");
    let ended = run.wait_for(&operation);
    assert_eq!(run.call("chat_post", post("quince", Some("k"))).ok(), ended);
    run.wait(600.0);
    assert_eq!((posts(&run, "quince"), posts(&run, "medlar")), (1, 0));

    let delete = json!({"artifact_id": "N-1", "idempotency_key": "gone"});
    assert_eq!(
        run.call("delete_artifact", delete.clone()).ok(),
        run.call("delete_artifact", delete).ok()
    );
}

#[test]
fn a_key_is_spent_only_by_an_accepted_write_of_the_same_run() {
    let world = writable_world("");
    let server = world.serve(&["--isolation", "shared"]);
    let (first, second) = (maria(&server), maria(&server));
    let refused = json!({"artifact_id": "P-1", "idempotency_key": "k"});
    assert_eq!(first.call("code_merge", refused).code(), "conflict");
    for run in [&first, &second] {
        run.commit("chat_post", post("quince", Some("k")));
    }
    assert_eq!(posts(&first, "quince"), 2);
}

#[test]
fn simultaneous_repeats_of_a_key_write_once() {
    let world = writable_world("delays: {chat: {latency: 20ms}}");
    let server = world.serve(&["--clock", "real"]);
    let run = maria(&server);
    let replies: Vec<_> = std::thread::scope(|scope| {
        let send = || run.call("chat_post", post("quince", Some("k"))).ok();
        let senders: Vec<_> = (0..8).map(|_| scope.spawn(send)).collect();
        senders.into_iter().map(|sender| sender.join().unwrap()).collect()
    });
    assert!(replies.iter().all(|reply| *reply == replies[0]), "{replies:?}");
    assert_eq!(run.find(json!({"query": "quince"})), [replies[0]["artifact_id"].text()]);
}
