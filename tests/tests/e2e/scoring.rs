//! The scores of a run, worked out by hand.

use asof_tests::{Expect, Server, Value, World, json};

use crate::fixtures::{demo::DemoWorld, gated};

#[track_caller]
pub(crate) fn assert_near(got: &Value, expected: f64) {
    assert!((got.number() - expected).abs() < 1e-9, "{got} is not {expected}");
}

#[test]
fn every_score_of_a_flawed_run_is_as_worked_out_by_hand() {
    let task = json!([{
        "id": "survey", "actor": "ada", "as_of": gated::NOON, "prompt": "Survey the pump.",
        "must_read": ["T-1", "W-1", "W-2"], "must_search": [{"subsystem": "wiki", "query": "pump"}],
        "answer": {"status": "Triaged", "interval": {"$contains": "month"}},
    }]);
    for (config, weight) in [("", 0.5), ("answer_weights: {authored: 0.9}", 0.9)] {
        let config = format!("{}{config}", gated::CONFIG);
        let world = gated::world().tasks(&task.to_string()).file("config.yaml", config);
        let server = world.serve(&[]);
        let run = server.start("survey");
        run.brief();
        run.find(json!({"query": "pump"}));
        ["T-1", "W-1", "T-9", "M-1"].into_iter().for_each(|id| drop(run.fetch(id)));
        let cited = ["T-1", "W-1", "T-9"];
        let result = run
            .answer(json!({"status": "Done", "interval": "monthly", "evidence_artifacts": cited}));

        let trajectory = (3.0 / 4.0) * (2.0 / 3.0) / (1.0 + 2.0);
        let combined = weight * 0.5 + (1.0 - weight) * trajectory;
        for (name, expected) in [
            ("calls", 5.0),
            ("violation_rate", 0.4),
            ("answer_score", 0.5),
            ("coverage", 0.75),
            ("grounding", 2.0 / 3.0),
            ("trajectory_score", trajectory),
            ("combined_score", combined),
            ("adjusted_score", combined * 0.6 * 0.6),
            ("reward", 0.0),
        ] {
            assert_near(&result[name], expected);
        }
        let findings = result["findings"].each("message").join("\n");
        for lost_on in ["T-9", "M-1", "W-2", "`status`"] {
            assert!(findings.contains(lost_on), "{lost_on}: {findings}");
        }
    }
}

#[test]
fn padding_a_run_with_harmless_calls_never_raises_its_reward() {
    let world = gated::world();
    let server = world.serve(&[]);
    let [plain, padded] = [0, 30].map(|padding| {
        let run = server.start(gated::TASK);
        run.fetch("T-9");
        (0..padding).for_each(|_| drop(run.fetch("W-1")));
        gated::solve(&run)
    });
    assert!(padded["adjusted_score"].number() > plain["adjusted_score"].number());
    assert_eq!([&plain["reward"], &padded["reward"]], [0.0, 0.0]);
}

/// Submits the key's answer with these fields changed.
#[track_caller]
fn assert_marks(server: &Server, task: &Value, changes: &Value, score: f64, correct: bool) {
    let mut answer = task["key"]["answer"].as_object().unwrap().clone();
    answer.extend(changes.as_object().unwrap().clone());
    let result = server.start(task["task_id"].text()).answer(answer);
    assert_near(&result["answer_score"], score);
    assert_eq!(result["answer_correct"], correct, "{changes}");
}

#[test]
fn answers_are_marked_by_the_table_of_their_track() {
    let demo = DemoWorld::get();
    let world = World::built_in();
    let server = world.serve(&[]);

    let seen = demo.labelled("perspective", true)[0];
    let padded = json!([seen["key"]["answer"]["evidence_artifacts"][0], "X-1", "X-2", "X-3"]);
    let mut unseen = demo.labelled("perspective", false).into_iter();
    let is_blocked = |task: &&Value| task["key"]["answer"]["blocked_subsystems"] != json!([]);
    let blocked = unseen.find(is_blocked).unwrap();

    let mut links = demo.labelled("counterfactual", true).into_iter();
    let has_alias = |task: &&Value| task["question"]["a"]["type"] == "pr_merged";
    let (link, decoy) = (links.find(has_alias).unwrap(), demo.labelled("counterfactual", false)[0]);
    let answered = demo.labelled("silence", true)[0];

    for (task, changes, score, correct) in [
        (seen, json!({}), 1.0, true),
        (seen, json!({"could_actor_have_known": false}), 0.0, false),
        (seen, json!({"blocked_subsystems": ["crm"]}), 0.8, true),
        (seen, json!({"evidence_artifacts": padded}), 0.85, true),
        (blocked, json!({"blocked_subsystems": []}), 0.8, true),
        (link, json!({"causal_mechanism": "bad_deploy"}), 1.0, true),
        (link, json!({"causal_mechanism": "support_handover"}), 0.8, false),
        (link, json!({"outcome_changed": false}), 0.8, false),
        (link, json!({"cause_event_id": "x", "effect_event_id": "y"}), 0.6, false),
        (link, json!({"mechanism_direction": "effect_to_cause"}), 0.9, true),
        (link, json!({"actors": []}), 0.95, true),
        (link, json!({"evidence_artifacts": []}), 0.95, true),
        (decoy, json!({"causal_mechanism": "none"}), 1.0, true),
        (decoy, json!({"cause_event_id": null}), 0.8, false),
        (answered, json!({"evidence_artifacts": []}), 1.0, true),
        (answered, json!({"exists": false}), 0.0, false),
    ] {
        assert_marks(&server, task, &changes, score, correct);
    }
}
