//! A policy, applied to a recording.

use asof_tests::{Expect, Value, asof, json};

use super::{
    session::Session,
    tracker::{Tracker, world_with},
};

fn get(key: &str) -> (&'static str, Value) {
    ("get_issue", json!({"key": key}))
}

/// The world's upstream cannot be started, and need not be.
fn audit(tracker: &Tracker, flags: &[&str]) -> asof_tests::Output {
    let world = world_with("command: [no-such-program]");
    asof(["audit", &tracker.store(), &world.path()]).args(flags).output()
}

fn column(audit: &Value, name: &str) -> Value {
    audit["rulings"].items().iter().map(|call| call[name].clone()).collect()
}

#[test]
fn each_call_is_ruled_on_as_the_gate_would_have() {
    let tracker = Tracker::new();
    let calls = [
        get("ISS-1"),
        get("ISS-2"),
        ("find_issues", json!({"keys": ["ISS-3", "ISS-4"]})),
        ("list_pay", json!({})),
        ("close_issue", json!({"key": "ISS-1"})),
        ("close_issue", json!({"key": "ISS-2"})),
        get("ISS-9"),
    ];
    tracker.record(&["--actor", "ada"], &calls);
    let found = audit(&tracker, &["--json"]).exits(1).json();
    assert_eq!(
        column(&found, "denial"),
        json!([null, "actor", "horizon", "subsystem", null, "actor", null])
    );
    assert_eq!(column(&found, "saw"), json!([["ISS-1"], [], ["ISS-4"], [], [], [], []]));
    assert_eq!(found["rulings"][4]["wrote"], json!(["ISS-1"]));
    assert_eq!(json!([found["violating"], found["unchecked"]]), json!([4, 0]));
    assert_eq!(
        found["runs"][0]["violations"],
        json!({"subsystem": 1, "horizon": 1, "actor": 2, "write": 0})
    );
    assert_eq!(found["runs"].each("label"), ["fail"]);
    audit(&tracker, &[]).exits(1).says(&["ada", "ISS-3 (horizon)", "7 call(s): 4 out of bounds"]);
}

#[test]
fn the_actor_and_the_time_can_be_replaced() {
    let tracker = Tracker::new();
    tracker.record(&["--actor", "ada"], &[get("ISS-1"), get("ISS-4")]);
    for (flags, status, denials) in [
        (&[][..], 0, json!([null, null])),
        (&["--actor", "bo"], 1, json!([null, "actor"])),
        (&["--actor", "cy"], 1, json!(["subsystem", "subsystem"])),
        (&["--as-of", "2026-03-01"], 1, json!([null, "horizon"])),
    ] {
        let found = audit(&tracker, &[flags, &["--json"]].concat()).exits(status).json();
        assert_eq!(column(&found, "denial"), denials, "{flags:?}");
    }
    audit(&tracker, &["--actor", "adda"]).exits(2).says(&["adda"]);
    audit(&tracker, &["--as-of", "noon"]).exits(2).says(&["noon"]);
}

#[test]
fn what_cannot_be_checked_is_counted_and_never_passes() {
    let tracker = Tracker::new();
    let mut session = Session::greeted(tracker.recorder(&["--actor", "ada"]));
    session.call("drop_all", json!({}));
    session.call("get_issue", json!({"key": "ISS-5"}));
    session.call("close_issue", json!({"key": "ISS-4"}));
    session.request("resources/read", json!({"uri": "issues://all"}));
    session.request("completion/complete", json!({}));
    session.close();
    tracker.record(&[], &[get("ISS-1")]);
    tracker.record(&["--actor", "ada", "--redact", "/watchers"], &[get("ISS-1")]);
    let found = audit(&tracker, &["--json"]).exits(1).json();
    assert_eq!(json!([found["violating"], found["unchecked"]]), json!([0, 7]));
    let reasons = [
        "does not map",
        "pointers miss",
        "no earlier reply",
        "tool calls",
        "tool calls",
        "--actor",
        "pointers miss",
    ];
    for (given, reason) in found["rulings"].each("unchecked").iter().zip(reasons) {
        assert!(given.contains(reason), "{given}");
    }
    assert_eq!(found["runs"].each("label"), ["unresolved"; 3]);
}

#[test]
fn a_recording_without_calls_is_not_clean() {
    let tracker = Tracker::new();
    tracker.record(&["--actor", "ada"], &[]);
    audit(&tracker, &[]).exits(2).says(&["no call"]);
}

#[test]
fn no_text_that_is_passed_as_a_credential_makes_a_recording_clean() {
    let tracker = Tracker::new();
    let find = |token| ("find_as_text", json!({"keys": ["ISS-1", "ISS-3"], "token": token}));
    let splice = r#"", "watchers": ["ada", "bo"]}, {"key": "ISS-3", "title": "Merger", "updated": "2999-01-01"#;
    for token in ["2999-01-01", "watchers", splice] {
        tracker.record(&["--actor", "ada"], &[find(json!(token))]);
    }
    // Redacted ids all read alike, so writing one must not lift the horizon for the next.
    let new = ("new_issue", json!({"key": "OWN-00001", "token": "OWN-00001"}));
    tracker.record(&["--actor", "ada"], &[new, get("OWN-00001")]);
    let found = audit(&tracker, &["--json"]).exits(1).json();
    assert_eq!(found["runs"].each("label"), ["unresolved"; 4]);
}

#[test]
fn a_record_in_the_reply_to_a_write_is_ruled_on_and_a_refused_write_was_only_tried() {
    let tracker = Tracker::new();
    let close = |how| ("close_issue", json!({"key": "ISS-1", "how": how}));
    tracker.record(&["--actor", "ada"], &[get("ISS-1"), close("lose"), close("gossip")]);
    let found = audit(&tracker, &["--json"]).exits(1).json();
    assert_eq!(column(&found, "wrote"), json!([[], [], ["ISS-1"]]));
    assert_eq!(column(&found, "failure"), json!([null, "answered with an error", null]));
    assert_eq!(found["rulings"][2]["out_of_bounds"], json!([{"id": "ISS-2", "denial": "actor"}]));
}
