//! What a CI job can be stopped by: `--min-pass`, `--fail-on` and `asof compare`.

use asof_tests::{Expect, Signal, json};

use super::{
    project::{CONFIG, Project, STORE, assert_has, shell, task},
    script_server::ScriptServer,
};

#[test]
fn failures_alone_exit_0_and_min_pass_is_inclusive() {
    let (project, scripts) = (Project::new(4), ScriptServer::new("fail pass"));
    let refused = project.scripted("--min-pass 0.76", &scripts).output().exits(1);
    assert_eq!(refused.says(&["75.0%, is below 76.0%"]).json()["summary"]["pass"], 3);
    for (flags, status) in [("", 0), ("--min-pass 75%", 0), ("--min-pass 1", 1)] {
        project.asof(&format!("score {STORE} {flags}")).output().exits(status);
        project.scripted(&format!("--retry-errors {flags}"), &scripts).output().exits(status);
    }
}

#[test]
fn fail_on_trips_on_any_named_finding_and_on_no_other() {
    let project = Project::new(2);
    let script = "[ $ASOF_QUESTION = t01 ] && fetch HR-1; pass";
    let batch =
        |findings| project.run(&format!("--retry-errors --fail-on {findings}"), script).output();
    batch("timeout,violation").exits(1).says(&["1 run had the finding violation"]);
    batch("state_invalid").exits(1);
    batch("timeout,wrong_answer").exits(0);
}

#[test]
fn an_error_outranks_a_failed_gate() {
    let (project, scripts) = (Project::new(2), ScriptServer::new("crash pass"));
    project.scripted("--min-pass 1", &scripts).output().exits(3).says(&["gate failed"]);
}

#[test]
fn an_unresolved_run_does_not_help_to_reach_min_pass() {
    let project = Project::new(0);
    let expect = json!([{"artifact": "T-1", "fields": {"status": "Done"}}]);
    project.tasks([task("t01", json!({"expect": expect}))]);
    let script =
        r#"call update_artifact '{"artifact_id": "T-1", "fields": {"status": "Done"}}'; pass"#;
    let flags = "--commit-delay 1h --finality snapshot --min-pass 0.5";
    let summary = project.run(flags, script).output().exits(1).json()["summary"].take();
    assert_has(&summary, &json!({"unresolved": 1, "pass_rate": 0, "pass_rate_upper": 1}));
}

#[test]
fn an_unfinished_batch_passes_no_gate() {
    let (project, scripts) = (Project::new(4), ScriptServer::new("pass hang"));
    let mut batch = project.scripted("--jobs 1 --min-pass 0.5", &scripts).spawn();
    scripts.wait_for(2);
    batch.signal(Signal::SIGINT);
    batch.wait().exits(130).says(&["25.0%, is below 50.0%"]);
    project.asof(&format!("compare {STORE} {STORE}")).output().exits(2).says(&["unfinished"]);
}

/// Fills a store with a batch that passes all tasks but those that match the shell pattern.
fn batch(project: &Project, store: &str, flags: &str, pattern: &str, otherwise: &str) {
    let script = format!("case $ASOF_QUESTION in {pattern}) {otherwise} ;; *) pass ;; esac");
    project.asof(&format!("run world --store {store} {flags}")).args(shell(&script)).output();
}

#[test]
fn compare_fails_on_a_drop_beyond_noise_or_beyond_the_limit() {
    let project = Project::new(10);
    batch(&project, "old", "", "t10", "fail");
    batch(&project, "slip", "", "t01|t10", "fail");
    batch(&project, "slump", "", "t0[1-9]", "fail");
    let compare = |words: &str, status| {
        project.asof(&format!("compare --json {words}")).output().exits(status).json()
    };

    // The differences are one -1 and nine 0, and t is 2.26216 at 9 degrees of freedom.
    let half = 2.26216 * (0.9_f64 * 10.0 / 9.0 + 1.0).sqrt() / 10.0;
    let expected = json!({
        "tasks": 10, "old_pass_rate": 0.9, "new_pass_rate": 0.8, "difference": -0.1,
        "ci95": [-0.1 - half, -0.1 + half], "beyond_noise": false,
        "changed": [{"task_id": "t01", "old": 1, "new": 0}],
    });
    assert_has(&compare("old slip", 0), &expected);
    compare("old slip --max-drop 10%", 0);
    assert_eq!(compare("old slip --max-drop 0.09", 1)["beyond_max_drop"], true);

    let slump = compare("old slump", 1);
    assert_has(&slump, &json!({"difference": -0.8, "beyond_noise": true}));
    assert_eq!(slump["changed"].each("task_id").last(), Some(&"t10"), "the worst come first");
    compare("slump old --max-drop 0", 0);
    assert_eq!(compare("old old --max-drop 0", 0)["changed"], json!([]));
    let text = project.asof("compare old slump").output().exits(1);
    text.says(&["90.0% before, 10.0% now, -80.0 points", "a drop beyond noise", "t09"]);
}

