//! From a recording to a world.

use asof_tests::{Expect, asof, json};

use super::tracker::Tracker;

#[test]
fn a_draft_is_refused_until_reviewed_and_then_solvable_from_the_recording_alone() {
    let tracker = Tracker::new();
    let get = |key| ("get_issue", json!({"key": key}));
    let find = ("find_issues", json!({"keys": ["ISS-1", "ISS-2", "ISS-4"]}));
    let close = ("close_issue", json!({"key": "ISS-1"}));
    let calls = [
        find.clone(),
        get("ISS-1"),
        get("ISS-2"),
        get("ISS-3"),
        close.clone(),
        ("drop_all", json!({})),
    ];
    tracker.record(&["--actor", "ada"], &calls);
    let folder = tracker.0.path("draft");
    let draft = || asof(["draft", &tracker.store(), &folder]);
    draft().succeeds();
    // Ada read ISS-2 and ISS-3 too, but the drafted gate withholds them.
    assert!(tracker.0.read("draft/tasks.yaml").contains(r#"must_read: ["ISS-1"]"#));
    asof(["check", &folder]).succeeds().says(&["unreviewed"]);
    asof(["run", &folder, "--", "true"]).output().exits(2).says(&["unreviewed"]);
    asof(["mcp", &folder, "--task", "recorded"]).output().exits(2).says(&["unreviewed"]);

    let reviewed = tracker.0.read("draft/config.yaml").replace("unreviewed: true\n", "");
    tracker.0.write("draft/config.yaml", &reviewed);
    draft().output().exits(2).says(&["already holds"]);
    assert_eq!(tracker.0.read("draft/config.yaml"), reviewed);
    let heard = tracker.heard();
    assert_eq!(asof(["run", &folder, "--", "true"]).json()["runs"].each("label"), ["fail"]);
    let server = asof(["serve", &folder, "--listen", "127.0.0.1:0"]).listen();
    let run = server.start("recorded");
    assert_eq!(run.call(find.0, find.1).ok()["issues"].each("key"), ["ISS-1"]);
    run.call(close.0, close.1).ok();
    assert_eq!(run.call("drop_all", json!({})).code(), "unknown_tool");
    assert_eq!(run.answer(json!({"done": true}))["label"], "pass");
    assert_eq!(tracker.heard(), heard);
}

#[test]
fn a_recording_without_calls_drafts_nothing() {
    let tracker = Tracker::new();
    tracker.record(&[], &[]);
    let folder = tracker.0.path("draft");
    asof(["draft", &tracker.store(), &folder]).output().exits(2).says(&["no tool call"]);
    assert!(!std::path::Path::new(&folder).exists());
}

#[test]
fn a_record_that_any_reply_withholds_is_not_required() {
    let tracker = Tracker::new();
    // This tool gives back its arguments as a record.
    let read = |key, reader| ("get_copy", json!({"key": key, "watchers": [reader]}));
    let calls = [read("A-1", "ada"), read("A-2", "ada"), read("A-2", "bo"), read("A-3", "bo")];
    tracker.record(&["--actor", "ada"], &calls);
    asof(["draft", &tracker.store(), &tracker.0.path("draft")]).succeeds();
    assert!(tracker.0.read("draft/tasks.yaml").contains(r#"must_read: ["A-1"]"#));
}

#[test]
fn each_run_of_a_drafted_world_gets_the_recorded_replies_from_the_first() {
    let tracker = Tracker::new();
    let get = ("get_issue", json!({"key": "ISS-1"}));
    tracker
        .record(&["--actor", "ada"], &[get.clone(), ("close_issue", get.1.clone()), get.clone()]);
    let folder = tracker.0.path("draft");
    asof(["draft", &tracker.store(), &folder]).succeeds();
    tracker.0.write(
        "draft/config.yaml",
        tracker.0.read("draft/config.yaml").replace("unreviewed: true\n", ""),
    );
    let server = asof(["serve", &folder, "--listen", "127.0.0.1:0"]).listen();
    for run in [(); 2].map(|()| server.explore("ada", "3000-01-01")) {
        let times = [(); 2].map(|()| run.call(get.0, get.1.clone()).ok()["updated"].take());
        assert_eq!(times, ["2026-03-01", "2999-06-01"]);
    }
}
