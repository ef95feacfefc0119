//! The controlled replay of *When Is an Agent Evaluation Over?*, through the public routes.
//!
//! With `--nocapture`, each test prints its table.

use asof_tests::{Server, Value, World, json};

use crate::fixtures::writable::{WriteCalls, maria, tasks, writable_world};

const DELAYS: [&str; 4] = ["0ms", "25ms", "100ms", "250ms"];
const TRIALS: usize = 50;

fn world() -> World {
    let setup = json!([{"artifact": "N-1", "fields": {"value": "initial"}}]);
    let expect = |value| json!([{"artifact": "N-1", "fields": {"value": value}}]);
    writable_world("").tasks(&tasks([
        json!({"id": "a", "setup": setup, "expect": expect("written")}),
        json!({"id": "b", "setup": setup, "expect": expect("initial"), "must_read": ["N-1"]}),
    ]))
}

fn count(results: &[Value], field: &str, label: &str) -> usize {
    results.iter().filter(|result| result[field] == label).count()
}

/// Run A makes its one write, and stops.
fn run_a(server: &Server, trial: usize, writes: bool) -> Value {
    let run = server.open(json!({"task_id": "a", "trial": trial}));
    if writes {
        run.set("N-1", "written");
    }
    run.finish()
}

/// Run B sets up the same record, waits, and expects it unchanged.
fn run_b(server: &Server, trial: usize, seconds: f64) -> Value {
    let run = server.open(json!({"task_id": "b", "trial": trial}));
    run.wait(seconds);
    let unchanged = run.record("N-1")["value"] == "initial";
    let result = run.finish();
    assert_eq!(result["label"], if unchanged { "pass" } else { "fail" }, "{result:#}");
    result
}

/// Passes at the endpoint; then passes, failures and unresolved runs under the policy.
fn stop_after_writing(world: &World, flags: &[&str], trials: usize) -> [usize; 4] {
    let server = world.serve(flags);
    let results: Vec<_> = (1..=trials).map(|trial| run_a(&server, trial, true)).collect();
    let [pass, fail, unresolved] =
        ["pass", "fail", "unresolved"].map(|label| count(&results, "label", label));
    [count(&results, "endpoint_label", "pass"), pass, fail, unresolved]
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    AThenB,
    NoWrite,
    BThenA,
}

/// In how many pairs A changes B. `seconds` is B's wait, which outlasts the commit delay.
fn changed_pairs(world: &World, flags: &[&str], order: Order, pairs: usize, seconds: f64) -> usize {
    let server = world.serve(&[flags, &["--finality", "snapshot"]].concat());
    let changed = |trial: &usize| {
        let first = (order == Order::BThenA).then(|| run_b(&server, *trial, seconds));
        let a = run_a(&server, *trial, order != Order::NoWrite);
        let b = first.unwrap_or_else(|| run_b(&server, *trial, seconds));
        if order == Order::BThenA {
            // Lets A's write land, so that it does not reach the next pair's B.
            let between = maria(&server);
            between.wait(seconds);
            between.finish();
        }
        let changed = b["label"] == "fail";
        assert_eq!(b["exposed_to"], if changed { json!([a["run_id"]]) } else { json!([]) });
        changed
    };
    (1..=pairs).filter(changed).count()
}

#[test]
fn one_write_then_stop_gives_the_papers_counts() {
    let world = world();
    let mut table = String::from(
        "| `--finality` | Pass at the endpoint | `pass` | `fail` | `unresolved` |\n|---|---|---|---|---|\n",
    );
    let totals = ["settle", "cancel", "snapshot"].map(|policy| {
        let by_delay = DELAYS.map(|delay| {
            stop_after_writing(&world, &["--finality", policy, "--commit-delay", delay], TRIALS)
        });
        assert_eq!(by_delay[0], [TRIALS, TRIALS, 0, 0], "{policy}, with no delay");
        let total =
            [0, 1, 2, 3].map(|column| by_delay.iter().map(|row| row[column]).sum::<usize>());
        let ([endpoint, pass, fail, unresolved], runs) = (total, TRIALS * DELAYS.len());
        table += &format!("| `{policy}` | {endpoint}/{runs} | {pass} | {fail} | {unresolved} |\n");
        total
    });
    println!("\n{table}");
    assert_eq!(totals, [[50, 200, 0, 0], [50, 50, 150, 0], [50, 50, 0, 150]]);
}

#[test]
fn a_pending_write_changes_the_next_run_only_on_a_shared_layer() {
    let world = world();
    let mut table = format!(
        "| Condition | {} | A changes B |\n|---|---|---|---|---|---|\n",
        DELAYS.join(" | ")
    );
    let conditions = [
        ("shared", Order::AThenB, ""),
        ("namespace", Order::AThenB, ""),
        ("reset", Order::AThenB, ""),
        ("shared", Order::NoWrite, ", no write"),
        ("shared", Order::BThenA, ", B first"),
    ];
    let counts = conditions.map(|(isolation, order, remark)| {
        let by_delay = DELAYS.map(|delay| {
            let flags = ["--isolation", isolation, "--commit-delay", delay];
            changed_pairs(&world, &flags, order, TRIALS, 0.5)
        });
        let cells = by_delay.map(|count| count.to_string()).join(" | ");
        let (changed, pairs) = (by_delay.iter().sum::<usize>(), TRIALS * DELAYS.len());
        table += &format!("| `{isolation}`{remark} | {cells} | {changed}/{pairs} |\n");
        by_delay
    });
    println!("\n{table}");
    assert_eq!(counts, [[0, 50, 50, 50], [0; 4], [0; 4], [0; 4], [0; 4]]);
}

/// Where a write must be pending, its delay is a day. Where it must land, something waits for it.
#[test]
fn the_real_clock_gives_the_same_labels() {
    let world = world();
    let counts = |policy, delay| {
        let flags = ["--clock", "real", "--finality", policy, "--commit-delay", delay];
        stop_after_writing(&world, &flags, 3)
    };
    for policy in ["settle", "cancel", "snapshot"] {
        assert_eq!(counts(policy, "0ms"), [3, 3, 0, 0]);
    }
    assert_eq!(counts("settle", "250ms")[1..], [3, 0, 0]);
    assert_eq!(counts("cancel", "24h"), [0, 0, 3, 0]);
    assert_eq!(counts("snapshot", "24h"), [0, 0, 0, 3]);
}

/// B must open before A's write lands: two requests, for which the delay leaves ten seconds.
#[test]
fn the_real_clock_gives_the_same_carry_over() {
    let world = &world();
    let conditions = [
        ("shared", Order::AThenB, "10s", 10.0),
        ("shared", Order::AThenB, "0ms", 0.1),
        ("namespace", Order::AThenB, "10s", 10.0),
        ("reset", Order::AThenB, "10s", 10.0),
        ("shared", Order::NoWrite, "10s", 10.0),
        ("shared", Order::BThenA, "250ms", 0.3),
    ];
    let counts = std::thread::scope(|scope| {
        let start = |(isolation, order, delay, seconds)| {
            let flags = ["--clock", "real", "--isolation", isolation, "--commit-delay", delay];
            scope.spawn(move || changed_pairs(world, &flags, order, 1, seconds))
        };
        conditions.map(start).map(|pair| pair.join().unwrap())
    });
    assert_eq!(counts, [1, 0, 0, 0, 0, 0]);
}
