//! Credentials that an upstream repeats wherever it can.

use std::fs;

use asof_tests::{Expect, Output, Value, asof, json};

use super::{
    entries,
    session::Session,
    tracker::{NOON, Tracker, world_with},
};

/// Each credential holds this, so no escaping can hide a leak from the search.
const SENTINEL: &str = "7f3a9c41";
const CONFIGURED: &str = "configured-7f3a9c41-credential";

fn attempts() -> Vec<Value> {
    vec![
        json!({"note": "plain words", "auth": [{"headers": {"Authorization": "Bearer a-7f3a9c41"}}]}),
        json!({"as": "error", "login": {"password": "b\"\\7f3a9c41"}}),
        json!({"passphrase": "c-7f3a9c41 and other unmemorable"}),
        json!({"headers": [{"name": "X-Api-Key", "value": "d-7f3a9c41"}]}),
        json!({"accounts": json!([{"secret": "e-7f3a9c41"}]).to_string()}),
        json!({"as": "record"}),
    ]
}

/// The store's files as they are now, the journal among them.
fn raw(store: &str) -> String {
    let read = |ending| fs::read(format!("{store}{ending}")).unwrap_or_default();
    String::from_utf8_lossy(&["", "-wal", "-shm", "-journal"].map(read).concat()).into_owned()
}

#[track_caller]
fn assert_clean(text: &str) {
    let around =
        text.find(SENTINEL).map(|at| &text[text.floor_char_boundary(at.saturating_sub(200))..]);
    assert!(around.is_none(), "a credential got out: {:.400}", around.unwrap());
}

/// `stop` ends the process that writes the store, and gives its output.
fn assert_kept_out(tracker: &Tracker, stop: impl FnOnce() -> Output) {
    let store = tracker.store();
    let while_open = raw(&store);
    let log = stop().stderr;
    let mut texts = vec![while_open, raw(&store)];
    let export = |format| asof(["trace", &store, "--keys", "--format", format]).succeeds().stdout;
    texts.extend(["text", "jsonl", "atif", "otlp"].map(export));
    for text in texts {
        assert!(text.contains("plain words"));
        assert_clean(&text);
    }
    assert_clean(&log);
    let heard = json!(tracker.heard()).to_string();
    assert_eq!(heard.matches(SENTINEL).count(), 5, "the service gets every credential");
}

fn records_none(tracker: &Tracker, mut session: Session) {
    for arguments in attempts() {
        let response =
            session.request("tools/call", json!({"name": "log_in", "arguments": arguments}));
        assert!(response.to_string().contains(CONFIGURED), "the client gets the reply as it is");
    }
    assert_kept_out(tracker, || session.close().exits(0).says(&["rejected [redacted]"]));
}

#[test]
fn a_recording_over_stdio_keeps_no_credential() {
    let tracker = Tracker::new();
    records_none(
        &tracker,
        Session::greeted(tracker.recorder(&[]).env("TRACKER_TOKEN", CONFIGURED)),
    );
}

#[test]
fn a_recording_over_http_keeps_no_credential() {
    let tracker = Tracker::new();
    let (_server, url) = tracker.listen();
    let url = format!("{url}/sse?api_key=f-{SENTINEL}");
    let recorder = asof(["record", "--url", &url, "--store", &tracker.store()]);
    let recorder = recorder.args(["--header", "Authorization: Bearer ${SESAME}"]);
    records_none(&tracker, Session::greeted(recorder.env("SESAME", CONFIGURED)));
}

#[test]
fn a_gated_run_keeps_no_credential_and_shows_its_agent_none() {
    for over_http in [false, true] {
        let tracker = Tracker::new();
        let upstream = over_http.then(|| tracker.listen());
        let world = match &upstream {
            Some((_, url)) => world_with(&format!(
                "url: {url}/sse\n    headers: {{Authorization: 'Bearer ${{SESAME}}'}}"
            )),
            None => tracker.world("    env: {TRACKER_TOKEN: '${SESAME}'}"),
        };
        let flags = ["--listen", "127.0.0.1:0", "--store", &tracker.store()];
        let server = world.asof("serve").args(flags).env("SESAME", CONFIGURED).listen();
        let run = server.explore("ada", NOON);
        let replies = attempts().into_iter().map(|arguments| run.call("log_in", arguments).body);
        let replies = replies.collect::<String>();
        assert!(replies.contains(r#""seen":"[redacted]""#));
        assert_clean(&replies);
        assert!(json!(run.trace()).to_string().contains("rejected [redacted]"));
        assert_kept_out(&tracker, || server.stop().exits(0));
    }
}

#[test]
fn fields_named_by_pointer_leave_the_store_but_not_the_reply_and_still_replay() {
    let tracker = Tracker::new();
    let mut flags = ["/issues/*/title", "/owner/email", "/people/*"]
        .map(|pointer| ["--redact", pointer])
        .concat();
    flags.extend(["--actor", "ada"]);
    let owner = |email| json!({"owner": {"email": email, "team": "hull"}});
    // More values than are remembered, beside a credential that the reply repeats.
    let people: Vec<_> = (0..100).map(|n| format!("person-number-{n}")).collect();
    let crowd = json!({"token": format!("g-{SENTINEL}"), "people": people});
    let calls =
        [("find_as_text", json!({})), ("list_pay", owner("ada@example.com")), ("list_pay", crowd)];
    let results = json!(tracker.record(&flags, &calls)).to_string();
    let stored = raw(&tracker.store());
    for text in ["Layoffs", "ada@example.com", "person-number-0", SENTINEL] {
        assert!(results.contains(text) && !stored.contains(text), "{text}");
    }
    assert_eq!(entries(&tracker.store(), "call")[1]["arguments"], owner("[redacted]"));
    let mut replay = Session::greeted(asof(["replay", &tracker.store()]));
    assert_eq!(replay.call("list_pay", owner("bo@example.com"))["isError"], true);
    let replayed = replay.call("list_pay", owner("ada@example.com"));
    assert_eq!(replayed["structuredContent"]["owner"]["team"].text(), "hull");
}

#[test]
fn a_configured_secret_leaves_even_ids_queries_and_answers() {
    let tracker = Tracker::new();
    let world = tracker.world("    env: {TRACKER_TOKEN: '${SESAME}'}");
    let flags = ["--listen", "127.0.0.1:0", "--store", &tracker.store()];
    let server = world.asof("serve").args(flags).env("SESAME", CONFIGURED).listen();
    let run = server.start("leak");
    run.call(CONFIGURED, json!({}));
    run.fetch(CONFIGURED);
    run.search(json!({"query": CONFIGURED}));
    run.call("close_issue", json!({"key": CONFIGURED}));
    assert_eq!(run.answer(json!({"part": CONFIGURED}))["label"], "fail");
    server.stop().exits(0);
    assert_clean(&raw(&tracker.store()));
}
