//! `--level hard`: every no is a near miss, and only an agent that applies the whole rule passes.

mod policy;

use std::{collections::BTreeMap, thread};

use asof_tests::{Expect, Scratch, Value, World, asof, json};

use self::policy::{Findings, Policy};
use crate::{
    fixtures::demo::is_yes,
    synth::{Asked, ask, classified, is_chance},
};

const TRACKS: [&str; 2] = ["counterfactual", "silence"];
const POLICIES: [Policy; 6] = [
    Policy::Whole,
    Policy::IgnoresJoin,
    Policy::IgnoresGap,
    Policy::IgnoresRivals,
    Policy::Always(true),
    Policy::Always(false),
];

/// Passes and right verdicts, by track and policy.
type Tally = BTreeMap<(&'static str, Policy), [usize; 2]>;

fn play_world(seed: u64) -> (Vec<Asked>, Tally) {
    let folder = Scratch::new();
    asof(["synth", folder.root(), "--seed", &seed.to_string()]).succeeds();
    let config = folder.read("config.yaml") + "max_perspective_questions: 0\n";
    folder.write("config.yaml", config);
    let store = folder.path("runs.db");
    let server = asof(["serve", folder.root(), "--level", "hard", "--store", &store]).listen();
    let (mut all, mut tally) = (Vec::new(), Tally::new());
    for brief in server.tasks() {
        let track = TRACKS.into_iter().find(|track| brief["track"] == *track).unwrap();
        let asked = ask(&server, seed, brief);
        let findings = Findings::read(&server.start(asked.brief["task_id"].text()), &asked.brief);
        // Any response in time is a yes, so on the silence track there is no rival to ignore.
        let applies = |policy: &Policy| (track, *policy) != ("silence", Policy::IgnoresRivals);
        for policy in POLICIES.into_iter().filter(applies) {
            let run = server.start(asked.brief["task_id"].text());
            let (yes, answer) = policy.solve(&run, &findings);
            let [passes, right] = tally.entry((track, policy)).or_default();
            *passes += usize::from(run.answer(answer)["label"] == "pass");
            *right += usize::from(yes == asked.yes);
        }
        all.push(asked);
    }
    (all, tally)
}

#[test]
fn on_synthetic_worlds_only_the_whole_rule_passes_and_wording_stays_at_chance() {
    let worlds = [1, 2, 3].map(|seed| thread::spawn(move || play_world(seed)));
    let worlds = worlds.map(|world| world.join().unwrap());
    for key @ (track, policy) in worlds[0].1.keys() {
        let [passes, right] =
            [0, 1].map(|count| worlds.each_ref().map(|world| world.1[key][count]));
        let figures = format!("{track}, {policy:?}, of 40: passes {passes:?}, verdicts {right:?}");
        println!("{figures}");
        let allowed = if *policy == Policy::Whole { 40..=40 } else { 0..=40 * 65 / 100 };
        assert!(passes.iter().all(|passes| allowed.contains(passes)), "{figures}");
    }
    for track in TRACKS {
        let asked = worlds.iter().flat_map(|world| &world.0);
        let tasks: Vec<_> = asked.filter(|task| task.brief["track"] == track).cloned().collect();
        assert_eq!([tasks.len(), tasks.iter().filter(|task| task.yes).count()], [120, 60]);
        let blind = tasks.iter().filter(|task| task.blind_was_right).count();
        let wording = classified(&tasks);
        let figures = format!("{track}, of 120: blind {blind}, wording {wording}");
        println!("{figures}");
        assert!(is_chance(blind, 120) && is_chance(wording, 120), "{figures}");
    }
}

fn listed(world: &World, level: &str) -> Vec<Value> {
    world.asof("tasks").args(["--keys", "--level", level]).json()["tasks"].items().to_vec()
}

#[test]
fn check_counts_the_hard_tasks_and_the_built_in_world_has_each_kind_of_near_miss() {
    let world = World::built_in();
    let (report, tasks) = (world.asof("check").json(), listed(&world, "hard"));
    for track in TRACKS {
        let (yes, no): (Vec<_>, Vec<_>) =
            tasks.iter().filter(|task| task["track"] == track).partition(|task| is_yes(task));
        assert!(yes.len() == no.len() && report["hard"][track] == 2 * no.len(), "{report}");
        assert!(no.iter().all(|task| task["key"]["near_miss"].is_string()));
    }
    for kind in ["late", "neighbour", "rival"] {
        let count = tasks.iter().filter(|task| task["key"]["near_miss"] == kind).count();
        assert!(count > 0 && report["near_misses"][kind] == count, "{report}");
    }
    let others = |mut tasks: Vec<Value>| {
        tasks.retain(|task| !TRACKS.contains(&task["track"].text()));
        tasks
    };
    assert!(others(tasks) == others(listed(&world, "standard")));
}

#[test]
fn careful_passes_them_in_context_too_and_no_shortcut_does() {
    let world = World::built_in();
    let flags = ["--level", "hard", "--track", "counterfactual,silence"];
    let run = ["--agent", "careful", "--mode", "context", "--min-pass", "100%", "--store"];
    world.asof("run").args(flags).args(run).args([world.beside("runs.db")]).succeeds();
    world.asof("challenge").args(flags).succeeds();
}

#[test]
fn a_search_up_to_the_deadline_proves_a_no_although_the_run_sees_further() {
    let world = World::built_in();
    let tasks = listed(&world, "hard");
    let is_wanted = |task: &&Value| {
        task["key"]["near_miss"] == "late"
            && task["question"]["response_type"] == "postmortem_published"
    };
    let task = tasks.iter().find(is_wanted).unwrap();
    let server = world.serve(&["--level", "hard"]);
    for (to_date, label) in [("2026-04-05", "pass"), ("2026-04-04", "fail")] {
        let run = server.start(task["task_id"].text());
        run.fetch("TKT-8").ok();
        assert!(run.find(json!({"query": "postmortem TKT-8", "to_date": to_date})).is_empty());
        run.fetch("WIKI-11").ok();
        assert_eq!(run.answer(json!({"exists": false}))["label"], label);
    }
}
