//! Properties of forks and peeks, over the seeded schedules. The witness is a run that was never
//! forked or peeked at, and made the same calls.

use std::thread;

use asof_tests::{Expect, Run, Server, Value, json};

use super::{
    AGES, CROWD, coded_writes,
    schedule::{Call, Schedule, ScheduleRng},
    world,
};

fn play(run: &Run<'_>, calls: &[Call]) -> Vec<String> {
    calls.iter().map(|(tool, arguments)| run.call(tool, arguments.clone()).body).collect()
}

/// The result, without what tells one run from another.
fn anonymous(mut result: Value) -> String {
    result["forked_from"] = Value::Null;
    result.to_string().replace(result["run_id"].text(), "RUN")
}

/// Forks after a seeded number of calls, and forks that fork later. All three make every call.
/// Gives the label.
fn assert_alike(server: &Server, opening: &Value, calls: &[Call], rng: &mut ScheduleRng) -> String {
    let witness = server.open(opening.clone());
    let (replies, result) = (play(&witness, calls), witness.finish());
    let mut cuts = [0, 0].map(|_| rng.below(calls.len() as u64 + 1) as usize);
    cuts.sort();
    let [first, second] = cuts;

    let parent = server.open(opening.clone());
    play(&parent, &calls[..first]);
    parent.peek().ok();
    let fork = parent.fork();
    assert_eq!(play(&parent, &calls[first..]), replies[first..], "{opening}");
    fork.peek().ok();
    assert_eq!(play(&fork, &calls[first..second]), replies[first..second], "{opening}");
    // The fork in between stores no entry.
    let between = fork.fork();
    let forks_fork = between.fork();
    between.finish();
    for run in [&fork, &forks_fork] {
        assert_eq!(play(run, &calls[second..]), replies[second..], "{opening} {cuts:?}");
    }
    for run in [&parent, &fork, &forks_fork] {
        let (peeked, finished) = (run.peek().ok(), run.finish());
        assert_eq!(peeked, finished, "{opening} {cuts:?}");
        assert_eq!(anonymous(finished), anonymous(result.clone()), "{opening} {cuts:?}");
    }
    result["label"].text().to_owned()
}

#[track_caller]
fn assert_varied(labels: &[String]) {
    for label in ["pass", "fail", "unresolved"] {
        assert!(labels.iter().any(|one| one == label), "no schedule ends as `{label}`");
    }
}

#[test]
fn a_fork_that_makes_its_parents_calls_gets_the_same_replies_and_result() {
    let (world, mut rng) = (world(), ScheduleRng(1));
    let servers =
        ["settle", "snapshot", "cancel"].map(|policy| world.serve(&["--finality", policy]));
    let schedules = Schedule::all().into_iter().step_by(7).zip(servers.iter().cycle());
    let labels = schedules.map(|(schedule, server)| {
        assert_alike(server, &schedule.opening, &schedule.calls, &mut rng)
    });
    assert_varied(&labels.collect::<Vec<_>>());
}

#[test]
fn so_does_a_fork_whose_tools_and_checks_are_in_code() {
    let (world, mut rng) = (coded_writes::world(), ScheduleRng(2));
    let server = world.serve(&[]);
    let labels = coded_writes::openings().take(40).map(|(task, opening)| {
        assert_alike(&server, &opening, &coded_writes::schedule(task), &mut rng)
    });
    assert_varied(&labels.collect::<Vec<_>>());
}

#[test]
fn a_hundred_diverging_forks_never_see_each_other() {
    let (world, schedules) = (world(), Schedule::all());
    let server = world.serve(&[]);
    let look = [("wait", json!({"seconds": AGES})), ("search_artifacts", json!({"limit": 50}))];
    for prefix in schedules.iter().step_by(337) {
        let after_prefix = || {
            let run = server.open(prefix.opening.clone());
            prefix.play(&run);
            run
        };
        let outcome = |run: &Run<'_>, suffix: &Schedule| {
            (play(run, &suffix.calls), play(run, &look), anonymous(run.finish()))
        };
        // The parent goes on among its forks, and may end before they do.
        let parent = after_prefix();
        let mut runs: Vec<_> = (0..CROWD).map(|_| parent.fork()).collect();
        runs.insert(0, parent);
        let together: Vec<_> = thread::scope(|scope| {
            let spawn = |(run, suffix)| scope.spawn(move || outcome(run, suffix));
            let threads: Vec<_> = runs.iter().zip(&schedules).map(spawn).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        for (together, suffix) in together.iter().zip(&schedules) {
            assert_eq!(*together, outcome(&after_prefix(), suffix), "{prefix:?}, {suffix:?}");
        }
        let states = std::collections::BTreeSet::from_iter(together.iter().map(|one| &one.1));
        assert!(states.len() >= 10, "the forks ended in only {} states", states.len());
    }
}
