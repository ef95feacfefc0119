//! Rules of MCP that only an unusual client or server brings out.

use asof_tests::{Expect, Value, asof, json};

use super::{
    entries,
    session::{Session, refusal},
    tracker::{NOON, Tracker},
};

#[test]
fn a_request_that_timed_out_gets_no_second_response() {
    let tracker = Tracker::new();
    let mut session = Session::stateless(tracker.recorder(&["--timeout", "200ms"]));
    assert_eq!(refusal(&session.call("go_wrong", json!({"how": "late"})))["code"], "timeout");
    let faults = || entries(&tracker.store(), "upstream_error");
    asof_tests::eventually("the late answer", || {
        faults().to_string().contains("late").then_some(())
    });
    assert_eq!(session.close().exits(0).json_lines().len(), 1);
}

#[test]
fn a_handshake_that_times_out_is_not_cancelled() {
    let tracker = Tracker::new();
    let mut session = Session::stateless(tracker.recorder(&["--timeout", "200ms"]));
    let response = session.request("initialize", json!({"arguments": {"how": "hang"}}));
    assert_eq!(response["error"]["code"], -32603);
    session.ask("tools/call", json!({"name": "list_pay"}));
    tracker.await_call("list_pay");
    assert_eq!(json!(tracker.heard()).each("method")[..2], ["initialize", "tools/call"]);
}

#[test]
fn a_redirect_is_followed_only_within_its_origin_and_a_ping_event_is_no_fault() {
    let tracker = Tracker::new();
    let (_server, url) = tracker.listen();
    let call = |path: &str| {
        let recorder =
            asof(["record", "--url", &format!("{url}{path}"), "--store", &tracker.store()]);
        Session::stateless(recorder).call("list_pay", json!({}))
    };
    assert_eq!(call("/moved")["structuredContent"]["key"], "PAY-1");
    assert_eq!(entries(&tracker.store(), "upstream_error"), json!([]));
    assert!(refusal(&call("/away"))["message"].text().contains("307"));
    assert_eq!(tracker.called(), json!(["list_pay"]));
}

#[test]
fn the_gate_reaches_a_server_without_a_handshake_and_keeps_its_headers_to_itself() {
    let tracker = Tracker::new();
    let world = tracker.world("    env: {STATELESS: only}");
    let server = world.serve(&[]);
    let run = server.explore("ada", NOON);
    assert_eq!(run.call("get_issue", json!({"key": "ISS-1"})).ok()["title"], "Pump leaks");
    let tools = run.get("/tools").ok();
    let listed = tools["tools"].items().iter().find(|tool| tool["name"] == "get_issue").unwrap();
    assert_eq!(listed["input_schema"]["properties"], json!({"key": {"type": "string"}}));
}

#[test]
fn replay_gives_each_revision_the_recorded_result_with_what_it_demands() {
    let tracker = Tracker::new();
    let (find, read) = (json!({"name": "find_issues"}), json!({"uri": "issues://all"}));
    let requests = [("tools/list", json!({})), ("tools/call", find), ("resources/read", read)];
    let results = |session: &mut Session| {
        requests.clone().map(|(method, params)| session.request(method, params)["result"].take())
    };
    let recorded = results(&mut Session::greeted(tracker.recorder(&[])));
    let replay = || asof(["replay", &tracker.store()]);
    let mut older = Session::greeted(replay());
    assert_eq!(results(&mut older), recorded);
    // A client may hold even an error's structured content to the tool's output schema.
    let unknown = older.call("find_issues", json!({"keys": []}));
    assert!(unknown["isError"] == true && unknown.get("structuredContent").is_none());
    assert_eq!(older.close().json_lines()[0]["result"]["instructions"], "Mind the gap.");

    let mut newer = Session::stateless(replay());
    // The recorded server did not know this either, which sends a client of both revisions to the handshake.
    assert_eq!(newer.request("server/discover", json!({}))["error"]["code"], -32601);
    let replayed = results(&mut newer);
    let added = |name| Value::from_iter(replayed.iter().map(|result| result[name].clone()));
    assert_eq!(added("resultType"), json!(["complete", "complete", "complete"]));
    assert_eq!(added("cacheScope"), json!(["private", null, "private"]));
}

#[test]
fn a_subscription_that_is_open_when_the_client_leaves_is_stored() {
    let tracker = Tracker::new();
    let mut session = Session::stateless(tracker.recorder(&[]));
    session.ask("subscriptions/listen", json!({"arguments": {"how": "hang"}}));
    session.close().exits(0);
    assert_eq!(entries(&tracker.store(), "exchange").each("method"), ["subscriptions/listen"]);
}
