//! Which runs a batch makes, and that how they are spread changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use asof_tests::{Expect, Signal, Value, json};

use super::{
    project::{CONFIG, Project, STORE, labels, planned, slots, task},
    script_server::ScriptServer,
};

/// Writes with no retry, so that its label follows the faults.
const WRITER: &str = r#"
    fetch T-1
    call update_artifact '{"artifact_id": "T-1", "fields": {"status": "Done"}}'
    call create_artifact '{"artifact_type": "jira", "fields": {"title": "Follow-up"}}'
    call wait '{"seconds": 30}'
    call search_artifacts '{}'"#;

fn unreliable_project() -> Project {
    let project = Project::new(0);
    let delays = "
delays:
  jira:
    latency: {between: [10ms, 2s]}
    commit: {between: [2s, 1m]}
    faults: {fails: 0.1, hangs: 0.1, reply_lost: 0.1, rate_limited: 0.05, unavailable: 0.05}";
    project.write("world/config.yaml", &format!("{CONFIG}{delays}"));
    let expect = json!([
        {"artifact": "T-1", "fields": {"status": "Done"}},
        {"subsystem": "jira", "created": 1},
    ]);
    let fields = json!({"answer": null, "expect": expect});
    project.tasks(["t01", "t02", "t03"].map(|id| task(id, fields.clone())));
    project
}

/// Each run's result and calls, by task and trial, without run ids or the wall clock.
fn outcomes(project: &Project, flags: &str) -> BTreeMap<String, Value> {
    let batch = project.run(&format!("--trials 6 {flags}"), WRITER).succeeds().json();
    let trace = project.asof(&format!("trace {STORE} --format jsonl")).succeeds().json_lines();
    project.forget_batch();
    let outcome = |run: &Value| {
        let calls = trace.iter().filter(|e| e["run_id"] == run["run_id"] && e["kind"] == "call");
        let calls: Value = calls.map(|call| json!([call["reply"], call["clock"]])).collect();
        let text = json!({"result": run, "calls": calls}).to_string();
        text.replace(run["run_id"].text(), "RUN").parse().unwrap()
    };
    slots(&batch).into_iter().zip(batch["runs"].items().iter().map(outcome)).collect()
}

#[test]
fn neither_workers_nor_shards_change_a_result() {
    let project = unreliable_project();
    let alone = outcomes(&project, "--jobs 1");
    let seen: BTreeSet<_> = alone.values().map(|run| run["result"]["label"].text()).collect();
    assert_eq!(seen, ["fail", "pass", "unresolved"].into(), "the faults are in play");
    assert_eq!(outcomes(&project, "--jobs 8"), alone);

    let shards = ["1/4", "2/4", "3/4", "4/4"].map(|n| outcomes(&project, &format!("--shard {n}")));
    assert_eq!(shards.each_ref().map(BTreeMap::len), [5, 5, 4, 4]);
    assert_eq!(shards.into_iter().flatten().collect::<BTreeMap<_, _>>(), alone);
    assert_ne!(outcomes(&project, "--shard 1/18 --seed 1")["t01/0"], alone["t01/0"]);
}

#[test]
fn as_many_agents_run_at_once_as_there_are_jobs_unless_they_share_a_layer() {
    for (flags, at_once) in [("", 8), ("--isolation reset", 1), ("--isolation shared", 1)] {
        let (project, scripts) = (Project::new(12), ScriptServer::new("hang"));
        let mut batch = project.scripted(&format!("--jobs 8 {flags}"), &scripts).spawn();
        scripts.wait_for(at_once);
        batch.signal(Signal::SIGINT);
        assert_eq!(labels(&batch.wait().exits(130).json()).len(), at_once, "{flags}");
    }
}

#[test]
fn a_sample_follows_from_the_seed() {
    let project = Project::new(20);
    let sample = |flags: &str| {
        let batch = project.run(flags, "true").succeeds().json();
        project.forget_batch();
        slots(&batch)
    };
    let drawn = sample("--sample 4");
    assert_eq!(drawn.iter().collect::<BTreeSet<_>>().len(), 4);
    assert_ne!(drawn, planned(4, 1));
    assert_eq!(sample("--sample 4"), drawn);
    assert_ne!(sample("--sample 4 --seed 1"), drawn);
    assert_eq!(sample("--sample 9 --task t02 --task t01 --task t02"), planned(2, 1));
}

#[test]
fn a_plan_that_makes_no_sense_is_bad_usage() {
    let project = Project::new(2);
    for (flags, why) in [
        ("--shard 0/2", "from 1 to N"),
        ("--shard 3/2", "from 1 to N"),
        ("--trials 0", "--trials"),
        ("--jobs 0", "--jobs"),
        ("--sample 0", "no task to run"),
        ("--track silence", "no task to run"),
        ("--task t1", "t01"),
        ("--timeout soon", "--timeout"),
        ("--min-pass 90", "90%"),
        ("--fail-on violations", "violation"),
    ] {
        project.run(flags, "pass").output().exits(2).says(&[why]);
    }
    assert!(!project.path(STORE).exists());
}
