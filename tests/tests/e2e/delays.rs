//! Latency, commit delays, and the tools that follow an operation.

use asof_tests::{Expect, Run, Value, eventually, json};

use crate::fixtures::writable::{WriteCalls, assert_has, maria, tasks, writable_world};

fn note(value: &str) -> Value {
    json!({"artifact_id": "N-1", "fields": {"value": value}})
}

/// A write's latency and its commit delay, in milliseconds of the run's clock.
fn timed(run: &Run<'_>, tool: &str, arguments: Value) -> (u64, u64) {
    let start = run.clock();
    let reply = run.call(tool, arguments).ok();
    let accepted = run.clock();
    assert_eq!(run.wait_for(reply["operation_id"].text())["status"], "succeeded");
    (accepted - start, run.clock() - accepted)
}

#[test]
fn no_read_shows_a_write_until_its_delay_has_passed() {
    let world = writable_world("delays: {default: {commit: 10s}}");
    let server = world.serve(&[]);
    let run = maria(&server);
    let before = run.everything();
    let created = run.call("tickets_create", json!({"title": "Marzipan"})).ok();
    let operations =
        json!([created["operation_id"], run.begin("update_artifact", note("marzipan"))]);

    assert_eq!(run.wait(9.999)["pending"], operations);
    assert_eq!(run.everything(), before);
    assert_eq!(run.fetch(created["artifact_id"].text()).code(), "not_found");

    assert_eq!(run.wait(0.001), json!({"now": "2026-03-03T00:00:10Z", "pending": []}));
    assert_eq!(run.find(json!({"query": "marzipan"})), [created["artifact_id"].text(), "N-1"]);
}

#[test]
fn writes_commit_in_the_order_of_their_due_times_each_stamped_with_its_own() {
    let world =
        writable_world("delays: {tickets_transition: {commit: 1m}, update_artifact: {commit: 1s}}");
    let server = world.serve(&[]);
    let run = maria(&server);
    run.begin("tickets_transition", json!({"artifact_id": "T-1", "status": "Done"}));
    run.begin(
        "update_artifact",
        json!({"artifact_id": "T-1", "fields": {"status": "In Progress"}}),
    );
    run.wait(3600.0);
    assert_has(&run.record("T-1"), json!({"status": "Done", "updated_at": "2026-03-03T00:01:00Z"}));
}

#[test]
fn the_base_world_stays_frozen_while_the_clock_runs() {
    let later = json!({"id": "N-9", "subsystem": "notes", "timestamp": "2026-03-03T00:10:00Z"});
    let world = writable_world("").file("artifacts/later.json", later.to_string());
    let server = world.serve(&[]);
    let run = maria(&server);
    run.wait(86_400.0);
    assert_eq!(run.fetch("N-9").code(), "not_found");
    server.explore("maria", "2026-03-04T00:00:00Z").fetch("N-9").ok();
}

#[test]
fn the_most_specific_delay_wins_and_a_flag_outranks_them_all() {
    let world = writable_world(
        "delays:
  default: {latency: 1s, commit: 2s}
  tickets: {commit: 3s}
  tickets_comment: {latency: 4s}
  tickets_assign: {commit: 5s}",
    );
    let measure = |flags| {
        let server = world.serve(flags);
        let run = maria(&server);
        let writes = [
            ("update_artifact", note("new")),
            ("update_artifact", json!({"artifact_id": "T-1", "fields": {"body": "x"}})),
            ("tickets_comment", json!({"artifact_id": "T-1", "text": "x"})),
            ("tickets_assign", json!({"artifact_id": "T-1", "assignee": "sam"})),
        ];
        writes.map(|(tool, arguments)| timed(&run, tool, arguments))
    };
    assert_eq!(measure(&[]), [(1000, 2000), (1000, 3000), (4000, 3000), (1000, 5000)]);
    assert_eq!(measure(&["--latency", "7ms", "--commit-delay", "9ms"]), [(7, 9); 4]);
}

#[test]
fn a_task_adds_its_delays_to_the_worlds() {
    let task = json!({"id": "t", "answer": {"done": true}, "delays": {"notes": {"commit": "7s"}}});
    let world = writable_world("delays: {notes: {latency: 1s, commit: 2s}}").tasks(&tasks([task]));
    let server = world.serve(&[]);
    assert_eq!(timed(&server.start("t"), "update_artifact", note("new")), (1000, 7000));
    assert_eq!(timed(&maria(&server), "update_artifact", note("new")), (1000, 2000));
}

#[test]
fn the_virtual_clock_moves_only_by_latency_waits_and_polls_of_a_pending_write() {
    let world = writable_world("delays: {wiki: {latency: 40ms}, notes: {commit: 3s}}");
    let server = world.serve(&[]);
    let run = maria(&server);
    run.fetch("T-1").ok();
    run.call("get_brief", json!({})).ok();
    let operation = json!({"operation_id": run.begin("update_artifact", note("new"))});
    assert_eq!(run.clock(), 0);

    let poll = || run.call("get_operation", operation.clone()).ok()["status"].take();
    let statuses: Value = (0..5).map(|_| poll()).collect();
    assert_eq!(statuses.texts(), ["pending", "pending", "pending", "succeeded", "succeeded"]);
    assert_eq!(run.clock(), 3000);

    run.fetch("W-1").ok();
    run.find(json!({"artifact_type": "wiki"}));
    assert_eq!(run.clock(), 3080);
}

