//! `--split`: a task's side depends on what it is about, and on nothing else.

use std::collections::{BTreeMap, BTreeSet};

use asof_tests::{Expect, Value, World, json};

use crate::fixtures::{demo::DemoWorld, gated};

fn listed(world: &World, flags: &[&str]) -> Vec<Value> {
    world.asof("tasks").args(flags).json()["tasks"].items().to_vec()
}

fn ids(tasks: &[Value]) -> BTreeSet<&str> {
    tasks.iter().map(|task| task["task_id"].text()).collect()
}

#[test]
fn no_event_is_asked_about_on_both_sides_under_any_seed_level_or_track() {
    let (world, demo) = (World::built_in(), DemoWorld::get());
    let mut sides: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (seed, level) in [("0", "standard"), ("1", "standard"), ("2", "hard")] {
        for split in ["train", "test"] {
            for task in listed(&world, &["--seed", seed, "--level", level, "--split", split]) {
                let mut parts = ["event", "a", "trigger"].into_iter();
                if let Some(part) = parts.find(|part| task["question"][part].is_object()) {
                    sides.entry(demo.event(&task, part)["id"].text()).or_default().insert(split);
                }
            }
        }
    }
    assert!(sides.values().all(|sides| sides.len() == 1), "{sides:?}");
    assert_eq!(sides.values().collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn authored_tasks_are_split_four_to_one_by_their_ids_in_every_command() {
    let task = |n| json!({"id": format!("t-{n}"), "actor": "auditor", "as_of": "2026-03-09", "prompt": "Say yes.", "answer": {"yes": true}});
    let world = gated::world().tasks(&Value::from_iter((0..200).map(task)).to_string());
    let of = |split| listed(&world, &["--track", "authored", "--split", split]);
    let (train, test) = (of("train"), of("test"));
    assert!(train.len() + test.len() == 200 && ids(&train).is_disjoint(&ids(&test)));
    assert!((28..=52).contains(&test.len()), "{}", test.len());

    let mut served = world.serve(&["--split", "test", "--seed", "9"]).tasks();
    served.retain(|task| task["track"] == "authored");
    assert_eq!(ids(&served), ids(&test));
    let held_out = ["--task", test[0]["task_id"].text(), "--split", "train"];
    world.asof("run").args(held_out).args(["--solutions"]).output().exits(2).says(&["other split"]);
}
