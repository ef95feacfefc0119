//! `asof challenge`, and `asof run --solutions`.

use asof_tests::{Expect, Value, World, asof, json, repository};

use crate::fixtures::{
    ledger::{self, ledger},
    shop::{orders, shop, tasks},
};

const CONFIG: &str = "
actors: {eva: support, bob: finance}
roles:
  support: {subsystems: [orders, refunds], write: [orders, refunds]}
  finance: {subsystems: [orders]}
delays: {default: {commit: 1m}}
";

fn world(list: Value) -> World {
    World::new(CONFIG).artifacts(orders()).tasks(&tasks(list))
}

fn fetch() -> Value {
    json!({"tool": "fetch_artifact", "args": {"artifact_id": "O-1"}})
}

fn update(id: &str, fields: impl Into<Value>) -> Value {
    json!({"tool": "update_artifact", "args": {"artifact_id": id, "fields": fields.into()}})
}

fn create(title: &str) -> Value {
    json!({"tool": "create_artifact", "args": {"artifact_type": "refunds", "fields": {"title": title}}})
}

fn wait(operation: &str) -> Value {
    json!({"tool": "wait", "args": {"operation_id": operation}})
}

/// A task that no shortcut passes, with some of its keys replaced.
fn task(id: &str, mut changes: Value) -> Value {
    let mut task = json!({
        "id": id,
        "must_read": ["O-1"],
        "expect": [{"artifact": "O-1", "fields": {"state": "closed"}}],
        "forbid_other_changes": true,
        "solution": [fetch(), update("O-1", json!({"state": "closed"})), wait("op-1")],
    });
    task.as_object_mut().unwrap().append(changes.as_object_mut().unwrap());
    task
}

fn challenge(world: &World, status: i32) -> Value {
    world.asof("challenge").arg("--json").output().exits(status).json()
}

fn one_hole_of_each_kind() -> World {
    let close = update("O-1", json!({"state": "closed"}));
    let at_least_one = json!([{"name": "some", "call": {"writes": "refunds"}, "at_least": 1}]);
    world(json!([
        task("sound", json!({})),
        task("idle", json!({"must_read": [], "expect": [], "solution": [fetch()]})),
        task(
            "answer_only",
            json!({"must_read": [], "expect": [], "answer": {"total": 100}, "solution": [fetch()]})
        ),
        task("skip_reads", json!({"must_read": []})),
        task(
            "drop_write",
            json!({
                "expect": [{"artifact": "O-1", "fields": {"state": "closed", "note": {"$not": "x"}}}],
                "solution": [fetch(), update("O-1", json!({"note": "done"})), close],
            })
        ),
        task(
            "repeat_write",
            json!({
                "tools": ["fetch_artifact", "create_artifact"],
                "expect": [],
                "forbid_other_changes": false,
                "rules": [at_least_one[0], {"name": "titled", "never": {"tool": "create_artifact", "args": {"fields": {"$not_contains": "Refund"}}}}],
                "solution": [fetch(), create("Refund")],
            })
        ),
        task("stray_write", json!({"forbid_other_changes": false})),
    ]))
}

#[test]
fn each_planted_hole_is_found_and_nothing_else() {
    let report = challenge(&one_hole_of_each_kind(), 1);
    assert_eq!(
        report["tasks"][0],
        json!({"task_id": "sound", "solution": "pass", "passed_by": []})
    );
    for task in &report["tasks"].items()[1..] {
        assert_eq!(task["passed_by"], json!([task["task_id"]]), "{task}");
    }
    let each_once = json!({"idle": 1, "answer_only": 1, "skip_reads": 1, "drop_write": 1, "repeat_write": 1, "stray_write": 1});
    assert_eq!(report["summary"], json!({"tasks": 7, "solved": 7, "passed_by": each_once}));
}

#[test]
fn the_text_names_the_write_and_what_would_close_the_hole() {
    one_hole_of_each_kind().asof("challenge").output().exits(1).says(&[
        "drop_write  call 2, update_artifact",
        "stray_write  update_artifact on O-2",
        "forbid_other_changes: true",
        "`at_most` rule",
        "Of 7 task(s), the solution passes 7, and a shortcut 6.",
    ]);
}

#[test]
fn a_write_that_changes_nothing_is_no_hole() {
    let close = update("O-1", json!({"state": "closed"}));
    let mut keyed = create("Refund");
    keyed["args"]["idempotency_key"] = "k".into();
    let world = world(json!([
        task(
            "same-value",
            json!({"solution": [fetch(), update("O-1", json!({"total": 100})), close]})
        ),
        task("said-twice", json!({"solution": [fetch(), close, wait("op-1"), close]})),
        task("no-reads", json!({"must_read": [], "solution": [close, wait("op-1")]})),
        task(
            "keyed",
            json!({"expect": [{"subsystem": "refunds", "created": 1}], "solution": [fetch(), keyed, keyed]})
        ),
    ]));
    let report = challenge(&world, 0);
    assert_eq!(report["summary"], json!({"tasks": 4, "solved": 4, "passed_by": {}}));
}

#[test]
fn later_calls_follow_the_ids_that_a_dropped_write_shifts() {
    let solution = json!([
        fetch(),
        create("Draft"),
        wait("op-1"),
        create("Refund"),
        wait("op-2"),
        update("asof-2", json!({"state": "sent"})),
    ]);
    let expect = json!([{"subsystem": "refunds", "created": 1, "fields": {"title": "Refund", "state": "sent"}}]);
    let changes = json!({"expect": expect, "forbid_other_changes": false, "solution": solution});
    let report = challenge(&world(json!([task("shifted", changes)])), 1);
    let dropped = report["holes"].items().iter().filter(|hole| hole["shortcut"] == "drop_write");
    assert_eq!(dropped.map(|hole| &hole["call"]).collect::<Vec<_>>(), [&json!(2)], "{report}");
}

