//! Operations that a committed write sets off.

use asof_tests::{Expect, json};

use crate::fixtures::writable::{AS_OF, WriteCalls, assert_has, tasks, writable_world};

const NOTICE: &str = r#"
reactions:
  - when: {subsystem: tickets, fields: {status: Done}}
    after: 10m
    create: {subsystem: mail, fields: {to: [sam], subject: "{actor} closed {id}: {title}"}}
"#;

#[test]
fn a_reaction_follows_the_commit_and_the_agent_is_not_told() {
    let world = writable_world(&format!("{NOTICE}delays: {{tickets: {{commit: 1m}}}}"));
    let server = world.serve(&["--isolation", "shared"]);
    let [run, sam] = ["maria", "sam"].map(|actor| server.explore(actor, AS_OF));
    let mail = || sam.find(json!({"artifact_type": "mail"}));
    run.begin("tickets_transition", json!({"artifact_id": "T-1", "status": "Done"}));

    assert_eq!(run.wait(659.0)["pending"], json!([]));
    assert_eq!(mail(), [""; 0]);
    let reaction = run.trace().into_iter().find(|entry| entry["root"].is_string()).unwrap();
    for tool in ["get_operation", "cancel_operation"] {
        assert_eq!(run.call(tool, json!({"operation_id": reaction["handle"]})).code(), "not_found");
    }

    run.wait(1.0);
    let notice = json!({"subject": "maria closed T-1: Checkout errors", "timestamp": "2026-03-03T00:11:00Z"});
    assert_has(&sam.record(&mail()[0]), notice);
    assert_eq!(run.fetch(&mail()[0]).code(), "not_found");
}

#[test]
fn only_a_committed_write_that_sets_a_watched_field_sets_off_a_reaction() {
    let delays = "delays: {tickets: {commit: 1m}, update_artifact: {faults: {fails: 1}}}";
    let world = writable_world(&format!("{NOTICE}{delays}"));
    let server = world.serve(&[]);
    let sam = server.explore("sam", AS_OF);
    let moved =
        |id, status| sam.begin("tickets_transition", json!({"artifact_id": id, "status": status}));
    moved("T-1", "Done");
    sam.begin("tickets_comment", json!({"artifact_id": "T-1", "text": "Already done"}));
    moved("T-3", "Open");
    sam.call("cancel_operation", json!({"operation_id": moved("T-2", "Done")})).ok();
    sam.begin("update_artifact", json!({"artifact_id": "T-2", "fields": {"status": "Done"}}));

    sam.wait(3600.0);
    let mail = sam.search(json!({"artifact_type": "mail"})).ok();
    assert_eq!(mail["results"].each("title"), ["sam closed T-1: Checkout errors"]);
}

#[test]
fn a_cycle_of_reactions_is_cut_and_the_result_says_so() {
    let echo =
        "  - {when: {subsystem: notes}, create: {subsystem: notes, fields: {title: Echo}}}\n";
    let task =
        tasks([json!({"id": "t", "expect": [{"artifact": "N-1", "fields": {"value": "new"}}]})]);
    // One rule makes a line, which is cut at its depth. Two make a tree, which is cut at its size.
    for (rules, echoes) in [(1, 16), (2, 100)] {
        let world = writable_world(&format!("reactions:\n{}", echo.repeat(rules))).tasks(&task);
        let server = world.serve(&[]);
        let run = server.start("t");
        run.set("N-1", "new");
        run.wait(86_400.0);
        assert_eq!(run.find(json!({"query": "echo", "limit": 50})).len(), echoes);

        let result = run.finish();
        assert_eq!(result["label"], "pass");
        assert_eq!(result["findings"].each("kind"), ["reaction_cycle"]);
    }
}
