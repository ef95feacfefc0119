//! Generated tasks: their keys are true to the log, and nothing gives a label away.

use std::collections::{BTreeMap, BTreeSet};

use asof_tests::{Expect, Value, World, json};
use chrono::TimeDelta;

use crate::fixtures::{
    demo::{DemoWorld, TRACKS, as_of, is_yes, time, values},
    gated,
};

const PARTS: [&str; 4] = ["event", "a", "b", "trigger"];

/// The parts of a question that describe an event.
fn parts(task: &Value) -> impl Iterator<Item = &'static str> {
    PARTS.into_iter().filter(|part| task["question"][part].is_object())
}

fn joins(rule: &Value, cause: &Value, effect: &Value) -> bool {
    rule["join"].items().iter().all(|join| {
        let ours = values(cause, join["cause"].text());
        values(effect, join["effect"].text()).iter().any(|value| ours.contains(value))
    })
}

fn gap(rule: &Value) -> TimeDelta {
    TimeDelta::seconds((rule["max_gap_days"].number() * 86_400.0) as i64)
}

/// The first later event of the type that joins the cause in time.
fn sequel<'a>(demo: &'a DemoWorld, rule: &Value, cause: &Value, kind: &Value) -> Option<&'a Value> {
    let follows = |effect: &&Value| {
        let after = time(effect) - time(cause);
        after > TimeDelta::zero() && after <= gap(rule) && joins(rule, cause, effect)
    };
    demo.events.iter().filter(|e| e["type"] == *kind).filter(follows).min_by_key(|e| time(e))
}

#[test]
fn the_same_seed_gives_the_same_tasks_on_every_start_and_in_every_place() {
    let listed = |seed| World::built_in().asof("tasks").args(["--keys", "--seed", seed]).json();
    let first = listed("5");
    assert!(listed("5") == first, "two starts drew different tasks");
    assert_ne!(listed("6")["tasks"].each("task_id"), first["tasks"].each("task_id"));

    let world = World::built_in();
    let server = world.serve(&["--seed", "5"]);
    let mut briefs = first["tasks"].items().to_vec();
    briefs.iter_mut().for_each(|task| drop(task.as_object_mut().unwrap().remove("key")));
    assert!(server.tasks() == briefs, "`serve` and `tasks` differ");
    assert_eq!(server.start(briefs[0]["task_id"].text()).brief(), briefs[0]);
}

#[test]
fn a_perspective_key_is_what_the_gate_does_for_that_actor_then() {
    let demo = DemoWorld::get();
    let world = World::built_in();
    let server = world.serve(&[]);
    let mut reasons = BTreeSet::new();
    for task in demo.track("perspective") {
        let event = demo.event(task, "event");
        let run = server.explore(task["actor"].text(), task["as_of"].text());
        let reply = run.fetch(demo.home(event)["id"].text());
        let denial = run.calls()[0]["denial"].clone();
        assert_eq!(is_yes(task), denial.is_null(), "{}", task["prompt"]);
        if is_yes(task) {
            assert!(reply.ok()["events"].each("id").contains(&event["id"].text()));
        }
        assert!((as_of(task) - time(event)).abs() <= TimeDelta::hours(12), "{}", task["prompt"]);
        reasons.extend(denial.as_str().map(String::from));
    }
    assert_eq!(Vec::from_iter(reasons), ["actor", "horizon", "subsystem"]);
}

#[test]
fn a_counterfactual_key_follows_from_the_log_and_the_rules_in_the_brief() {
    let demo = DemoWorld::get();
    for task in demo.track("counterfactual") {
        let (a, b) = (demo.event(task, "a"), demo.event(task, "b"));
        let is_theirs = |rule: &&Value| {
            rule["cause_event_type"] == a["type"] && rule["effect_event_type"] == b["type"]
        };
        let rule = task["causal_rules"].items().iter().find(is_theirs).unwrap();
        let leads_to_b = |cause: &&Value| {
            cause["type"] == a["type"] && sequel(demo, rule, cause, &b["type"]) == Some(b)
        };
        let causes: Vec<_> = demo.events.iter().filter(leads_to_b).collect();
        let key = &task["key"]["answer"];
        assert_eq!((&key["cause_event_id"], &key["effect_event_id"]), (&a["id"], &b["id"]));
        assert!(time(a) < time(b) && time(b) <= as_of(task), "{}", task["prompt"]);
        if is_yes(task) {
            assert_eq!((causes, &key["causal_mechanism"]), (vec![a], &rule["name"]));
        } else {
            assert!(!joins(rule, a, b) && key["causal_mechanism"] == "none", "{}", task["prompt"]);
        }
    }
}

