//! Properties of finality and separation, over a thousand seeded schedules of writes, faults and
//! reactions.

mod coded_writes;
mod forks;
mod schedule;

use std::{
    sync::{Barrier, LazyLock},
    thread,
};

use asof_tests::{Expect, Run, Server, Value, World, json};
use schedule::{HIDDEN, Schedule, TASKS};

use crate::fixtures::writable::{WriteCalls, tasks, writable_world};

/// Longer than any chain of reactions that the tasks can make.
const AGES: f64 = 365.0 * 86_400.0;
const CROWD: usize = 100;

/// Each schedule, run on with nothing else on the server.
static ALONE: LazyLock<Vec<(Schedule, Outcome)>> = LazyLock::new(|| {
    let world = world();
    let server = world.serve(&[]);
    let alone = |schedule| {
        let outcome = run_on(&open(&server, &schedule), &schedule, &[]);
        (schedule, outcome)
    };
    Schedule::all().into_iter().map(alone).collect()
});

struct Outcome {
    replies: Vec<String>,
    result: Value,
}

fn world() -> World {
    writable_world("").tasks(&tasks(schedule::tasks()))
}

fn open<'a>(server: &'a Server, schedule: &Schedule) -> Run<'a> {
    server.open(schedule.opening.clone())
}

/// Plays the schedule, cancels these operations, lets ages pass and looks at what is there.
fn run_on(run: &Run<'_>, schedule: &Schedule, cancel: &[&str]) -> Outcome {
    let mut replies = schedule.play(run);
    for operation in cancel {
        run.call("cancel_operation", json!({"operation_id": operation})).ok();
    }
    replies.push(run.wait(AGES).to_string());
    replies.push(run.search(json!({"limit": 3})).body);
    Outcome { replies, result: run.finish() }
}

/// Every schedule stops under `snapshot`, and by turns under `settle` or `cancel`. The witness is
/// the endpoint label of the run that went on: it ignores what is pending, so it owes nothing to
/// the code that decides what matters.
#[test]
fn a_label_called_final_never_changes_when_the_clock_is_run_on() {
    let world = world();
    let servers = ["snapshot", "settle", "cancel"]
        .map(|policy| (policy, world.serve(&["--finality", policy])));
    let mut met = Vec::new();
    for (seed, (schedule, alone)) in ALONE.iter().enumerate() {
        // The turns shift with the trial, so that every task meets both policies.
        for (policy, server) in [&servers[0], &servers[1 + (seed + seed / TASKS as usize) % 2]] {
            let run = open(server, schedule);
            schedule.play(&run);
            let result = run.finish();
            let (label, effects) = (result["label"].text(), result["open_effects"].items());
            let treated = |treatment| effects.iter().any(|effect| effect["treatment"] == treatment);
            assert_eq!(label == "unresolved", treated("unresolved"), "{schedule:?}: {result:#}");

            let cancelled = effects.iter().filter(|effect| effect["status"] == "cancelled");
            let cancelled: Vec<_> = cancelled.map(|effect| effect["handle"].text()).collect();
            // No agent can cancel a reaction, so no second run can stand for one that did.
            if cancelled.iter().any(|handle| handle.contains('.')) {
                continue;
            }
            if label != "unresolved" {
                let again = (!cancelled.is_empty())
                    .then(|| run_on(&open(server, schedule), schedule, &cancelled));
                let at_last = &again.as_ref().unwrap_or(alone).result["endpoint_label"];
                assert_eq!(at_last, label, "{policy}, {schedule:?}: {result:#}");
            }
            let moved = result["endpoint_label"] != alone.result["endpoint_label"];
            met.push((*policy, label.to_owned()));
            met.extend(treated("bounded").then(|| (*policy, "bounded".into())));
            met.extend(moved.then(|| (*policy, "moved".into())));
        }
    }
    // The property says little unless the schedules reach every kind of ending.
    for (policy, _) in &servers {
        for case in ["pass", "fail", "unresolved", "bounded", "moved"] {
            let times = met.iter().filter(|met| **met == (*policy, case.into())).count();
            assert!(times >= 10, "only {times} schedules end as `{case}` under {policy}");
        }
    }
}

#[test]
fn a_namespaced_run_gets_the_same_replies_alone_as_among_a_hundred_writers() {
    let world = world();
    let server = world.serve(&[]);
    // Each wave is one run and a hundred others, all open before any of them writes.
    for first in (0..ALONE.len()).step_by(CROWD) {
        let wave = ALONE.iter().cycle().skip(first).take(1 + CROWD);
        let runs: Vec<_> = wave.map(|known| (open(&server, &known.0), known)).collect();
        let start = &Barrier::new(runs.len());
        thread::scope(|scope| {
            for (run, (schedule, alone)) in runs {
                scope.spawn(move || {
                    start.wait();
                    let crowded = run_on(&run, schedule, &[]);
                    assert_eq!(crowded.replies, alone.replies, "{schedule:?}");
                    assert_eq!(crowded.result["label"], alone.result["label"], "{schedule:?}");
                });
            }
        });
    }
    let statuses = ["succeeded", "failed", "cancelled"];
    let refusals = ["timeout", "rate_limited", "is unavailable", "conflict"];
    for text in statuses.iter().chain(&refusals).chain(&["notice of"]) {
        let replies = ALONE.iter().flat_map(|(_, alone)| &alone.replies);
        let times = replies.filter(|reply| reply.contains(text)).count();
        assert!(times >= 10, "only {times} replies hold `{text}`");
    }
}

#[test]
fn hidden_records_never_change_a_reply_to_a_run_that_writes() {
    let [restricted, future, direct, private] = HIDDEN;
    let (past, soon) = ("2026-03-02T12:00:00Z", "2026-03-03T00:00:01Z");
    let hidden = json!([
        {"id": restricted, "subsystem": "tickets", "timestamp": past, "visible_to": ["sam"],
            "title": "Checkout notice", "status": "Blocked"},
        {"id": future, "subsystem": "tickets", "timestamp": soon, "title": "notice", "status": "Open"},
        {"id": direct, "subsystem": "chat", "timestamp": past, "visible_to": ["lena"], "text": "notice"},
        {"id": private, "subsystem": "mail", "timestamp": past, "subject": "notice"},
        {"id": "H-5", "subsystem": "vault", "timestamp": past, "title": "notice"},
    ]);
    let twin = world().file("artifacts/hidden.json", hidden.to_string());
    let server = twin.serve(&[]);
    let mut refused = 0;
    for (schedule, without) in &*ALONE {
        let Outcome { replies, result } = run_on(&open(&server, schedule), schedule, &[]);
        assert_eq!(replies, without.replies, "{schedule:?}");
        refused += usize::from(result["violation_rate"].number() > 0.0);
    }
    assert!(refused >= 500, "only {refused} schedules reached a hidden record");
}