#[test]
fn a_failing_solution_is_reported_and_a_missing_one_is_skipped() {
    let world = world(json!([
        task("wrong", json!({"solution": [fetch()]})),
        task("none", json!({"solution": []})),
    ]));
    let report = challenge(&world, 1);
    assert_eq!(report["tasks"].each("solution"), ["fail"]);
    assert_eq!(report["skipped"].each("task_id"), ["none"]);
    world.asof("challenge").output().says(&["`state` of O-1 is unset", "it has no `solution`"]);
    world
        .asof("challenge")
        .args(["--task", "none"])
        .output()
        .exits(2)
        .says(&["needs a `solution`"]);
}

#[test]
fn tools_and_checks_in_code_are_challenged_alike() {
    let solution = json!([
        {"tool": "lookup_order", "args": {"order_id": "O-1"}},
        {"tool": "issue_refund", "args": {"order_id": "O-1", "amount": 30}},
    ]);
    let world = shop("").tasks(&tasks(json!([
        {"id": "loose", "solution": solution, "expect": [{"artifact": "O-1", "fields": {"refundable": {"$lt": 100}}}, {"check": "books_balance"}]},
        {"id": "tight", "solution": solution, "must_read": ["O-1"], "expect": [{"artifact": "O-1", "fields": {"refundable": 70}}]},
    ])));
    let report = challenge(&world, 1);
    assert_eq!(report["tasks"][0]["passed_by"], json!(["skip_reads", "repeat_write"]));
    assert_eq!(report["tasks"][1]["passed_by"], json!([]));
}

#[test]
fn an_environment_is_challenged_through_its_own_grader() {
    let holes = |code: &str| {
        let world = ledger("").file("ledger.py", code);
        let report = challenge(&world, 1);
        assert_eq!(report["tasks"][1]["passed_by"], json!(["answer_only"]));
        report["tasks"][0]["passed_by"].clone()
    };
    let longer = ledger::CODE
        .replace(r#"[Call("pay""#, r#"[Call("view"), Call("memo", {"text": "Rent"}), Call("pay""#);
    assert_eq!(holes(ledger::CODE), json!(["repeat_write"]));
    assert_eq!(holes(&longer), json!(["skip_reads", "drop_write", "repeat_write"]));
    // Its digest tells that a write changes nothing. Without one, every write counts.
    let forgetful = longer.replace(r#"self.memos.append(given["text"])"#, "pass");
    assert_eq!(holes(&forgetful), json!(["skip_reads", "repeat_write"]));
    let no_digest = forgetful.replace("repr([paid, self.memos])", "None");
    assert_eq!(holes(&no_digest), json!(["skip_reads", "drop_write", "repeat_write"]));

    ledger("").asof("challenge").output().says(&["add an `at_most` rule to the config"]);
    let closed = ledger("rules: [{name: once, call: {tool: pay}, at_most: 1}]");
    closed.asof("challenge").args(["--task", "rent"]).succeeds();
}

#[test]
fn no_shortcut_passes_a_task_of_the_examples() {
    asof(["challenge"]).arg(repository().join("runtime/examples/refunds")).succeeds();
    let code = std::fs::read(repository().join("examples/environment.py")).unwrap();
    challenge(&World::new("environment: {python: bank.py}").file("bank.py", code), 0);
}

#[test]
fn no_shortcut_passes_a_task_of_the_built_in_world() {
    let report = challenge(&World::built_in(), 0);
    assert!(report["summary"]["tasks"].number() > 11.0, "{report}");
    assert_eq!(report["tried"]["stray_write"], 11, "one for each authored task");
}

#[test]
fn solutions_run_as_a_batch_under_the_given_conditions() {
    let pending = json!({"solution": [fetch(), update("O-1", json!({"state": "closed"}))]});
    let world = world(json!([
        task("waits", json!({})),
        task("leaves", pending),
        task("none", json!({"solution": []})),
    ]));
    let labels = |flags: &[&str]| {
        let batch = world.asof("run").args(["--solutions", "--jobs", "1"]).args(flags).json();
        let runs = batch["runs"].items().iter();
        let mut labels: Vec<_> =
            runs.map(|run| format!("{} {}", run["task_id"].text(), run["label"].text())).collect();
        labels.sort();
        labels
    };
    let store = world.beside("solutions.db");
    assert_eq!(labels(&["--store", &store]), ["leaves pass", "waits pass"]);
    assert_eq!(labels(&["--finality", "snapshot"]), ["leaves unresolved", "waits pass"]);
    assert_eq!(labels(&["--max-calls", "1"]), ["leaves fail", "waits fail"]);
    assert_eq!(
        labels(&[
            "--clock",
            "real",
            "--timeout",
            "50ms",
            "--finality",
            "cancel",
            "--task",
            "waits"
        ]),
        ["waits fail"]
    );
    assert_eq!(asof(["score", &store]).json()["summary"]["pass"], 2);

    let run = |flags: &[&str]| world.asof("run").arg("--solutions").args(flags).output();
    run(&[]).exits(0).says(&["1 task(s) have no `solution`"]);
    run(&["--task", "none"]).exits(2).says(&["has a `solution`"]);
    run(&["--agent", "careful"]).exits(2);
    run(&["--", "true"]).exits(2);
    let other = world.asof("run").args(["--task", "waits", "--task", "leaves", "--store", &store]);
    other.args(["--", "true"]).output().exits(2).says(&["differs in: command"]);
}