#[test]
fn a_silence_key_follows_from_the_log_and_is_asked_at_the_end_of_the_window() {
    let demo = DemoWorld::get();
    for task in demo.track("silence") {
        let (rule, trigger) = (&task["question"], demo.event(task, "trigger"));
        let response = sequel(demo, rule, trigger, &rule["response_type"]);
        assert_eq!(is_yes(task), response.is_some(), "{}", task["prompt"]);
        assert_eq!(as_of(task), time(trigger) + gap(rule));

        let responses = demo.events.iter().filter(|e| e["type"] == rule["response_type"]);
        for other in responses {
            assert!(task["look_in"].items().contains(&demo.home(other)["subsystem"]));
            let came_before = time(other) <= time(trigger) && joins(rule, trigger, other);
            assert!(is_yes(task) || !came_before, "{}", task["prompt"]);
        }
        assert!(task["look_in"].items().iter().all(|one| task["subsystems"].items().contains(one)));
    }
}

#[test]
fn an_event_is_singled_out_by_as_few_facts_as_it_takes_and_dated_only_for_silence() {
    for demo in DemoWorld::draws() {
        for (task, part) in demo.tasks.iter().flat_map(|t| parts(t).map(move |part| (t, part))) {
            demo.event(task, part);
            let told = &task["question"][part];
            assert_eq!(told["date"].is_string(), task["track"] == "silence");
            for (name, fact) in told["facts"].as_object().unwrap() {
                assert!(task["prompt"].text().contains(fact.text()), "{}", task["prompt"]);
                let mut shorter = told.clone();
                shorter["facts"].as_object_mut().unwrap().remove(name);
                assert!(demo.fitting(&shorter).len() > 1, "{}", task["prompt"]);
            }
        }
    }
}

#[test]
fn no_brief_holds_an_id_or_a_join_value() {
    for demo in DemoWorld::draws() {
        let ids = demo.events.iter().chain(&demo.artifacts).map(|record| record["id"].text());
        let joined = demo.events.iter().flat_map(|event| {
            [values(event, "facts.customer"), values(event, "facts.account")].concat()
        });
        let taboo: BTreeSet<_> = ids.chain(joined).collect();
        for task in &demo.tasks {
            let mut brief = task.clone();
            brief["key"] = Value::Null;
            let brief = brief.to_string();
            let found = taboo.iter().find(|word| brief.contains(*word));
            assert_eq!(found, None, "{}", task["prompt"]);
        }
    }
}

#[test]
fn each_track_and_each_rule_is_balanced_and_nobody_dominates() {
    for (demo, track) in DemoWorld::draws().flat_map(|demo| TRACKS.map(|track| (demo, track))) {
        let tasks = demo.track(track);
        let (mut leans, mut counts) = (BTreeMap::new(), BTreeMap::new());
        for task in &tasks {
            let subject = task["question"][parts(task).next().unwrap()]["type"].text();
            for group in [track, subject] {
                *leans.entry(group).or_insert(0_i32) += if is_yes(task) { 1 } else { -1 };
            }
            for name in [subject, task["actor"].text()] {
                *counts.entry(name).or_insert(0) += 1;
            }
        }
        assert!(leans.values().all(|lean| lean.abs() <= 1), "{leans:?}");
        assert!(counts.values().all(|count| 2 * count <= tasks.len() + 1), "{track}: {counts:?}");
    }
}

