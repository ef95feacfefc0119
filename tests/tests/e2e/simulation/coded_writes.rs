//! Seeded schedules of writes by a tool in code, with delays, faults and cancellations.

use std::collections::BTreeMap;

use asof_tests::{Expect, Run, Value, World, asof, json};

use super::{
    AGES,
    schedule::{Call, ScheduleRng},
};
use crate::fixtures::{
    shop::{CODE, shop, tasks},
    writable::WriteCalls,
};

const TASKS: u64 = 60;
const TRIALS: u64 = 5;
const BOOKS: &str = r#"
@read
def books(ctx: Context) -> dict:
    """Everything that is committed, at one moment."""
    return {"orders": ctx.find("orders"), "refunds": ctx.find("refunds")}
"#;

/// The first call is what the task asks for. Together the refunds often exceed an order's 100.
pub(super) fn schedule(task: u64) -> Vec<Call> {
    let mut rng = ScheduleRng(TASKS + task);
    let mut calls = vec![("issue_refund", json!({"order_id": "O-1", "amount": 60}))];
    for made in 1..3 + rng.below(8) {
        let operation = json!({"operation_id": format!("op-{}", 1 + rng.below(made.min(3)))});
        let (order, amount) = (rng.pick(&["O-1", "O-2", "O-2"]), rng.pick(&[30, 40, 60, 100]));
        let key = (rng.below(3) == 0).then(|| format!("{order} {amount}"));
        calls.push(match rng.below(7) {
            0 => ("cancel_operation", operation),
            1 => ("wait", operation),
            2 => ("wait", json!({"seconds": rng.pick(&[1, 600, 90_000])})),
            _ => (
                "issue_refund",
                json!({"order_id": order, "amount": amount, "idempotency_key": key}),
            ),
        });
    }
    calls
}

/// A task's prompt is its schedule, as arguments for curl.
pub(super) fn world() -> World {
    let task = |number| {
        let expect = match number % 2 {
            0 => json!([{"artifact": "O-1", "fields": {"refundable": 40}}]),
            _ => json!([{"check": "sixty_refunded"}, {"check": "books_balance"}]),
        };
        let delays = json!({"issue_refund": ScheduleRng(number).profile()});
        json!({"id": format!("task-{number}"), "expect": expect, "delays": delays})
    };
    let mut all: Value = serde_json::from_str(&tasks((0..TASKS).map(task).collect())).unwrap();
    for number in 0..TASKS {
        let request =
            |(tool, arguments): Call| format!("-s $ASOF_URL/tools/{tool} -d '{arguments}'");
        let requests: Vec<_> = schedule(number).into_iter().map(request).collect();
        all[number as usize]["prompt"] = requests.join(" --next ").into();
    }
    let check = "@check\ndef sixty_refunded(ctx: Context):\n    return ctx.fetch('O-1')['refundable'] == 40\n";
    shop("").file("shop.py", format!("{CODE}{BOOKS}{check}")).tasks(&all.to_string())
}

pub(super) fn openings() -> impl Iterator<Item = (u64, Value)> {
    (0..TASKS * TRIALS).map(|seed| {
        let task = seed % TASKS;
        (task, json!({"task_id": format!("task-{task}"), "trial": seed / TASKS}))
    })
}

/// Asserts that the books balance, and gives the number of refunds.
#[track_caller]
fn refunds_in_balanced_books(run: &Run<'_>) -> usize {
    let books = run.call("books", json!({})).ok();
    for order in books["orders"].items() {
        let refunds = books["refunds"].items().iter().filter(|one| one["order"] == order["id"]);
        let refunded: f64 = refunds.map(|one| one["amount"].number()).sum();
        assert!(refunded <= 100.0, "a balance was spent twice: {books:#}");
        assert_eq!(order["refundable"].number() + refunded, 100.0, "half applied: {books:#}");
    }
    books["refunds"].items().len()
}

#[test]
fn the_books_always_balance_and_a_final_label_never_changes() {
    let world = world();
    let [running_on, stopping] =
        ["settle", "snapshot"].map(|policy| world.serve(&["--finality", policy]));
    let mut met = BTreeMap::<String, usize>::new();
    let mut note = |case: &str| *met.entry(case.to_owned()).or_default() += 1;
    for (task, opening) in openings() {
        let (long, short) = (running_on.open(opening.clone()), stopping.open(opening.clone()));
        for (tool, arguments) in schedule(task) {
            let reply = long.call(tool, arguments.clone());
            assert_eq!(short.call(tool, arguments).body, reply.body, "{opening}");
            assert!(!matches!(reply.status, 400 | 500), "{opening}: {}", reply.body);
            note(if reply.status == 200 { "answered" } else { reply.code() });
            refunds_in_balanced_books(&long);
        }
        long.wait(AGES);
        let status = |number| {
            let reply = long.call("get_operation", json!({"operation_id": format!("op-{number}")}));
            (reply.status == 200).then(|| reply.ok()["status"].text().to_owned())
        };
        let statuses: Vec<_> = (1..).map_while(status).collect();
        statuses.iter().for_each(|status| note(status));
        let succeeded = statuses.iter().filter(|status| *status == "succeeded").count();
        assert_eq!(refunds_in_balanced_books(&long), succeeded, "{opening}");

        let (at_last, stopped) = (long.finish(), short.finish());
        note(stopped["label"].text());
        if stopped["label"] != "unresolved" {
            assert_eq!(stopped["label"], at_last["endpoint_label"], "{opening}: {stopped:#}");
        }
    }
    // The properties say little unless the schedules reach every kind of ending.
    let refusals = ["conflict", "timeout", "rate_limited", "unavailable"];
    let statuses = ["succeeded", "failed", "cancelled", "pending"];
    for case in [&refusals[..], &statuses, &["pass", "fail", "unresolved"]].concat() {
        assert!(met.get(case).is_some_and(|times| *times >= 10), "few of `{case}`: {met:?}");
    }
}

#[test]
fn one_job_and_eight_give_the_same_replies_and_results() {
    let world = world();
    let [alone, together] = ["1", "8"].map(|jobs| {
        let store = world.beside(&format!("jobs-{jobs}.db"));
        let batch = world.asof("run").args(["--jobs", jobs, "--trials", "2", "--store", &store]);
        let report = batch.args(["--", "sh", "-c", r#"eval "curl $ASOF_QUESTION""#]).json();
        let entries = asof(["trace", &store, "--format", "jsonl"]).succeeds().json_lines();
        let outcome = |result: &Value| {
            let calls = entries
                .iter()
                .filter(|entry| entry["run_id"] == result["run_id"] && entry["kind"] == "call");
            let replies: Vec<_> = calls.map(|call| json!([call["clock"], call["reply"]])).collect();
            assert!(replies.len() >= 3, "{result:#}");
            let run = format!("{} {}", result["task_id"], result["trial"]);
            (run, json!([replies, result["label"], result["reward"], result["findings"]]))
        };
        BTreeMap::from_iter(report["runs"].items().iter().map(outcome))
    });
    assert_eq!(alone.len() as u64, 2 * TASKS);
    assert_eq!(alone, together);
}
