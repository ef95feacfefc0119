//! What `record` keeps, and what `replay` makes of it.

use std::{sync::Barrier, thread};

use asof_tests::{Expect, Value, asof, json};

use super::{
    entries,
    session::{Session, refusal},
    tracker::Tracker,
};

#[test]
fn a_reply_reaches_the_client_byte_for_byte_even_with_half_a_character() {
    let tracker = Tracker::new();
    let [python, arguments @ ..] = tracker.command();
    let servers =
        [asof_tests::Command::new(python).args(arguments).arg("http"), tracker.recorder(&[])];
    let [mut direct, mut recorded] = servers.map(asof_tests::Command::spawn);
    let params = json!({"name": "go_wrong", "arguments": {"how": "half"}});
    let request = json!({"jsonrpc": "2.0", "id": "one", "method": "tools/call", "params": params});
    let url = format!("http://127.0.0.1:{}/json", direct.line());
    let sent = asof_tests::Request::post(&url, request.to_string()).send().body;
    assert!(sent.contains(r"smile \ud83d"));
    recorded.send(request);
    assert_eq!(recorded.line(), sent);
    let call = &entries(&tracker.store(), "call")[0];
    assert_eq!(call["reply"]["structuredContent"]["cut"], "smile \u{FFFD}");
}

#[test]
fn what_is_not_one_request_is_refused_and_never_passed_on() {
    let tracker = Tracker::new();
    let mut session = Session::greeted(tracker.recorder(&[]));
    let unnumbered =
        json!({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "drop_all"}});
    let batch = json!([{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": {"name": "drop_all"}}]);
    for (line, code) in [
        ("{\"jsonrpc\": ".to_owned(), -32700),
        (batch.to_string(), -32600),
        (unnumbered.to_string(), -32600),
    ] {
        session.process.send(line);
        let response: Value = serde_json::from_str(&session.process.line()).unwrap();
        assert!(response["error"]["code"] == code && response.get("id").is_none(), "{response}");
    }
    session.call("list_pay", json!({}));
    assert_eq!(tracker.called(), json!(["list_pay"]));
}

#[test]
fn recorders_that_come_and_go_share_one_store_and_lose_nothing() {
    const CALLS: usize = 40;
    let tracker = Tracker::new();
    let (actors, together) = (["ada", "bo", "cy", "di"], Barrier::new(4));
    let calls = |actor: &str| {
        Vec::from_iter((0..CALLS).map(|n| ("list_pay", json!({"by": actor, "n": n}))))
    };
    thread::scope(|scope| {
        for actor in actors {
            let (tracker, together) = (&tracker, &together);
            scope.spawn(move || {
                together.wait();
                for half in calls(actor).chunks(CALLS / 2) {
                    tracker.record(&["--actor", actor], half);
                }
            });
        }
    });
    for actor in actors {
        let filter = ["--actor", actor, "--tool", "list_pay", "--format", "jsonl"];
        let traced = asof(["trace", &tracker.store()]).args(filter).succeeds().json_lines();
        let traced: Vec<_> =
            traced.iter().map(|call| ("list_pay", call["arguments"].clone())).collect();
        assert_eq!(traced, calls(actor));
    }
    let verified = asof(["verify", &tracker.store()]).json();
    assert_eq!(json!([verified["intact"], verified["unsealed"]]), json!([true, 0]));
}

#[test]
fn replay_gives_repeated_calls_their_replies_in_turn_and_names_the_nearest_to_an_unknown_one() {
    let tracker = Tracker::new();
    let get = ("get_issue", json!({"key": "ISS-1"}));
    let find = |keys: Value| ("find_issues", json!({"keys": keys}));
    let close = ("close_issue", get.1.clone());
    let calls =
        [get.clone(), close, get.clone(), find(json!(["ISS-1"])), find(json!(["ISS-2", "ISS-4"]))];
    let results = tracker.record(&[], &calls);
    assert_ne!(results[0], results[2]);
    let mut replay = Session::greeted(asof(["replay", &tracker.store()]));
    for recorded in [0, 2, 2] {
        assert_eq!(replay.call(get.0, get.1.clone())["content"], results[recorded]["content"]);
    }
    let unknown =
        refusal(&replay.call("find_issues", json!({"keys": ["ISS-2", "ISS-4"], "limit": 1})));
    assert_eq!(unknown["code"], "not_found");
    assert!(
        unknown["message"].text().ends_with(r#"find_issues {"keys":["ISS-2","ISS-4"]}"#),
        "{unknown}"
    );
    replay.close().exits(0);
}

#[test]
fn replay_serves_one_recording_when_it_is_named() {
    let tracker = Tracker::new();
    for id in ["ISS-1", "ISS-2"] {
        tracker.record(&[], &[("get_issue", json!({"key": id}))]);
    }
    let replay = |run: &str| asof(["replay", &tracker.store(), "--run", run]);
    let mut second =
        Session::greeted(replay(entries(&tracker.store(), "start")[1]["run_id"].text()));
    assert_eq!(refusal(&second.call("get_issue", json!({"key": "ISS-1"})))["code"], "not_found");
    assert_eq!(
        second.call("get_issue", json!({"key": "ISS-2"}))["structuredContent"]["key"],
        "ISS-2"
    );
    replay("run-none").output().exits(2).says(&["no such recording"]);
}

#[test]
fn the_servers_command_is_started_word_for_word() {
    let tracker = Tracker::new();
    let wrapper = ["--", "sh", "-c", r#"exec "${UNSET:-$0}" "$@""#];
    let recorder = asof(["record", "--store", &tracker.store()]).args(wrapper);
    Session::greeted(recorder.args(tracker.command())).close().exits(0).says(&[&tracker.store()]);
}
