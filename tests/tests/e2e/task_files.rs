//! Authored tasks in a folder of files, and a task's own budget.

use asof_tests::{Expect, World, json};

const CONFIG: &str =
    "actors: {ana: clerk}\nroles: {clerk: {subsystems: [notes]}}\ntasks_dir: jobs\n";

fn world() -> World {
    World::new(CONFIG)
        .artifacts(json!([{"id": "N-1", "subsystem": "notes", "timestamp": "2026-01-01"}]))
}

fn task(id: &str, more: &str) -> String {
    format!("id: {id}\nactor: ana\nas_of: 2026-02-01\nprompt: Count.\nanswer: {{notes: 1}}\n{more}")
}

#[test]
fn tasks_come_from_tasks_yaml_and_then_from_the_folder_in_order() {
    let world = world()
        .tasks(&task("first", ""))
        .file("jobs/b/deep.YML", task("third", ""))
        .file("jobs/a.yaml", format!("\u{feff}{}", task("second", "").replace('\n', "\r\n")))
        .file("jobs/a.yaml~", task("second", ""))
        .file("jobs/.DS_Store", "");
    assert_eq!(world.asof("tasks").json()["tasks"].each("task_id"), ["first", "second", "third"]);
    assert_eq!(world.asof("check").json()["warnings"], json!([]));

    let world = world.file("jobs/c.yaml", task("first", "")).file("jobs/d.yaml.txt", "");
    let said = ["jobs/c.yaml:1", "`first` is a duplicate", "jobs/d.yaml.txt", "is not read"];
    world.asof("check").output().exits(2).says(&said);
}

#[test]
fn a_missing_folder_is_an_error() {
    world().asof("check").output().exits(2).says(&["jobs", "cannot read the tasks"]);
}

#[test]
fn a_tasks_budget_outranks_the_default_and_yields_to_the_flag() {
    let world = world()
        .file("jobs/a.yaml", task("own", "max_calls: 1"))
        .file("jobs/b.yaml", task("usual", ""));
    let budgets = |flags: &[&str]| {
        let listed = world.asof("tasks").args(flags).json();
        listed["tasks"].items().iter().map(|brief| brief["max_calls"].number()).collect::<Vec<_>>()
    };
    assert_eq!(budgets(&[]), [1.0, 200.0]);
    assert_eq!(budgets(&["--max-calls", "7"]), [7.0, 7.0]);

    let server = world.serve(&[]);
    let run = server.start("own");
    run.fetch("N-1").ok();
    assert_eq!(run.fetch("N-1").code(), "budget_exhausted");
}

#[test]
fn a_budget_that_the_solution_exceeds_or_that_is_no_count_is_an_error() {
    let fetch = "{tool: fetch_artifact, args: {artifact_id: N-1}}";
    for (budget, said) in
        [("1", "makes 2 calls"), ("lots", "a whole number"), ("5000000000", "too large")]
    {
        let more = format!("max_calls: {budget}\nsolution: [{fetch}, {fetch}]");
        world().file("jobs/a.yaml", task("a", &more)).asof("check").output().exits(2).says(&[said]);
    }
}
