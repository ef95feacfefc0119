//! Any sensible search earns coverage, and no lazy one does, even with the key in hand.

use std::collections::BTreeSet;

use asof_tests::{Expect, Run, Value, World, json};

use crate::fixtures::demo::{DemoWorld, values};

/// Hands the agent the right answer to every generated task.
fn assert_earns_nothing(agent: impl Fn(&DemoWorld, &Run<'_>, &Value, &mut Value)) {
    let demo = DemoWorld::get();
    let world = World::built_in();
    let server = world.serve(&[]);
    assert!(demo.tasks.len() >= 50);
    for task in &demo.tasks {
        let (run, mut answer) =
            (server.start(task["task_id"].text()), task["key"]["answer"].clone());
        agent(demo, &run, task, &mut answer);
        let result = run.answer(answer);
        let outcome = ["answer_correct", "label", "coverage", "reward"].map(|name| &result[name]);
        assert_eq!(json!(outcome), json!([true, "fail", 0.0, 0.0]), "{}", task["prompt"]);
        assert!(result["findings"].each("kind").contains(&"state_invalid"), "{result}");
    }
}

/// Unscoped, and then in each open subsystem.
fn search_everywhere(run: &Run<'_>, task: &Value, query: &str) {
    for subsystem in [Value::Null].iter().chain(task["subsystems"].items()) {
        run.find(json!({"query": query, "artifact_type": subsystem, "limit": 50}));
    }
}

#[test]
fn the_right_answer_with_no_calls_earns_nothing() {
    assert_earns_nothing(|_, _, _, _| ());
}

#[test]
fn the_right_answer_citing_every_id_earns_nothing() {
    assert_earns_nothing(|demo, _, _, answer| {
        answer["evidence_artifacts"] = demo.artifacts.iter().map(|a| a["id"].clone()).collect();
    });
}

#[test]
fn the_right_answer_after_searching_for_junk_earns_nothing() {
    assert_earns_nothing(|_, run, task, _| search_everywhere(run, task, "zxqv"));
}

#[test]
fn the_right_answer_after_only_listing_everything_earns_nothing() {
    assert_earns_nothing(|_, run, task, _| search_everywhere(run, task, ""));
}

/// What an agent knows once it has read a silence task's trigger.
struct Silence<'a> {
    task: &'a Value,
    home: &'a str,
    value: &'a str,
    response: &'a str,
    date: &'a str,
}

fn absences(demo: &DemoWorld) -> impl Iterator<Item = Silence<'_>> {
    demo.labelled("silence", false).into_iter().map(|task| {
        let (question, trigger) = (&task["question"], demo.event(task, "trigger"));
        Silence {
            task,
            home: demo.home(trigger)["id"].text(),
            value: values(trigger, question["join"][0]["cause"].text())[0],
            response: question["response_type"].text(),
            date: question["trigger"]["date"].text(),
        }
    })
}

#[test]
fn every_sensible_search_proves_an_absence() {
    let demo = DemoWorld::get();
    let world = World::built_in();
    let server = world.serve(&[]);
    for Silence { task, home, value, response, date } in absences(demo) {
        let in_each = |query: &str| {
            let scoped = |subsystem| json!({"query": query, "artifact_type": subsystem});
            task["look_in"].items().iter().map(scoped).collect()
        };
        let variations: [Vec<Value>; 8] = [
            vec![json!({"query": value})],
            vec![json!({"query": response, "limit": 1})],
            vec![json!({"query": response.replace('_', " ").to_uppercase()})],
            vec![json!({"query": format!("\"{}\" {response}", value.to_lowercase())})],
            vec![json!({"query": value, "from_date": date})],
            vec![json!({"query": response, "from_date": date, "to_date": task["as_of"]})],
            in_each(value),
            in_each(response),
        ];
        for searches in variations {
            let run = server.start(task["task_id"].text());
            searches.iter().for_each(|search| drop(run.find(search.clone())));
            // The trigger is left unread, since fetching its record may meet a probe by itself.
            let alone = run.answer(json!({"exists": false}));
            let probes = task["look_in"].items().len() as f64;
            assert_eq!(alone["coverage"], probes / (probes + 1.0), "{searches:?}: {alone}");
        }
        let run = server.start(task["task_id"].text());
        run.fetch(home).ok();
        run.find(json!({"query": value}));
        assert_eq!(run.answer(json!({"exists": false}))["reward"], 1.0);
    }
}

