//! A batch's summary, against figures worked out apart from the product.

use std::collections::BTreeMap;

use asof_tests::{Expect, World, json};

use super::{
    project::{Project, STORE, assert_has},
    script_server::ScriptServer,
};

#[test]
fn one_pass_of_four_with_three_errors_is_25_percent_and_at_most_100() {
    let (project, scripts) = (Project::new(4), ScriptServer::new("pass crash"));
    let batch = project.scripted("", &scripts).output().exits(3).json();
    // Wilson's low end for 1 of 4, and his high end for 4 of 4.
    let expected = json!({
        "runs": 4, "pass": 1, "fail": 0, "unresolved": 0, "error": 3, "units": 4,
        "pass_rate": 0.25, "pass_rate_upper": 1.0, "ci95": [0.04559, 1.0],
        "pass_at_k": {"1": 0.25}, "accuracy": 1.0, "usage": null,
    });
    assert_has(&batch["summary"], &expected);
    assert_eq!(batch["by_track"], json!({"authored": batch["summary"]}));
    project.asof(&format!("score {STORE}")).output().exits(3).says(&["25.0% to 100.0%"]);
}

#[test]
fn independent_runs_get_the_textbook_wilson_interval() {
    let (project, scripts) = (Project::new(10), ScriptServer::new("fail fail pass"));
    let summary = project.scripted("", &scripts).succeeds().json()["summary"].take();
    assert_has(&summary, &json!({"pass_rate": 0.8, "ci95": [0.49016, 0.94332]}));
}

#[test]
fn trials_that_always_agree_add_no_certainty() {
    let project = Project::new(4);
    let script = "case $ASOF_QUESTION in t01|t02) pass ;; *) fail ;; esac";
    let summary = project.run("--trials 3", script).succeeds().json()["summary"].take();
    // Wilson's for 2 of 4. For 6 of 12 it would be 0.254 to 0.746.
    assert_has(&summary, &json!({"runs": 12, "ci95": [0.15004, 0.84996]}));
    project.forget_batch();
    let one_task = project.run("--trials 3 --task t01", script).succeeds().json();
    assert_has(&one_task["summary"], &json!({"runs": 3, "ci95": null}));
}

#[test]
fn pass_at_k_and_pass_hat_k_are_the_unbiased_estimators() {
    // A row is a trial. The tasks pass 4, 2 and 1 times of 4, or the last twice if its error is a pass.
    let scripts = ScriptServer::new(
        "pass pass fail
         pass fail crash
         pass pass fail
         pass fail pass",
    );
    let project = Project::new(3);
    let batch = project.scripted("--trials 4 --jobs 1", &scripts).output().exits(3).json();
    let mean = |tasks: [f64; 3]| tasks.iter().sum::<f64>() / 3.0;
    let expected = json!({
        "pass_at_k": {
            "1": 7.0 / 12.0, "2": mean([1.0, 5.0 / 6.0, 0.5]), "3": mean([1.0, 1.0, 0.75]), "4": 1.0,
        },
        "pass_hat_k": {
            "1": 7.0 / 12.0, "2": mean([1.0, 1.0 / 6.0, 0.0]), "3": 1.0 / 3.0, "4": 1.0 / 3.0,
        },
        "pass_at_k_upper": {"1": 8.0 / 12.0, "2": mean([1.0, 5.0 / 6.0, 5.0 / 6.0]), "3": 1.0, "4": 1.0},
        "pass_hat_k_upper": {
            "1": 8.0 / 12.0, "2": mean([1.0, 1.0 / 6.0, 1.0 / 6.0]), "3": 1.0 / 3.0, "4": 1.0 / 3.0,
        },
        "pass_rate_upper": 8.0 / 12.0,
        "accuracy": 7.0 / 11.0,
    });
    assert_has(&batch["summary"], &expected);
    let text = project.asof(&format!("score {STORE}")).output();
    text.says(&["pass@4 100.0%, pass^4 33.3%"]);
}

#[test]
fn runs_in_error_leave_a_range_for_any_and_for_all_of_k_trials() {
    let (project, scripts) = (Project::new(2), ScriptServer::new("pass crash crash crash"));
    project.scripted("--trials 2 --jobs 1", &scripts).output().exits(3);
    let text = project.asof(&format!("score {STORE}")).output();
    text.says(&["pass@2 50.0% to 100.0%, pass^2 0.0% to 100.0%"]);
}

#[test]
fn runs_that_share_a_layer_are_one_unit_with_no_figure_that_needs_independence() {
    let batch = Project::new(2).run("--trials 2 --isolation shared", "pass").succeeds().json();
    let expected = json!({"pass": 4, "units": 1, "ci95": null, "pass_at_k": null, "pass_hat_k": null,
            "pass_at_k_upper": null, "pass_hat_k_upper": null});
    assert_has(&batch["summary"], &expected);
    assert!(batch["summary"]["withheld"].text().contains("not independent"));
}

#[test]
fn violation_rates_are_over_calls_and_usage_over_the_runs_that_report_it() {
    let script = r#"
        case $ASOF_QUESTION in
            t01) fetch T-1; fetch T-1; fetch T-1; fetch HR-1; pass
                 post usage '{"input_tokens": 100, "output_tokens": 10, "cost_usd": 0.5}' ;;
            t02) fetch T-1; post usage '{"input_tokens": 20, "cost_usd": 0.125}'; crash ;;
            t03) pass ;;
        esac"#;
    let project = Project::new(3);
    let expected = json!({
        "violation_rate": 0.2,
        "violation_rates": {"subsystem": 0.2, "horizon": 0, "actor": 0, "write": 0},
        "state_invalid": 1,
        // The first run's trajectory is 1/2 and a quarter of its calls violate; the last is whole.
        // A violation earns no reward.
        "mean_reward": (0.0 + 1.0) / 2.0,
        "mean_adjusted_score": (0.75 * 0.75 * 0.75 + 1.0) / 2.0,
        "usage": {"input_tokens": 120, "output_tokens": 10, "cost_usd": 0.625},
        "usage_reported_by": 2,
    });
    assert_has(&project.run("", script).output().exits(3).json()["summary"], &expected);
    let text = project.asof(&format!("score {STORE}")).output();
    text.says(&["120 tokens in, 10 tokens out, $0.6250, in 2 runs"]);
}

#[test]
fn the_perspective_track_is_broken_down_by_the_keys_reason() {
    let world = World::built_in();
    let mut expected = BTreeMap::new();
    for task in world.asof("tasks").arg("--keys").json()["tasks"].items() {
        if task["track"] == "perspective" {
            let reason = task["key"]["reason"].as_str().unwrap_or("visible");
            *expected.entry(reason.to_owned()).or_insert(0) += 1;
        }
    }
    assert_eq!(Vec::from_iter(expected.keys()), ["actor", "horizon", "subsystem", "visible"]);

    let flags = "--track perspective --mode zero-shot --answer-from stdout -- echo";
    let batch = world.asof("run").args(flags.split(' '));
    let batch = batch.arg(r#"{"could_actor_have_known": false}"#).json();
    assert_eq!(batch["by_reason"].as_object().unwrap().len(), expected.len());
    for (reason, runs) in expected {
        let pass = if reason == "visible" { 0 } else { runs };
        assert_has(&batch["by_reason"][reason], &json!({"runs": runs, "pass": pass}));
    }
}
