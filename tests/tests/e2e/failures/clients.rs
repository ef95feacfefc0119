//! Clients that stall, or that go away in the middle of a call.

use asof_tests::{Command, Run, Server, Value, binary, eventually, json};

use super::raw_http::{RawConnection, post, request};
use crate::fixtures::gated;

/// A write as a request, over plain HTTP and over MCP.
fn writes(server: &Server, run: &Run<'_>) -> [String; 2] {
    let arguments = json!({"artifact_id": "T-1", "fields": {"owner": "ada"}});
    let params = json!({"name": "update_artifact", "arguments": arguments});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    [("tools/update_artifact", arguments), ("mcp", message)]
        .map(|(route, body)| post(server, &format!("{}/{route}", run.url), &body.to_string()))
}

/// Sends a request twice to a run with a budget of one call. Once either is refused, the other is
/// known to be waiting out its latency.
fn under_way(server: &Server, request: &str) -> RawConnection {
    let mut wires =
        vec![RawConnection::open(server, request), RawConnection::open(server, request)];
    let refused = eventually("a refusal", || wires.iter().position(RawConnection::has_reply));
    wires.remove(1 - refused)
}

/// The error code of each call, or `null`.
fn codes(run: &Run<'_>) -> Value {
    run.calls().iter().map(|call| call["reply"]["error"]["code"].clone()).collect()
}

fn operations(run: &Run<'_>) -> usize {
    run.trace().iter().filter(|entry| entry["kind"] == "operation").count()
}

#[test]
fn a_call_whose_client_drops_during_its_latency_takes_effect_and_is_traced() {
    let world = gated::world();
    let server = world.serve(&["--clock", "real", "--latency", "500ms", "--max-calls", "1"]);
    for transport in 0..2 {
        let run = server.start(gated::TASK);
        drop(under_way(&server, &writes(&server, &run)[transport]));
        let served = |call: &Value| call["reply"]["status"] == "succeeded";
        eventually("the call in the trace", || run.calls().iter().any(served).then_some(()));
        assert!(operations(&run) > 0);
        assert_eq!(run.answer(gated::right_answer())["answer_correct"], true);
    }
}

#[test]
fn a_run_that_ends_under_a_waiting_call_traces_it_and_is_graded_at_once() {
    let world = gated::world();
    let server = world.serve(&["--clock", "real", "--latency", "1h", "--max-calls", "1"]);
    for (transport, drops) in [(0, true), (1, true), (0, false)] {
        let run = server.start(gated::TASK);
        let wire = Some(under_way(&server, &writes(&server, &run)[transport])).filter(|_| !drops);
        assert_eq!(run.finish()["label"], "fail");
        assert_eq!(codes(&run), json!(["budget_exhausted", "run_finished"]));
        assert_eq!(operations(&run), 0);
        if let Some(mut wire) = wire {
            assert_eq!(wire.reply().0, 409);
        }
    }
}

#[test]
fn a_request_that_is_dropped_at_any_point_before_its_end_changes_nothing() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    for request in writes(&server, &run) {
        for length in (0..request.len()).rev().step_by(13) {
            drop(RawConnection::open(&server, &request[..length]));
        }
    }
    assert_eq!(gated::solve(&run)["label"], "pass");
    assert_eq!(operations(&run), 0);
    server.stop().exits(0);
}

/// It waits out the real 30 seconds, once for every kind of client.
#[test]
fn stalled_clients_are_hung_up_on_but_not_one_that_thinks_or_waits_for_its_call() {
    let page = json!({"timestamp": "2026-03-01", "body": "x".repeat(500_000)});
    let delays = "delays: {search_artifacts: {latency: 32s}}";
    let world = gated::world()
        .file("artifacts/wiki/W-long.json", page.to_string())
        .file("config.yaml", format!("{}{delays}", gated::CONFIG));
    let server = world.serve(&["--clock", "real"]);
    let run = server.start(gated::TASK);
    let call = |tool, body| post(&server, &format!("{}/tools/{tool}", run.url), body);

    let health = request("GET", "/healthz", "");
    let mut thinking = RawConnection::open(&server, &health);
    thinking.reply();
    let mut waiting = RawConnection::open(&server, &call("search_artifacts", "{}"));
    let mut silent = RawConnection::open(&server, "");
    let padded = " ".repeat(100_000);
    let [plain, mcp] =
        [call("fetch_artifact", &padded), post(&server, &format!("{}/mcp", run.url), &padded)];
    let mut second = RawConnection::open(&server, &health);
    second.reply();
    second.send(&health[..30]);
    let mut stalled = vec![
        second,
        RawConnection::open(&server, &health[..30]),
        RawConnection::open(&server, &plain[..1000]),
        RawConnection::open(&server, &mcp[..1000]),
        // More replies than the sockets between them hold.
        RawConnection::open(
            &server,
            &call("fetch_artifact", r#"{"artifact_id": "W-long"}"#).repeat(40),
        ),
    ];
    assert_eq!(gated::solve(&server.start(gated::TASK))["label"], "pass");

    // A byte now and then must not keep a request alive.
    eventually("the server to hang up", || {
        stalled.retain_mut(|wire| wire.send("a"));
        stalled.is_empty().then_some(())
    });
    assert_eq!(waiting.reply().0, 200);
    assert!(silent.has_reply(), "the silent connection is still open");
    eventually("its end", || (!silent.send("a")).then_some(()));
    assert!(thinking.send(&health));
    assert_eq!(thinking.reply().0, 200);
    assert_eq!(gated::solve(&run)["label"], "pass");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs prlimit")]
fn connections_that_are_left_open_give_way_when_descriptors_run_out() {
    let world = gated::world();
    let server =
        Command::new("prlimit").args(["--nofile=64", binary(), "serve", &world.path()]).listen();
    let health = request("GET", "/healthz", "");
    let left: Vec<_> = (0..100).map(|_| RawConnection::open(&server, &health)).collect();
    assert_eq!(gated::solve(&server.start(gated::TASK))["label"], "pass");
    server.stop().exits(0);
    drop(left);
}
