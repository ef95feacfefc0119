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
fn compare_leaves_out_edited_tasks_and_refuses_stores_of_which_none_pairs() {
    let project = Project::new(3);
    let compare = |old: &str, name: &str, flags, status| {
        batch(&project, name, flags, "none", "fail");
        project.asof(&format!("compare {old} {name}")).output().exits(status)
    };
    batch(&project, "one", "--task t01", "none", "fail");
    batch(&project, "all", "", "none", "fail");
    compare("one", "apart", "--task t02", 2).says(&["no task in common"]);
    for (name, part) in [
        ("answer", json!({"word": "otter"})),
        ("setup", json!([{"artifact": "T-1", "fields": {"status": "Done"}}])),
        ("tools", json!(["fetch_artifact"])),
        ("delays", json!({"default": {"latency": "1s"}})),
    ] {
        project.tasks([task("t01", json!({name: part})), task("t02", json!({}))]);
        compare("one", name, "", 2).says(&["was edited: `t01`"]);
        let rest = project.asof(&format!("compare all {name}")).succeeds();
        rest.says(&["1 task: 100.0% before", "edited, and left out: t01.", "left out: t03."]);
    }
}

#[test]
fn compare_names_the_records_settings_and_source_files_that_differ() {
    let project = Project::new(1);
    let config = format!("{CONFIG}toolsets: {{desk: {{python: desk.py}}}}\n");
    project.write("world/config.yaml", &config);
    project.write("world/desk.py", "import api_key\nfrom asof.tools import read\n@read\ndef ping() -> int:\n    'Ping.'\n    return 1\n");
    project.write("world/api_key.py", "# Teh key.");
    batch(&project, "0", "", "none", "fail");
    let edits = [
        ("api_key.py", "# The key.".to_owned(), "the source file api_key.py"),
        ("config.yaml", format!("{config}timezone: UTC"), "the setting `timezone`"),
        ("artifacts/jira/T-2.json", r#"{"timestamp": "2026-01-01"}"#.into(), "the records"),
        (
            "tasks.yaml",
            json!([task("t01", json!({"max_calls": 9}))]).to_string(),
            "the setting `max_calls`",
        ),
    ];
    for ((file, text, part), n) in edits.into_iter().zip(1..) {
        project.write(&format!("world/{file}"), &text);
        batch(&project, &n.to_string(), "", "none", "fail");
        let compared = project.asof(&format!("compare {} {n}", n - 1)).succeeds();
        compared.says(&["1 task: 100.0% before", &format!("The worlds differ in {part}.")]);
    }
}

#[test]
fn a_fix_of_one_task_hides_no_fall_of_another() {
    let project = Project::new(2);
    for (trials, status, said) in [
        (5, 1, "1 task fell beyond chance: t02."),
        (3, 0, "1 task fell, with too few separate trials to judge: t02."),
    ] {
        batch(&project, &format!("old{trials}"), &format!("--trials {trials}"), "t01", "fail");
        batch(&project, &format!("new{trials}"), &format!("--trials {trials}"), "t02", "fail");
        let compared =
            project.asof(&format!("compare old{trials} new{trials}")).output().exits(status);
        assert!(!compared.stdout.contains("no drop"), "{}", compared.stdout);
        compared.says(&["+0.0 points", said]);
    }
    let strict = project.asof("compare old3 new3 --strict").output().exits(1);
    strict.says(&["1 task always passed, and now failed: t02."]);
    project.asof("compare old3 old5 --strict").succeeds();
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
