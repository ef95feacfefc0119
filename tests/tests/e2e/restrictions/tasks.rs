//! Generated tasks in a world whose roles have `where` and `hide`.

use std::collections::BTreeSet;

use asof_tests::{Expect, Value, World, json};

const CONFIG: &str = r#"
actors:
  eva: {role: support, attributes: {region: eu}}
  uma: {role: support, attributes: {region: us}}
  ivo: {role: intern, attributes: {region: eu}}
roles:
  support: {subsystems: [cases], where: {cases: {region: "{actor.region}"}}, hide: {cases: [risk]}}
  intern: {subsystems: [cases], where: {cases: {region: "{actor.region}"}}, hide: {cases: [risk, account]}}
causal_links:
  - {name: answered, cause_event_type: opened, effect_event_type: closed, outcome_changed: true, max_gap_days: 1,
     join: [{cause: facts.account, effect: facts.account}]}
silence_pairs:
  - {trigger_event_type: opened, response_event_type: closed, max_gap_days: 1,
     join: [{cause: facts.account, effect: facts.account}]}
"#;

/// Each day a case is opened, and two in three are closed. `risk` would be the first fact to describe it by.
fn world(risk: &str) -> World {
    let (mut records, mut events) = (Vec::new(), Vec::new());
    for n in 1..=24 {
        for (kind, hour) in
            [("opened", 9), ("closed", 15)].into_iter().take(if n % 3 == 0 { 1 } else { 2 })
        {
            let (id, at) = (format!("K-{n}-{hour}"), format!("2026-03-{n:02}T{hour:02}:00:00Z"));
            records.push(json!({"id": id, "subsystem": "cases", "timestamp": at, "region": if n % 2 == 0 { "eu" } else { "us" }}));
            let facts = json!({"risk": format!("{risk}{n}x{hour}"), "account": format!("acct{n}"), "topic": format!("{kind}topic{n}")});
            events.push(json!({"id": format!("e-{n}-{hour}"), "type": kind, "timestamp": at, "actors": ["bot"], "artifact_ids": {"cases": id}, "facts": facts}));
        }
    }
    World::new(CONFIG).artifacts(records).events(events)
}

#[test]
fn a_question_holds_no_hidden_fact_and_goes_to_someone_who_can_answer_it() {
    let [ours, theirs] = ["high", "low"].map(world);
    let listed = ours.asof("tasks").arg("--keys").json();
    assert_eq!(listed, theirs.asof("tasks").arg("--keys").json());
    let tasks = listed["tasks"].items();
    for track in ["counterfactual", "silence"] {
        let asked: BTreeSet<_> = tasks
            .iter()
            .filter(|task| task["track"] == track)
            .map(|task| task["actor"].text())
            .collect();
        assert!(asked.contains("eva") && !asked.contains("ivo"), "{track}: {asked:?}");
    }
    let is_by_region = |task: &&Value| task["key"]["reason"] == "actor";
    assert!(tasks.iter().filter(is_by_region).count() >= 4);

    let summary = &ours.asof("run").args(["--agent", "careful"]).json()["summary"];
    assert_eq!(summary["pass"], tasks.len(), "{summary}");
}
