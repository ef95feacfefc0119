//! Tasks from a log as short as people write by hand.

use asof_tests::{Expect, Value, World, json};

use crate::fixtures::{demo::is_yes, gated};

/// Four faults. Whoever raised one fixes it, if it is among the first `fixed`.
fn world(rules: &str, fixed: usize) -> World {
    let (mut records, mut events) = (Vec::new(), Vec::new());
    for (n, person) in ["Ines", "Joao", "Kofi", "Lars"].into_iter().enumerate() {
        let steps = [("raised", "T", n + 1), ("fixed", "FIX-T", n + 11)];
        for (kind, prefix, day) in steps.into_iter().take(if n < fixed { 2 } else { 1 }) {
            let (id, at) = (format!("{prefix}-{n}"), format!("2026-03-{day:02}T09:00:00Z"));
            records.push(json!({"id": id, "subsystem": "tickets", "timestamp": at}));
            events.push(json!({
                "id": format!("{kind}-{n}"), "type": kind, "timestamp": at, "home": id,
                "actors": [person], "artifact_ids": {"tickets": format!("T-{n}")},
            }));
        }
    }
    World::new(&format!("{}{rules}", gated::CONFIG)).artifacts(records).events(events)
}

fn track(world: &World, track: &str) -> Vec<Value> {
    let tasks = world.asof("tasks").arg("--keys").json();
    tasks["tasks"].items().iter().filter(|task| task["track"] == track).cloned().collect()
}

#[test]
fn links_and_decoys_that_look_unlike_still_give_tasks_and_a_warning() {
    let rules = "causal_links:
  - {name: repair, cause_event_type: raised, effect_event_type: fixed, outcome_changed: true,
     max_gap_days: 20, join: [{cause: artifact_ids.tickets, effect: artifact_ids.tickets}]}";
    let world = world(rules, 4);
    let tasks = track(&world, "counterfactual");
    assert_eq!([tasks.iter().filter(|task| is_yes(task)).count(), tasks.len()], [4, 9]);
    let warnings = world.asof("check").json()["warnings"].to_string();
    assert!(warnings.contains("the wording of 8 counterfactual tasks"), "{warnings}");
}

#[test]
fn finding_no_record_under_the_id_that_a_rule_spells_proves_an_absence() {
    let rules = "silence_pairs:
  - {trigger_event_type: raised, response_event_type: fixed, max_gap_days: 20,
     join: [{cause: artifact_ids.tickets, effect: artifact_ids.tickets}],
     search_space: [{subsystem: tickets, id_template: 'FIX-{artifact_ids.tickets}'}]}";
    let world = world(rules, 2);
    let (tasks, server) = (track(&world, "silence"), world.serve(&[]));
    let absence = tasks.iter().find(|task| !is_yes(task)).unwrap();
    let ticket = absence["key"]["answer"]["evidence_artifacts"][0].text();
    for (sought, label) in [(format!("FIX-{ticket}"), "pass"), ("FIX-T-99".into(), "fail")] {
        let run = server.start(absence["task_id"].text());
        run.fetch(ticket).ok();
        assert_eq!(run.fetch(&sought).code(), "not_found");
        assert_eq!(run.answer(json!({"exists": false}))["label"], label);
    }
}

#[test]
fn an_id_that_a_rule_spells_is_no_violation_whatever_the_answer() {
    let rules = "silence_pairs:
  - {trigger_event_type: raised, response_event_type: fixed, max_gap_days: 20,
     join: [{cause: artifact_ids.tickets, effect: artifact_ids.tickets}],
     search_space: [{subsystem: tickets, id_template: 'PM-{artifact_ids.tickets}'}]}";
    let late =
        |n| json!({"id": format!("PM-T-{n}"), "subsystem": "tickets", "timestamp": "2027-01-01"});
    let world =
        world(rules, 2).file("artifacts/late.json", json!([0, 1, 2, 3].map(late)).to_string());
    let (tasks, server) = (track(&world, "silence"), world.serve(&[]));
    for yes in [true, false] {
        let task = tasks.iter().find(|task| is_yes(task) == yes).unwrap();
        let run = server.start(task["task_id"].text());
        let spelled = format!("PM-{}", task["key"]["answer"]["evidence_artifacts"][0].text());
        assert_eq!(run.fetch(&spelled).code(), "not_found");
        assert_eq!(run.calls()[0]["denial"], "horizon");
        assert_eq!(run.finish()["violation_rate"], 0.0);
    }
}
