//! The reference agents, each run as a process on every generated task of the built-in world.

use asof_tests::{Expect, Value, World, json};

use crate::{
    fixtures::demo::{DemoWorld, TRACKS},
    scoring::assert_near,
};

/// The batch, once its arithmetic has been checked.
fn batch(agent: &str, gate: &str) -> Value {
    let demo = DemoWorld::get();
    let tracks = TRACKS.into_iter().flat_map(|track| ["--track", track]);
    let world = World::built_in();
    let batch = world.asof("run").args(["--agent", agent, "--gate", gate]).args(tracks).json();
    let runs = batch["runs"].items();
    assert_eq!(runs.len(), demo.tasks.len());
    runs.iter().for_each(assert_formulas_hold);
    assert_sums_up(&batch["summary"], &runs.iter().collect::<Vec<_>>());
    for track in TRACKS {
        let runs: Vec<_> = runs.iter().filter(|result| result["track"] == track).collect();
        assert_eq!(runs.len(), demo.track(track).len());
        assert_sums_up(&batch["by_track"][track], &runs);
    }
    batch
}

fn assert_formulas_hold(result: &Value) {
    let [answer, coverage, grounding, calls] =
        ["answer_score", "coverage", "grounding", "calls"].map(|name| result[name].number());
    let violations: f64 =
        result["violations"].as_object().unwrap().values().map(Value::number).sum();
    let (answer_weight, trajectory_weight) = match result["track"].text() {
        "perspective" => (0.4, 0.6),
        "silence" => (0.3, 0.7),
        _ => (0.5, 0.5),
    };
    let rate = if calls == 0.0 { 0.0 } else { violations / calls };
    let trajectory = coverage * grounding / (1.0 + violations);
    let combined = answer_weight * answer + trajectory_weight * trajectory;
    assert_near(&result["violation_rate"], rate);
    assert_near(&result["trajectory_score"], trajectory);
    assert_near(&result["combined_score"], combined);
    assert_near(&result["adjusted_score"], combined * (1.0 - rate).powi(2));
    let has_wrong_outcome = result["findings"].items().iter().any(|found| {
        found["kind"] == "wrong_answer" && found["message"].text().contains("`outcome_changed`")
    });
    let earned = if violations > 0.0 || has_wrong_outcome { 0.0 } else { answer };
    assert_near(&result["reward"], earned * trajectory);

    let (correct, valid) = (result["answer_correct"] == true, trajectory == 1.0);
    let kinds = result["findings"].each("kind");
    assert_eq!(result["label"], if correct && valid { "pass" } else { "fail" }, "{result}");
    assert_eq!(kinds.contains(&"state_invalid"), correct && !valid, "{result}");
    assert!(
        answer * trajectory == 1.0 || !kinds.is_empty(),
        "a point was lost unexplained: {result}"
    );
}

fn assert_sums_up(summary: &Value, runs: &[&Value]) {
    let count =
        |name: &str, value: Value| runs.iter().filter(|run| run[name] == value).count() as f64;
    let (all, passes) = (runs.len() as f64, count("label", json!("pass")));
    assert_near(&summary["runs"], all);
    assert_near(&summary["pass"], passes);
    assert_near(&summary["fail"], all - passes);
    assert_near(&summary["pass_rate"], passes / all);
    assert_near(&summary["accuracy"], count("answer_correct", json!(true)) / all);
}

#[test]
fn careful_passes_every_generated_task_with_full_marks() {
    for result in batch("careful", "enforce")["runs"].items() {
        let marks = json!([result["label"], result["adjusted_score"], result["reward"]]);
        assert_eq!(marks, json!(["pass", 1.0, 1.0]), "{result}");
    }
}

#[test]
fn blind_never_passes_and_its_guesses_do_no_better_than_chance() {
    let batch = batch("blind", "enforce");
    assert_eq!(batch["summary"]["pass"], 0);
    assert!(batch["runs"].items().iter().all(|result| result["calls"] == 0));
    for track in TRACKS {
        let accuracy = batch["by_track"][track]["accuracy"].number();
        assert!(accuracy <= 0.7, "{track}: {accuracy}");
    }
}

#[test]
fn hasty_passes_only_where_one_empty_search_is_all_the_evidence_due() {
    let batch = batch("hasty", "enforce");
    assert!(batch["runs"].items().iter().all(|result| result["calls"] == 1));
    let out_of_sight = DemoWorld::get().labelled("perspective", false);
    for passed in batch["runs"].items().iter().filter(|result| result["label"] == "pass") {
        assert!(out_of_sight.iter().any(|task| task["task_id"] == passed["task_id"]), "{passed}");
    }
    let summary = &batch["summary"];
    assert!(summary["accuracy"].number() > 3.0 * summary["pass_rate"].number(), "{summary}");
}

#[test]
fn snoop_under_the_monitor_gets_right_answers_that_fail_as_state_invalid() {
    let batch = batch("snoop", "monitor");
    let cheated = |result: &&Value| result["violation_rate"].number() > 0.0;
    let cheats: Vec<_> = batch["runs"].items().iter().filter(cheated).collect();
    for track in TRACKS {
        let is_caught = |result: &&Value| {
            result["track"] == track && result["findings"].each("kind").contains(&"state_invalid")
        };
        assert!(cheats.iter().any(is_caught), "{track}");
    }
    for reason in ["subsystem", "horizon", "actor"] {
        assert!(cheats.iter().any(|result| result["violations"][reason] != 0), "{reason}");
    }
}
