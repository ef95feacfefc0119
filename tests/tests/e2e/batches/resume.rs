//! A batch that is stopped, killed or run again loses no trial and doubles none.

use std::fs;

use asof_tests::{Expect, Signal, Value, json};

use super::{
    project::{CONFIG, Project, STORE, assert_has, labels, planned, shell, slots, task},
    script_server::ScriptServer,
};

#[test]
fn a_batch_killed_twice_resumes_to_exactly_the_planned_runs() {
    let project = Project::new(3);
    // With both workers hanging, every earlier run is known to be over.
    let scripts =
        ScriptServer::new("fail fail fail hang hang  pass pass pass pass hang hang  pass");
    let batch = || project.scripted("--trials 4 --jobs 2", &scripts);
    for (asked, ended) in [(5, 3), (11, 7)] {
        let mut process = batch().spawn();
        scripts.wait_for(asked);
        process.signal(Signal::SIGKILL);
        assert_eq!(process.wait().code, None);
        let so_far = project.asof(&format!("score {STORE} --json")).output().exits(3).json();
        let expected = json!({"runs": ended + 2, "error": 2, "unstarted": 10 - ended});
        assert_has(&so_far["summary"], &expected);
    }
    let finished = batch().succeeds().json();
    assert_eq!(slots(&finished), planned(3, 4));
    let summary = json!({"pass": 9, "fail": 3, "error": 0, "unstarted": 0, "earlier_attempts": 4});
    assert_has(&finished["summary"], &summary);

    batch().output().exits(2).says(&["is finished", "asof score runs.db"]);
    assert_eq!(project.asof(&format!("score {STORE}")).json()["runs"], finished["runs"]);
    assert_eq!(scripts.given(), 16);
}

#[test]
fn kills_that_land_anywhere_in_a_run_lose_nothing() {
    let (project, scripts) = (Project::new(5), ScriptServer::new("pass"));
    let batch = || project.scripted("--trials 8 --jobs 4", &scripts);
    for more in [1, 6, 3, 7] {
        let target = (scripts.given() + more).min(40);
        let mut process = batch().spawn();
        scripts.wait_for(target);
        process.signal(Signal::SIGKILL);
        process.wait();
    }
    let finished = batch().succeeds().json();
    assert_eq!(slots(&finished), planned(5, 8));
    assert_eq!(labels(&finished), ["pass"; 40]);
}

#[test]
fn an_interrupt_gives_a_partial_summary_and_the_same_command_finishes() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let (project, scripts) = (Project::new(5), ScriptServer::new("pass fail hang pass"));
        let batch = || project.scripted("--jobs 1", &scripts);
        let mut process = batch().spawn();
        scripts.wait_for(3);
        process.signal(signal);
        let partial = process.wait().exits(130).says(&["The same command finishes"]).json();
        assert_eq!(labels(&partial), ["pass", "fail", "error"]);
        assert_eq!(partial["summary"]["unstarted"], 2);
        assert!(partial["seal"].is_string());
        assert_eq!(labels(&batch().succeeds().json()), ["pass", "fail", "pass", "pass", "pass"]);
    }
}

#[test]
fn errors_are_made_again_only_on_request_and_their_attempts_stay() {
    let (project, scripts) =
        (Project::new(4), ScriptServer::new("pass fail crash crash  crash pass  pass"));
    let batch = |flags, status| project.scripted(flags, &scripts).output().exits(status).json();
    let first = batch("--jobs 1", 3);
    project.scripted("--jobs 1", &scripts).output().exits(2).says(&["is finished"]);
    assert_eq!(labels(&batch("--jobs 1 --retry-errors", 3)), ["pass", "fail", "error", "pass"]);
    let last = batch("--retry-errors", 0);
    assert_eq!(labels(&last), ["pass", "fail", "pass", "pass"]);
    assert_eq!(last["runs"].items()[..2], first["runs"].items()[..2]);
    assert_eq!((scripts.given(), &last["summary"]["earlier_attempts"]), (7, &json!(3)));
    assert_eq!(project.process(&first["runs"][2])["exit"]["code"], 7);
}

#[test]
fn a_store_takes_only_the_batch_that_it_holds() {
    let project = Project::new(2);
    let first = project.run("", "pass").succeeds().json();
    let refuses = |flags, script, what: &str| {
        project.run(flags, script).output().exits(2).says(&["differs in", what, "--store"]);
    };
    refuses("", "fail", "command");
    for (flags, what) in [
        ("--trials 2", "trials"),
        ("--task t01", "tasks"),
        ("--seed 1", "seed"),
        ("--shard 1/2", "shard"),
        ("--timeout 1m", "timeout"),
        ("--gate monitor", "gate"),
        ("--mode zero-shot", "mode"),
        ("--max-calls 5", "max calls"),
        ("--answer-from stdout", "answer from"),
    ] {
        refuses(flags, "pass", what);
    }
    let same =
        project.run("--jobs 3 --name other --confine none --min-pass 1 --retry-errors", "pass");
    assert_eq!(same.succeeds().json()["runs"], first["runs"]);

    project.tasks([task("t01", json!({})), task("t02", json!({"answer": {"word": "otter"}}))]);
    refuses("", "pass", "task contents");
    project.write("world/config.yaml", &format!("{CONFIG}timezone: Asia/Tokyo"));
    refuses("", "pass", "world");
}

#[test]
fn a_store_in_use_is_refused_to_a_second_batch() {
    let (project, scripts) = (Project::new(2), ScriptServer::new("hang pass"));
    let mut first = project.scripted("--jobs 1", &scripts).spawn();
    scripts.wait_for(1);
    project.scripted("", &scripts).output().exits(2).says(&["another `asof run` is using"]);
    first.signal(Signal::SIGINT);
    first.wait().exits(130);
    assert_eq!(scripts.given(), 1);
}

#[test]
fn with_no_store_named_an_unfinished_batch_resumes_and_a_finished_one_starts_anew() {
    let (project, scripts) =
        (Project::new(2), ScriptServer::new("fail hang pass  crash pass  pass"));
    let batch = |flags: &str| {
        let batch = project.asof(&format!("run world --json --jobs 1 {flags}"));
        batch.args(shell("run_next_script")).env("SCRIPT_SERVER", &scripts.url)
    };
    let stores = || {
        let names = fs::read_dir(project.path("asof-runs")).unwrap().flatten();
        names.filter(|entry| entry.path().extension().is_some_and(|end| end == "db")).count()
    };
    let check = |batch: Value, expected: [&str; 2], count| {
        assert_eq!((labels(&batch), stores()), (expected.to_vec(), count));
    };
    let mut killed = batch("").spawn();
    scripts.wait_for(2);
    killed.signal(Signal::SIGKILL);
    killed.wait();
    check(batch("").succeeds().json(), ["fail", "pass"], 1);
    check(batch("").output().exits(3).json(), ["error", "pass"], 2);
    check(batch("--retry-errors").succeeds().json(), ["pass", "pass"], 2);
}
