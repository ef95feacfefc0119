//! Shards merge to the batch that one machine would have run, or not at all.

use std::{collections::BTreeSet, fs};

use asof_tests::{Expect, Signal, Value, json};

use super::{
    project::{Project, STORE, assert_has, labels, planned, shell, slots},
    script_server::ScriptServer,
};

/// Passes one task, fails another, and goes out of bounds in the third.
const MIXED: &str = "case $ASOF_QUESTION in t01) pass;; t02) fail;; *) fetch HR-1; pass;; esac";

/// Runs one shard into `NAME.db`.
fn shard(project: &Project, name: &str, flags: &str, script: &str) -> asof_tests::Command {
    project.asof(&format!("run world --json --store {name}.db {flags}")).args(shell(script))
}

fn files(project: &Project) -> BTreeSet<String> {
    let entries = fs::read_dir(project.folder()).unwrap().flatten();
    entries.map(|entry| entry.file_name().into_string().unwrap()).collect()
}

#[track_caller]
fn refuses(project: &Project, stores: &str, why: &[&str]) {
    let before = files(project);
    project.asof(&format!("merge {STORE} {stores}")).output().exits(2).says(why);
    assert_eq!(files(project), before, "nothing is left behind");
}

/// Without what differs between any two batches: the run ids and the seal.
fn anonymous(batch: &Value) -> Value {
    let ids = batch["runs"].each("run_id").into_iter().chain([batch["seal"].text()]);
    ids.fold(batch.to_string(), |text, id| text.replace(id, "ID")).parse().unwrap()
}

#[test]
fn merged_shards_are_the_unsharded_batch() {
    for isolation in ["namespace", "reset"] {
        let project = Project::new(3);
        let flags = format!("--trials 2 --isolation {isolation}");
        let whole = shard(&project, "whole", &flags, MIXED).succeeds().json();
        assert_eq!(labels(&whole), ["pass", "pass", "fail", "fail", "fail", "fail"]);
        for n in 1..=4 {
            shard(&project, &format!("s{n}"), &format!("{flags} --shard {n}/4"), MIXED).succeeds();
        }
        let merged = project.asof(&format!("merge {STORE} s3.db s1.db s4.db s2.db")).json();
        assert_eq!(anonymous(&merged), anonymous(&whole));
        assert_eq!(project.asof(&format!("score {STORE}")).json(), merged);
        let seal = merged["seal"].text();
        let verified = project.asof(&format!("verify {STORE} --seal {seal}")).json();
        assert_has(&verified, &json!({"intact": true, "unsealed": 0}));
        // The same seal shows that no run was made.
        assert_eq!(
            project.run(&format!("{flags} --retry-errors"), MIXED).succeeds().json(),
            merged
        );

        let entries = |store: &str| {
            project.asof(&format!("trace {store} --format jsonl --keys")).succeeds().stdout
        };
        assert_eq!(entries(STORE), ["s1.db", "s2.db", "s3.db", "s4.db"].map(entries).concat());
    }
}

#[test]
fn earlier_attempts_and_errors_come_along_and_can_be_retried() {
    let (project, scripts) = (Project::new(2), ScriptServer::new("crash pass crash pass"));
    let run = |name, flags| {
        shard(&project, name, flags, "run_next_script").env("SCRIPT_SERVER", &scripts.url).output()
    };
    run("a", "--shard 1/3").exits(3);
    run("a", "--shard 1/3 --retry-errors").exits(0);
    run("b", "--shard 2/3").exits(3);
    assert_eq!(run("none", "--shard 3/3").exits(0).json()["runs"], json!([]));

    let merge = project.asof(&format!("merge --json {STORE} a.db b.db none.db"));
    let merged = merge.output().exits(3).json();
    assert_has(&merged["summary"], &json!({"pass": 1, "error": 1, "earlier_attempts": 1}));
    let retried = project.scripted("--retry-errors", &scripts).succeeds().json();
    assert_has(&retried["summary"], &json!({"pass": 2, "error": 0, "earlier_attempts": 2}));
    assert_eq!((slots(&retried), scripts.given()), (planned(2, 1), 4));
}