#[test]
fn drawn_delays_follow_their_distribution_and_the_seed() {
    let world = writable_world(
        "delays:
  notes: {commit: {between: [10s, 20s]}}
  chat: {commit: {median: 2s, p99: 1m}}",
    );
    let draw = |seed, count| {
        let server = world.serve(&["--seed", seed]);
        let run = maria(&server);
        let delays = |tool, arguments: Value| -> Vec<u64> {
            (0..count).map(|_| timed(&run, tool, arguments.clone()).1).collect()
        };
        [
            delays("update_artifact", note("x")),
            delays("chat_post", json!({"channel": "a", "text": "x"})),
        ]
    };
    let [mut uniform, mut tailed] = draw("1", 101);
    assert_eq!(draw("1", 5), [&uniform[..5], &tailed[..5]]);
    assert_ne!(draw("2", 5), [&uniform[..5], &tailed[..5]]);

    uniform.sort_unstable();
    tailed.sort_unstable();
    assert!((10_000..11_000).contains(&uniform[0]), "{uniform:?}");
    assert!((13_000..17_000).contains(&uniform[50]), "{uniform:?}");
    assert!((19_000..=20_000).contains(&uniform[100]), "{uniform:?}");
    assert!((1000..4000).contains(&tailed[50]) && tailed[100] > 20_000, "{tailed:?}");
}

#[test]
fn a_wait_ends_at_its_operation_or_its_seconds_whichever_is_first() {
    let world = writable_world("delays: {notes: {commit: 24h}}");
    let server = world.serve(&[]);
    let run = maria(&server);
    let operation = run.begin("update_artifact", note("new"));
    let wait =
        |seconds| run.call("wait", json!({"operation_id": operation, "seconds": seconds})).ok();
    assert_has(&wait(60), json!({"now": "2026-03-03T00:01:00Z", "pending": [operation]}));
    assert_has(&wait(999_999), json!({"now": "2026-03-04T00:00:00Z", "pending": []}));
    assert_eq!(wait(60)["now"], "2026-03-04T00:00:00Z");

    for wrong in [json!({}), json!({"seconds": -1}), json!({"seconds": 1e300})] {
        assert_eq!(run.call("wait", wrong).code(), "invalid_arguments");
    }
}

#[test]
fn only_a_pending_write_that_the_service_lets_go_is_cancelled() {
    let world = writable_world("delays: {default: {commit: 1m}, archive: {cancellable: false}}");
    let server = world.serve(&[]);
    let run = maria(&server);
    let cancel = |write: &Value| {
        run.call("cancel_operation", json!({"operation_id": write["operation_id"]})).ok()
    };
    let [cancelled, late, firm] = ["N-1", "N-2", "R-1"].map(|id| run.set(id, "new"));
    assert_eq!(cancel(&cancelled)["status"], "cancelled");
    assert_has(&cancel(&firm), json!({"status": "pending", "message": "it cannot be cancelled"}));

    run.wait(60.0);
    let statuses = json!([cancel(&cancelled), cancel(&late), cancel(&firm)]);
    assert_eq!(statuses.each("status"), ["cancelled", "succeeded", "succeeded"]);
    assert_eq!(
        ["N-1", "N-2", "R-1"].map(|id| run.record(id)["value"].take()),
        ["old", "new", "new"]
    );
}

#[test]
fn a_run_cannot_see_or_cancel_another_runs_operation_even_on_a_shared_layer() {
    let world = writable_world("delays: {notes: {commit: 1m}}");
    let server = world.serve(&["--isolation", "shared"]);
    let (owner, other) = (maria(&server), maria(&server));
    let operation = owner.begin("update_artifact", note("new"));
    for tool in ["get_operation", "cancel_operation", "wait"] {
        assert_eq!(other.call(tool, json!({"operation_id": operation})).code(), "not_found");
    }
    assert_eq!(other.wait(0.0)["pending"], json!([]));
    assert_eq!(owner.wait_for(&operation)["status"], "succeeded");
}

#[test]
fn on_the_real_clock_a_write_commits_with_nobody_moving_time() {
    let world = writable_world("delays: {notes: {commit: 200ms}, archive: {commit: 24h}}");
    let server = world.serve(&["--clock", "real"]);
    let run = maria(&server);
    let slow = run.set("R-1", "new");
    run.set("N-1", "new");
    eventually("the write to commit", || (run.record("N-1")["value"] == "new").then_some(()));

    let waited = run.set("N-2", "new");
    assert_eq!(run.wait_for(waited["operation_id"].text())["status"], "succeeded");
    assert_eq!(run.wait(0.01)["pending"], json!([slow["operation_id"]]));
}

#[test]
fn a_mistake_in_delays_or_reactions_is_refused_with_a_hint() {
    let reaction = |rest| format!("reactions: [{{when: {{subsystem: notes}}, {rest}}}]");
    for (config, said) in [
        ("delays: {tikets: {commit: 1s}}".into(), "did you mean `tickets`?"),
        ("delays: {notes: {commit: soon}}".into(), "not a duration"),
        ("delays: {notes: {commit: {between: [5m, 2s]}}}".into(), "smaller time first"),
        ("delays: {notes: {faults: {hang: 0.1}}}".into(), "did you mean `hangs`?"),
        ("delays: {notes: {faults: {fails: 20}}}".into(), "config.yaml:"),
        (reaction("after: 1s"), "either `create` or `update`"),
        (reaction("create: {subsystem: caht, fields: {text: x}}"), "no subsystem `caht`"),
        (reaction("update: {artifact: N-7, fields: {value: x}}"), "no artifact `N-7`"),
        (reaction("update: {artifact: N-1, fields: {deleted: true}}"), "reserved"),
    ] {
        writable_world(&config).asof("check").output().exits(2).says(&[said]);
    }
}