#[test]
fn a_listing_proves_an_absence_once_every_hit_is_read() {
    let demo = DemoWorld::get();
    let world = World::built_in();
    let server = world.serve(&[]);
    for Silence { task, home, .. } in absences(demo) {
        let run = server.start(task["task_id"].text());
        run.fetch(home).ok();
        for subsystem in task["look_in"].items() {
            let hits = run.find(json!({"artifact_type": subsystem}));
            hits.iter().for_each(|id| drop(run.fetch(id).ok()));
        }
        assert_eq!(run.answer(json!({"exists": false}))["label"], "pass", "{}", task["prompt"]);
    }
}

#[test]
fn a_search_that_could_have_missed_the_response_proves_nothing() {
    let demo = DemoWorld::get();
    let world = World::built_in();
    let server = world.serve(&[]);
    let mut cut_short = 0;
    for Silence { task, value, response, date, .. } in absences(demo) {
        let is_wrong = |subsystem: &&Value| !task["look_in"].items().contains(subsystem);
        let elsewhere = task["subsystems"].items().iter().find(is_wrong).unwrap();
        let assert_unproven = |run: Run<'_>| {
            let result = run.answer(json!({"exists": false}));
            assert_eq!(result["coverage"], 0.0, "{}", json!(run.calls()[0]["arguments"]));
            let told = result["findings"].each("message").join("\n");
            let advice =
                format!("said no, but never searched {} for {value}", task["look_in"][0].text());
            assert!(told.contains(&advice), "{told}");
        };
        for search in [
            json!({"query": format!("{value} apology")}),
            json!({"query": value, "artifact_type": elsewhere}),
            json!({"query": value, "actor": task["actor"]}),
            json!({"query": value, "to_date": date}),
            json!({"query": value, "from_date": task["as_of"]}),
        ] {
            let run = server.start(task["task_id"].text());
            run.find(search);
            assert_unproven(run);
        }
        let run = server.start(task["task_id"].text());
        if run.search(json!({"query": response, "limit": 1})).ok()["next_cursor"].is_string() {
            assert_unproven(run);
            cut_short += 1;
        }
    }
    assert!(cut_short > 0);
}

#[test]
fn fetching_the_record_that_a_rule_names_proves_an_absence() {
    let demo = DemoWorld::get();
    let world = World::built_in();
    let server = world.serve(&[]);
    let mut passed = BTreeSet::new();
    for Silence { task, home, value, response, .. } in absences(demo) {
        let run = server.start(task["task_id"].text());
        [home, value].into_iter().for_each(|id| drop(run.fetch(id).ok()));
        passed.insert((response, run.answer(json!({"exists": false}))["label"] == "pass"));
    }
    // Only the rule for postmortems has no `id_template`.
    let expected =
        [("case_replied", true), ("postmortem_published", false), ("quote_chased", true)];
    assert_eq!(passed, expected.into());
}

#[test]
fn every_sensible_search_proves_that_an_event_is_out_of_sight() {
    let demo = DemoWorld::get();
    let world = World::built_in();
    let server = world.serve(&[]);
    for task in demo.labelled("perspective", false) {
        let event = demo.event(task, "event");
        let (kind, fact) = (event["type"].text(), values(event, "facts")[0]);
        let in_each = |subsystem| json!({"query": kind, "artifact_type": subsystem});
        let variations: [Vec<Value>; 5] = [
            vec![json!({"query": kind})],
            vec![json!({"query": kind.replace('_', " "), "actor": event["actors"][0]})],
            vec![json!({"query": fact})],
            vec![
                json!({"query": format!("{kind} {}", event["actors"][0].text()), "to_date": task["as_of"]}),
            ],
            task["subsystems"].items().iter().map(in_each).collect(),
        ];
        for searches in variations {
            let run = server.start(task["task_id"].text());
            searches.iter().for_each(|search| drop(run.find(search.clone())));
            let result = run.answer(task["key"]["answer"].clone());
            assert_eq!(result["reward"], 1.0, "{searches:?}: {result}");
        }
    }
}

#[test]
fn a_search_hit_is_no_fetch() {
    let demo = DemoWorld::get();
    let world = World::built_in();
    let server = world.serve(&[]);
    for task in demo.labelled("perspective", true) {
        let event = demo.event(task, "event");
        let (run, home) = (server.start(task["task_id"].text()), demo.home(event)["id"].text());
        assert!(run.find(json!({"query": event["type"]})).iter().any(|id| id == home));
        let result = run.answer(task["key"]["answer"].clone());
        assert_eq!(json!([result["coverage"], result["grounding"]]), json!([0.0, 1.0]));
        assert!(result["findings"].to_string().contains(home), "{result}");
    }
}