#[test]
fn perspective_tasks_come_in_pairs_and_few_follow_from_the_role_alone() {
    for demo in DemoWorld::draws() {
        let (mut labels, mut by_role) = (BTreeMap::<_, Vec<_>>::new(), 0);
        let tasks = demo.track("perspective");
        for task in &tasks {
            let event = demo.event(task, "event");
            labels.entry(event["id"].text()).or_default().push(is_yes(task));
            let home = &demo.home(event)["subsystem"];
            by_role += usize::from(!task["subsystems"].items().contains(home));
        }
        assert!(labels.values().all(|pair| pair.len() == 2 && pair[0] != pair[1]), "{labels:?}");
        assert!(4 * by_role <= tasks.len(), "{by_role} of {}", tasks.len());
    }
}

#[test]
fn neither_wording_nor_id_nor_order_nor_terms_give_a_label_away() {
    let demo = DemoWorld::get();
    for track in TRACKS {
        let tasks = demo.track(track);
        let terms = |task: &Value| {
            let fields: Vec<_> = task.as_object().unwrap().keys().collect();
            let id = task["task_id"].text();
            let stem = id.trim_end_matches(|c: char| c.is_ascii_hexdigit());
            json!([
                fields,
                stem,
                id.len(),
                task["instructions"],
                task["answer_schema"],
                task["max_calls"]
            ])
        };
        assert!(tasks.iter().all(|task| terms(task) == terms(tasks[0])), "{track}");

        // An id is a digest, so an order by id says nothing.
        assert!(tasks.is_sorted_by_key(|task| task["task_id"].text()));

        let mut labels_of = BTreeMap::<_, Vec<_>>::new();
        for task in &tasks {
            let words = task["prompt"].text().split(|c: char| !c.is_alphabetic() && c != '_');
            for word in words.collect::<BTreeSet<_>>() {
                labels_of.entry(word).or_default().push(is_yes(task));
            }
        }
        for (word, labels) in labels_of.iter().filter(|(_, labels)| labels.len() > 5) {
            assert!(labels.contains(&true) && labels.contains(&false), "{track}: `{word}`");
        }
    }
}

#[test]
fn check_counts_links_responses_and_absences_as_they_are_defined() {
    let rules = "
causal_links:
  - {name: wear, cause_event_type: raised, effect_event_type: fixed, max_gap_days: 2,
     outcome_changed: true, join: [{cause: facts.part, effect: facts.part}]}
silence_pairs:
  - {trigger_event_type: raised, response_event_type: fixed, max_gap_days: 2,
     join: [{cause: facts.part, effect: facts.part}], search_space: [{subsystem: wiki}]}
";
    let log = [
        ("raised", "01T09:00:00", json!("last moment")),
        ("fixed", "03T09:00:00", json!("last moment")),
        ("raised", "01T09:00:00", json!(["oar", "keel"])),
        ("fixed", "02T09:00:00", json!(["keel", "mast"])),
        ("fixed", "02T10:00:00", json!("oar")),
        ("raised", "01T09:00:00", json!("too late")),
        ("fixed", "03T09:00:01", json!("too late")),
        ("raised", "01T09:00:00", json!("same instant")),
        ("fixed", "01T09:00:00", json!("same instant")),
        ("raised", "01T09:00:00", json!("never")),
        ("raised", "01T09:00:00", Value::Null),
    ];
    let events = log.iter().enumerate().map(|(n, (kind, at, part))| {
        let at = format!("2026-03-{at}Z");
        json!({"id": format!("e-{n}"), "type": kind, "timestamp": at, "home": "W-1", "facts": {"part": part}})
    });
    let config = format!("{}{rules}", gated::CONFIG);
    let world = gated::world().file("config.yaml", config).events(events.collect::<Value>());
    let report = world.asof("check").json();
    let counts = json!({
        "artifacts": 8, "events": 11, "actors": 2,
        "links": 2, "responses": 2, "absences": 3, "undecidable": 1,
    });
    assert_eq!(report["counts"], counts);
    assert!(report["warnings"].to_string().contains("e-10"), "{report}");
    assert!(report["dropped"]["ambiguous"].number() > 0.0, "{report}");
}
