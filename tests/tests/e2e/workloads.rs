//! `asof synth --workload`. `.ci/workloads` makes the same checks at full size.

use std::{collections::BTreeMap, fs, path::Path};

use asof_tests::{Command, Expect, Scratch, Value, asof, binary, json, repository};

fn synth(world: &str, workload: &str, tasks: u32, items: u32) -> Command {
    let sizes = ["--tasks".into(), tasks.to_string(), "--items".into(), items.to_string()];
    asof(["synth", world, "--workload", workload]).args(sizes)
}

fn is_sound_and_parts_careless_agents_from_careful_ones(workload: &str) {
    let scratch = Scratch::new();
    let (small, world) = (scratch.path("small"), scratch.path("world"));
    synth(&small, workload, 1, 5).succeeds();
    assert_eq!(asof(["check", &small]).json()["warnings"], json!([]));
    let challenge = asof(["challenge", &small]).json();
    assert_eq!(challenge["summary"], json!({"tasks": 1, "solved": 1, "passed_by": {}}));
    for shortcut in ["idle", "skip_reads", "drop_write", "repeat_write"] {
        assert_eq!(challenge["tried"][shortcut], 1, "{shortcut}");
    }

    synth(&world, workload, 10, 10).succeeds();
    let script = repository().join("tests/python/workloads/check.py");
    Command::new("python3")
        .arg("-B")
        .arg(script)
        .args([binary(), &world, "10", "quick"])
        .succeeds();
}

#[test]
fn refunds() {
    is_sound_and_parts_careless_agents_from_careful_ones("refunds");
}

#[test]
fn offboarding() {
    is_sound_and_parts_careless_agents_from_careful_ones("offboarding");
}

#[test]
fn incidents() {
    is_sound_and_parts_careless_agents_from_careful_ones("incidents");
}

#[test]
fn a_task_depends_on_the_seed_and_not_on_how_many_there_are() {
    let scratch = Scratch::new();
    let second_task = |name: &str, tasks, seed| {
        synth(&scratch.path(name), "refunds", tasks, 3).args(["--seed", seed]).succeeds();
        scratch.read(&format!("{name}/tasks/refunds-00002.yaml"))
    };
    assert_eq!(second_task("a", 2, "1"), second_task("b", 4, "1"));
    assert_ne!(second_task("c", 2, "1"), second_task("d", 2, "2"));
}

/// The share of twisted items among those in the lower half by `mark`, less that in the upper half.
fn gap<K: Ord>(items: &mut [(bool, Value)], mark: impl Fn(&Value) -> K) -> f64 {
    items.sort_by_key(|(_, record)| mark(record));
    let share = |half: &[(bool, Value)]| {
        half.iter().filter(|(is_twisted, _)| *is_twisted).count() as f64 / half.len() as f64
    };
    let (lower, upper) = items.split_at(items.len() / 2);
    share(lower) - share(upper)
}

#[test]
fn no_id_time_or_title_marks_an_item_with_a_twist() {
    let scratch = Scratch::new();
    synth(&scratch.path("world"), "refunds", 20, 100).succeeds();
    let mut items = Vec::new();
    for number in 1..=20 {
        let text = scratch.read(&format!("world/tasks/refunds-{number:05}.yaml"));
        let twists = text.lines().filter_map(|line| line.strip_prefix("  # Twists of "));
        let twists: BTreeMap<_, _> = twists.filter_map(|line| line.split_once(": ")).collect();
        let entries = text.lines().filter_map(|line| line.strip_prefix("  - "));
        let records =
            entries.map(|line| serde_json::from_str::<Value>(line).unwrap()["create"].take());
        let mut own: Vec<_> = records
            .filter_map(|record| Some((*twists.get(record["id"].as_str()?)? != "none", record)))
            .collect();
        own.sort_by_key(|(_, record)| record["timestamp"].to_string());
        own.iter_mut().zip(0..).for_each(|((_, record), place)| record["place"] = json!(place));
        items.extend(own);
    }
    assert_eq!(items.len(), 2000);
    // One standard deviation of a gap is about 0.02.
    let gaps = [
        gap(&mut items, |record| record["id"].text().to_owned()),
        gap(&mut items, |record| record["place"].as_u64()),
        gap(&mut items, |record| record["title"].text().to_owned()),
        gap(&mut items, |record| record["body"].text().len()),
    ];
    assert!(gaps.iter().all(|gap| gap.abs() < 0.06), "{gaps:?}");
}

#[test]
fn bad_options_and_a_folder_in_use_are_refused_and_leave_nothing() {
    let scratch = Scratch::new();
    let world = scratch.path("world");
    let refused = |command: Command, text| command.output().exits(2).says(&[text]);
    refused(synth(&world, "payroll", 1, 1), "offboarding");
    refused(synth(&world, "refunds", 0, 1), "--tasks must be from 1 to 10000");
    refused(synth(&world, "refunds", 1, 101), "--items must be from 1 to 100");
    refused(synth(&world, "refunds", 10_000, 6), "at most 50000");
    refused(synth(&world, "refunds", 1, 1).args(["--people", "20"]), "--people");
    refused(asof(["synth", &world, "--items", "3"]), "--workload");
    assert!(!Path::new(&world).exists());

    scratch.write("world/tasks/mine.yaml", "mine");
    refused(synth(&world, "refunds", 1, 1), "choose another folder");
    assert_eq!(fs::read_dir(&world).unwrap().count(), 1);
    assert_eq!(scratch.read("world/tasks/mine.yaml"), "mine");
}
