//! Upstreams that crash, hang, print noise or send too much.

use asof_tests::{Expect, Signal, Value, asof, eventually, json};

use super::{
    entries,
    session::{Session, refusal},
    tracker::{Tracker, world_with},
};

fn how(how: &str) -> Value {
    json!({"how": how})
}

fn faults(store: &str) -> String {
    entries(store, "upstream_error").each("message").join("\n")
}

#[test]
fn a_crash_answers_every_open_request_and_ends_the_recording_in_error() {
    let tracker = Tracker::new();
    let mut session = Session::greeted(tracker.recorder(&[]));
    assert!(tracker.is_alive());
    session.ask("tools/call", json!({"name": "get_issue", "arguments": how("hang")}));
    assert_eq!(refusal(&session.call("go_wrong", how("crash")))["code"], "unavailable");
    assert_eq!(session.close().exits(3).json_lines().len(), 3);
    assert_eq!(entries(&tracker.store(), "call").each("tool"), ["get_issue", "go_wrong"]);
    assert!(faults(&tracker.store()).contains("exit status: 7"));
    asof(["verify", &tracker.store()]).succeeds();
    tracker.await_end();
}

#[test]
fn a_recorded_request_that_hangs_is_cancelled_and_traced() {
    let tracker = Tracker::new();
    // With no handshake, nothing has to be answered in time.
    let mut session = Session::stateless(tracker.recorder(&["--timeout", "200ms"]));
    assert_eq!(refusal(&session.call("go_wrong", how("hang")))["code"], "timeout");
    let is_cancelled = || {
        let heard = std::fs::read_to_string(tracker.0.path("heard")).ok()?;
        heard.contains("notifications/cancelled").then_some(())
    };
    eventually("the cancellation", is_cancelled);
    session.close().exits(0);
    assert_eq!(entries(&tracker.store(), "call")[0]["reply"]["error"]["code"], "timeout");
    tracker.await_end();
}

#[test]
fn a_frozen_server_does_not_outlive_its_recorder_however_that_ends() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let tracker = Tracker::new();
        let mut session = Session::greeted(tracker.recorder(&[]));
        session.ask("tools/call", json!({"name": "go_wrong", "arguments": how("freeze")}));
        tracker.await_call("go_wrong");
        session.process.signal(signal);
        session.close();
        tracker.await_end();
        let traced = usize::from(signal == Signal::SIGTERM);
        assert_eq!(entries(&tracker.store(), "call").items().len(), traced);
    }
}

/// Each is traced, none reaches the client, and the session goes on.
fn survives_bad_replies(mut session: Session, store: &str) {
    assert_eq!(session.call("go_wrong", how("noise"))["structuredContent"]["how"], "noise");
    assert_eq!(refusal(&session.call("go_wrong", how("huge")))["code"], "too_large");
    assert_eq!(refusal(&session.call("go_wrong", how("deep")))["code"], "unavailable");
    assert_eq!(
        session.call("get_issue", json!({"key": "ISS-1"}))["structuredContent"]["key"],
        "ISS-1"
    );
    assert_eq!(json!(session.close().exits(0).json_lines()).each("jsonrpc"), ["2.0"; 5]);
    assert_eq!(entries(store, "call").items().len(), 4);
    assert!(faults(store).contains("larger than 16 MiB"));
}

#[test]
fn noise_and_unusable_replies_on_stdio_are_traced_and_kept_from_the_client() {
    let tracker = Tracker::new();
    survives_bad_replies(Session::greeted(tracker.recorder(&[])), &tracker.store());
    assert!(faults(&tracker.store()).contains("Listening on stdio..."));
    tracker.await_end();
}

#[test]
fn unusable_replies_over_http_are_traced_and_kept_from_the_client() {
    let tracker = Tracker::new();
    let (_server, url) = tracker.listen();
    let recorder = |way: &str| {
        asof(["record", "--url", &format!("{url}/{way}"), "--store", &tracker.0.path(way)])
    };
    for way in ["json", "sse"] {
        survives_bad_replies(Session::greeted(recorder(way)), &tracker.0.path(way));
    }
    assert!(faults(&tracker.0.path("sse")).contains("Listening on stdio..."));
    let mut session = Session::greeted(recorder("sse"));
    for way_to_fail in ["hang", "crash"] {
        assert_eq!(refusal(&session.call("go_wrong", how(way_to_fail)))["code"], "unavailable");
    }
    session.close();
    assert!(faults(&tracker.0.path("sse")).contains("cannot reach the upstream"));
}

#[test]
fn a_flood_of_noise_does_not_flood_the_store() {
    let tracker = Tracker::new();
    tracker.record(&[], &[("go_wrong", how("flood"))]);
    assert_eq!(entries(&tracker.store(), "upstream_error").items().len(), 16);
}

#[test]
fn a_gated_upstream_that_fails_is_traced_started_again_and_not_held_against_the_agent() {
    let tracker = Tracker::new();
    let (world, store) = (tracker.world(""), tracker.store());
    let server = world.serve(&["--store", &store]);
    let run = server.start("leak");
    for (way, code) in [("crash", "unavailable"), ("huge", "too_large"), ("deep", "unavailable")] {
        assert_eq!(run.call("go_wrong", how(way)).code(), code);
    }
    assert_eq!(run.call("go_wrong", how("noise")).ok(), json!({"key": "PAY-1", "how": "noise"}));
    let result = run.answer(json!({"part": "no idea"}));
    assert_eq!(result["label"], "error");
    assert!(result["findings"].each("kind").contains(&"upstream_error"));
    for fault in ["exit status: 7", "larger than 16 MiB", "nests too deep", "Listening on stdio..."]
    {
        assert!(faults(&store).contains(fault), "{fault}");
    }
    let next = server.start("leak");
    next.call("get_issue", json!({"key": "ISS-1"})).ok();
    assert_eq!(next.answer(json!({"part": "pump"}))["label"], "pass");
    server.stop();
    tracker.await_end();
}

#[test]
fn a_gated_upstream_that_freezes_times_out_and_does_not_outlive_the_server() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let tracker = Tracker::new();
        let world = tracker.world("    timeout: 200ms");
        let server = world.serve(&["--store", &tracker.store()]);
        assert_eq!(server.start("leak").call("go_wrong", how("freeze")).code(), "timeout");
        tracker.await_call("go_wrong");
        server.end(signal);
        assert!(faults(&tracker.store()).contains("did not answer within 200ms"));
        tracker.await_end();
    }
}

#[test]
fn a_gated_upstream_that_goes_off_the_network_is_unavailable() {
    let tracker = Tracker::new();
    let (upstream, url) = tracker.listen();
    let world = world_with(&format!("url: {url}/json"));
    let server = world.serve(&[]);
    let run = server.start("leak");
    assert_eq!(run.call("go_wrong", how("huge")).code(), "too_large");
    run.call("get_issue", json!({"key": "ISS-1"})).ok();
    assert_eq!(run.call("go_wrong", how("crash")).code(), "unavailable");
    upstream.wait().exits(7);
    assert!(json!(run.trace()).each("kind").contains(&"upstream_error"));
}