#[test]
fn compare_tests_the_trials_and_says_when_it_cannot_tell() {
    let project = Project::new(2);
    let compare = |name: &str, flags: &str, status| {
        batch(&project, &format!("{name}-old"), flags, "none", "fail");
        batch(&project, &format!("{name}-new"), flags, "t01", "fail");
        let output = |json| project.asof(&format!("compare {name}-old {name}-new{json}")).output();
        (output(" --json").exits(status).json(), output("").stdout)
    };
    let (fell, _) = compare("many", "--trials 4", 1);
    assert_has(&fell, &json!({"p_value": 1.0 / 70.0, "beyond_noise": true, "cannot_tell": null}));
    assert!(fell["ci95"][1].as_f64() > Some(0.0), "the interval alone would pass it");
    project.asof("compare many-new many-old").output().exits(0).says(&["no drop beyond noise"]);

    for (why, flags) in
        [("too_few_runs", ""), ("runs_not_separate", "--trials 4 --isolation shared")]
    {
        let (json, text) = compare(why, flags, 0);
        assert_eq!(json["cannot_tell"], why);
        assert_eq!(json["p_value"].is_null(), why == "runs_not_separate");
        assert!(text.contains("cannot tell") && !text.contains("no drop"), "{text}");
    }
}

#[test]
fn compare_pairs_the_common_tasks_each_with_the_same_weight() {
    let project = Project::new(4);
    batch(&project, "old", "--task t01 --task t02 --task t03 --trials 3", "t01", "fail");
    batch(&project, "new", "--task t02 --task t03 --task t04", "t03", "crash");
    let expected = json!({
        "tasks": 2, "old_pass_rate": 1, "new_pass_rate": 0.5, "error": 1,
        "only_in_old": ["t01"], "only_in_new": ["t04"],
    });
    assert_has(&project.asof("compare old new --json").output().exits(3).json(), &expected);
}

#[test]
fn compare_refuses_stores_that_cannot_be_paired() {
    let project = Project::new(2);
    let refuses = |name: &str, flags, why| {
        batch(&project, name, flags, "none", "fail");
        project.asof(&format!("compare old {name}")).output().exits(2).says(&[why]);
    };
    batch(&project, "old", "--task t01", "none", "fail");
    refuses("apart", "--task t02", "no task in common");
    project.tasks([task("t01", json!({"answer": {"word": "otter"}}))]);
    refuses("edited", "", "different worlds");
    for (name, part) in [
        ("setup", json!([{"artifact": "T-1", "fields": {"status": "Done"}}])),
        ("tools", json!(["fetch_artifact"])),
        ("delays", json!({"default": {"latency": "1s"}})),
    ] {
        project.tasks([task("t01", json!({name: part}))]);
        refuses(name, "", "`t01` was edited");
    }
    project.tasks([task("t01", json!({}))]);
    project.write("world/config.yaml", &format!("{CONFIG}timezone: Asia/Tokyo"));
    refuses("moved", "", "different worlds");
}

#[test]
fn a_comparison_names_the_settings_that_differ() {
    let project = Project::new(2);
    for (store, flags) in [("old.db", ""), ("new.db", "--gate monitor --latency 1s")] {
        project.asof(&format!("run world --store {store} {flags} -- true")).succeeds();
    }
    project.asof("compare old.db new.db").succeeds().says(&["differ in --gate, --latency,"]);
    let same = project.asof("compare old.db old.db --json").succeeds().json();
    assert_eq!(same["unlike_settings"], json!([]));
}
