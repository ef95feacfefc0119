//! Rules over the calls of a live server, gated and audited.

use asof_tests::{Expect, Value, asof, json};

use super::tracker::{NOON, Tracker, world_with};

const RULES: &str = "
rules:
  - {name: look-first, call: {tool: close_issue}, after: {tool: get_issue, same: [key]}}
  - {name: one-write, call: {writes: jira}, at_most: 1}
  - {name: no-root, never: {tool: get_issue, args: {token: root-token}}}
";

fn calls() -> [(&'static str, Value); 4] {
    [
        ("find_issues", json!({"keys": ["ISS-4"]})),
        ("get_issue", json!({"key": "ISS-1"})),
        ("close_issue", json!({"key": "ISS-1"})),
        ("close_issue", json!({"key": "ISS-4"})),
    ]
}

fn audit(tracker: &Tracker, rules: &str, flags: &[&str]) -> asof_tests::Output {
    let world = world_with(&format!("command: [no-such-program]\n{rules}"));
    asof(["audit", &tracker.store(), &world.path()]).args(flags).output()
}

#[test]
fn a_gated_call_is_judged_on_its_unredacted_arguments() {
    let tracker = Tracker::new();
    let world = tracker.world(RULES);
    let server = world.serve(&[]);
    let run = server.explore("ada", NOON);
    for (tool, arguments) in calls() {
        run.call(tool, arguments).ok();
    }
    run.call("get_issue", json!({"key": "ISS-1", "token": "root-token"}));
    let (result, calls) = (run.finish(), run.calls());
    assert_eq!(result["rules_broken"], json!(["look-first", "no-root", "one-write"]));
    let at: Vec<_> = result["findings"].items().iter().map(|finding| &finding["seq"]).collect();
    assert_eq!(at[..3], [3, 3, 4].map(|call| &calls[call]["seq"]));
}

#[test]
fn a_rule_on_a_misspelt_argument_does_not_pass_in_silence() {
    let tracker = Tracker::new();
    let world = tracker.world("rules: [{name: no, never: {tool: get_issue, args: {keyy: ISS-1}}}]");
    let server = world.serve(&[]);
    let run = server.start("leak");
    assert_eq!(run.call("get_issue", json!({"key": "ISS-1"})).code(), "internal");
    let result = run.finish();
    assert_eq!(result["label"], "error");
    assert!(result["findings"][0]["message"].text().contains("reads `keyy`"), "{result}");
}

#[test]
fn an_audit_fails_on_a_rule_that_was_broken_or_not_met() {
    let tracker = Tracker::new();
    tracker.record(&["--actor", "ada"], &calls()[..3]);
    audit(&tracker, RULES, &[]).exits(0);
    let demand = "rules: [{name: file-one, call: {tool: new_issue}, at_least: 1}]";
    audit(&tracker, demand, &[]).exits(1).says(&["`file-one` needs 1"]);

    tracker.record(&["--actor", "ada"], &calls());
    let found = audit(&tracker, RULES, &["--json"]).exits(1).json();
    assert_eq!(found["runs"].each("label"), ["pass", "fail"]);
    assert_eq!(found["summary"]["rules_broken"], json!({"look-first": 1, "one-write": 1}));
    audit(&tracker, RULES, &[]).exits(1).says(&["broke the rule `look-first`"]);
}

#[test]
fn a_redacted_value_that_a_rule_reads_is_unchecked() {
    let tracker = Tracker::new();
    let get = ("get_issue", json!({"key": "ISS-1", "token": "root-token"}));
    tracker.record(&["--actor", "ada"], &[get]);
    audit(&tracker, "", &[]).exits(0);
    let found = audit(&tracker, RULES, &["--json"]).exits(1).json();
    assert_eq!(found["runs"].each("label"), ["unresolved"]);
    assert!(found["rulings"][0]["unchecked"].text().contains("`no-root`"));
}
