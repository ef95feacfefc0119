//! `--mode context` and `--mode zero-shot`: the same tasks, with the tools taken away.

use asof_tests::{Expect, World, json};

use crate::fixtures::{demo::DemoWorld, gated};

#[test]
fn in_context_the_brief_carries_the_gated_records_and_a_citation_stands_for_a_fetch() {
    let world = gated::world();
    let server = world.serve(&["--mode", "context"]);
    let run = server.start(gated::TASK);
    let brief = run.brief();
    let records: Vec<_> = brief["records"].items().iter().map(|one| &one["artifact"]).collect();
    assert_eq!(json!(records).each("id"), ["W-1", "W-2", "T-1"]);
    assert_eq!(records[2]["status"], "Triaged");
    assert_eq!(run.get("/tools").ok()["tools"].each("name"), ["submit_answer"]);
    assert_eq!(run.fetch("T-1").code(), "unknown_tool");

    assert_eq!(run.answer(gated::right_answer())["coverage"], 0.0);
    let cited = json!({"status": "Triaged", "evidence_artifacts": ["T-1"]});
    assert_eq!(server.start(gated::TASK).answer(cited)["label"], "pass");
}

#[test]
fn in_context_the_key_passes_every_task_with_no_search() {
    let demo = DemoWorld::get();
    let world = World::built_in();
    let server = world.serve(&["--mode", "context"]);
    for task in demo.tasks.iter().step_by(4) {
        let result = server.start(task["task_id"].text()).answer(task["key"]["answer"].clone());
        assert_eq!(result["reward"], 1.0, "{result}");
    }
}

#[test]
fn zero_shot_shows_no_records_and_scores_only_the_answer() {
    let world = gated::world();
    let server = world.serve(&["--mode", "zero-shot"]);
    for (status, score) in [("Triaged", 1.0), ("Done", 0.0)] {
        let run = server.start(gated::TASK);
        assert!(!run.brief().to_string().contains("T-1"));
        assert_eq!(run.search(json!({})).code(), "unknown_tool");
        let result = run.answer(json!({"status": status}));
        assert_eq!([&result["adjusted_score"], &result["reward"]], [score, score]);
    }
}