#[test]
fn outputs_are_copied_and_links_are_not_followed() {
    let project = Project::new(2);
    let script = r#"cd "$ASOF_OUT"; mkdir logs; echo $ASOF_QUESTION >logs/a; ln -s ../../world up; mkfifo pipe; fail"#;
    shard(&project, "a", "--shard 1/2", script).succeeds();
    shard(&project, "b", "--shard 2/2", script).succeeds();
    let merge = project.asof(&format!("merge --json --min-pass 50% {STORE} a.db b.db"));
    for run in merge.output().exits(1).says(&["gate failed"]).json()["runs"].items() {
        assert_eq!(project.read_output(run, "logs/a").trim(), run["task_id"]);
        assert_eq!(fs::read_link(project.output(run, "up")).unwrap(), *"../../world");
        assert!(!project.output(run, "pipe").exists());
    }
    assert_eq!(
        fs::read_dir(project.path("a.db.out")).unwrap().count(),
        1,
        "the shard keeps its own"
    );
    let left = ["a.db", "a.db.out", "b.db", "b.db.out", "runs.db", "runs.db.out", "world"];
    assert_eq!(files(&project), left.map(String::from).into());
}

#[test]
fn shards_that_do_not_make_one_batch_are_refused() {
    let project = Project::new(2);
    for (name, flags) in [
        ("a", "--shard 1/2"),
        ("again", "--shard 1/2"),
        ("seeded", "--shard 2/2 --seed 1 --timeout 1m"),
        ("third", "--shard 2/3"),
        ("vast", "--shard 3/1000000000000"),
    ] {
        shard(&project, name, flags, "true").succeeds();
    }
    shard(&project, "other", "--shard 2/2", ":").succeeds();
    refuses(&project, "a.db", &["missing shard(s): 2/2"]);
    refuses(&project, "third.db", &["missing shard(s): 1/3, 3/3"]);
    refuses(&project, "vast.db", &["2/1000000000000, 4/1", "and 999999999979 more"]);
    refuses(&project, "a.db again.db", &["a.db and again.db overlap", "1/2"]);
    refuses(&project, "a.db a.db", &["overlap"]);
    refuses(&project, "a.db seeded.db", &["seeded.db", "differs in: timeout, seed"]);
    refuses(&project, "a.db other.db", &["differs in: command"]);
    refuses(&project, "a.db third.db", &["1/2", "2/3", "divide the batch differently"]);
    refuses(&project, "a.db lost.db", &["lost.db", "no such file"]);
    refuses(&project, "world/config.yaml", &["config.yaml"]);
}

#[test]
fn shards_that_each_shared_a_layer_are_warned_of_and_refused() {
    let project = Project::new(2);
    for (name, part) in [("a", "1/2"), ("b", "2/2")] {
        let flags = format!("--isolation shared --shard {part}");
        shard(&project, name, &flags, "true").succeeds().says(&["cannot be merged"]);
    }
    refuses(&project, "a.db b.db", &["--isolation shared"]);
}

#[test]
fn a_shard_that_is_unfinished_changed_or_added_to_is_refused() {
    let (project, scripts) = (Project::new(2), ScriptServer::new("hang pass"));
    let run = |name| {
        shard(&project, name, "--jobs 1", "run_next_script").env("SCRIPT_SERVER", &scripts.url)
    };
    let mut stopped = run("a").spawn();
    scripts.wait_for(1);
    stopped.signal(Signal::SIGINT);
    stopped.wait().exits(130);
    refuses(&project, "a.db", &["a.db", "unfinished, with 2 run(s) to go"]);
    run("a").succeeds();

    fs::copy(project.path("a.db"), project.path("forged.db")).unwrap();
    let forgery =
        "UPDATE entries SET entry = replace(entry, 'walrus', 'otter') WHERE kind = 'call'";
    rusqlite::Connection::open(project.path("forged.db")).unwrap().execute(forgery, []).unwrap();
    refuses(&project, "forged.db", &["forged.db", "not intact"]);

    for store in ["a.db", "served.db"] {
        crate::mcp::read_the_brief(project.asof(&format!("mcp world --task t01 --store {store}")));
    }
    refuses(&project, "a.db", &["did not plan"]);
    refuses(&project, "served.db", &["holds no batch"]);
}

#[test]
fn nothing_is_overwritten() {
    let project = Project::new(1);
    shard(&project, "a", "", "true").succeeds();
    for taken in [STORE, "runs.db.out", "runs.db-wal"] {
        project.write(taken, "mine");
        refuses(&project, "a.db", &[&format!("{taken} already exists")]);
        assert_eq!(fs::read_to_string(project.path(taken)).unwrap(), "mine");
        fs::remove_file(project.path(taken)).unwrap();
    }
    project.asof("merge new/folder/all.db a.db").succeeds();
}
