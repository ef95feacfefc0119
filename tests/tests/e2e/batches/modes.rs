//! `--mode context` and `--mode zero-shot`.

use asof_tests::{Expect, Value, World, json};

use super::project::{Project, findings, labels, record, task};

/// Keeps what it was given, tries a tool, and gives the right answer, citing what its prompt says.
const CITER: &str = r#"
    curl -s "$ASOF_URL/brief" >"$ASOF_OUT/brief"; curl -s "$ASOF_URL/tools" >"$ASOF_OUT/tools"
    printf %s "$ASOF_PROMPT" >"$ASOF_OUT/prompt"; fetch T-1 >"$ASOF_OUT/fetch"
    call submit_answer '{"answer": {"word": "walrus", "evidence_artifacts": '"$ASOF_QUESTION}}""#;

fn citing(id: &str, cited: &[&str]) -> Value {
    let search = json!([{"subsystem": "jira", "query": "refund"}]);
    let prompt = json!(cited).to_string();
    task(id, json!({"prompt": prompt, "must_read": ["T-1"], "must_search": search}))
}

/// The brief of a run whose only tool must have been `submit_answer`.
fn brief_without_tools(project: &Project, run: &Value) -> Value {
    let read = |name| project.read_output(run, name).parse::<Value>().unwrap();
    assert_eq!(read("tools")["tools"].each("name"), ["submit_answer"]);
    assert_eq!(read("fetch")["error"]["code"], "unknown_tool");
    read("brief")
}

fn ids(brief: &Value) -> Vec<&str> {
    brief["records"].items().iter().map(|record| record["artifact"]["id"].text()).collect()
}

#[test]
fn a_context_holds_the_gated_records_in_time_order_and_a_citation_stands_for_a_fetch() {
    let project = Project::new(0);
    let revisions = json!([{"timestamp": "2026-03-09T09:00:00Z", "set": {"title": "unseen"}}]);
    project.artifacts(&[
        record("T-1", "jira", json!({"title": "Checkout errors", "revisions": revisions})),
        record("T-2", "jira", json!({"timestamp": "2026-02-01T09:00:00Z"})),
        record("T-3", "jira", json!({"timestamp": "2026-03-09T09:00:00Z", "title": "unseen"})),
        record("T-4", "jira", json!({"visible_to": ["role:manager"], "title": "unseen"})),
        record("HR-1", "hr", json!({"title": "unseen"})),
    ]);
    project.tasks([citing("a", &["T-1"]), citing("b", &["T-2"]), citing("c", &["T-1", "HR-1"])]);
    for gate in ["enforce", "monitor"] {
        let batch = project.run(&format!("--mode context --gate {gate}"), CITER).succeeds().json();
        let runs = batch["runs"].items();
        assert_eq!(labels(&batch), ["pass", "fail", "fail"]);
        assert!(findings(&runs[1]).contains(&"missing_evidence"));
        assert!(findings(&runs[2]).contains(&"ungrounded"));
        assert_eq!(ids(&brief_without_tools(&project, &runs[0])), ["T-2", "T-1"]);
        let prompt = project.read_output(&runs[0], "prompt");
        assert!(prompt.contains("Checkout errors") && !prompt.contains("unseen"), "{prompt}");
        project.forget_batch();
    }
}

#[test]
fn a_context_that_cannot_hold_everything_says_so_and_keeps_the_required_record() {
    let project = Project::new(0);
    let filler = json!({"body": "lorem ".repeat(200), "timestamp": "2026-03-02T09:00:00Z"});
    let mut records: Vec<_> =
        (2..200).map(|n| record(&format!("T-{n}"), "jira", filler.clone())).collect();
    records.push(record("T-1", "jira", json!({"body": "ipsum ".repeat(1000)})));
    project.artifacts(&records);
    project.tasks([citing("a", &["T-1"])]);
    let run = project.run("--mode context", CITER).succeeds().json()["runs"][0].take();
    assert_eq!(run["label"], "pass");
    let brief = brief_without_tools(&project, &run);
    assert_eq!(ids(&brief)[0], "T-1");
    let size: usize = brief["records"].items().iter().map(|record| record.to_string().len()).sum();
    assert!((55_000..=60_000).contains(&size), "{size}");
    assert!(brief["instructions"].text().contains("up to 60000 bytes"));
}

#[test]
fn generated_tasks_can_be_solved_from_their_context_alone() {
    let flags = ["--mode", "context", "--agent", "careful", "--sample", "24"];
    let batch = World::built_in().asof("run").args(flags).json();
    for track in ["perspective", "counterfactual", "silence"] {
        assert_eq!(batch["by_track"][track]["pass_rate"], 1.0, "{}", batch["by_track"]);
    }
}

#[test]
fn zero_shot_gives_no_records_and_scores_only_the_answer() {
    let project = Project::new(0);
    project.tasks([
        citing("a", &["HR-1"]),
        task("b", json!({"prompt": "[]", "answer": {"word": "x"}})),
    ]);
    let batch = project.run("--mode zero-shot", CITER).succeeds().json();
    let runs = batch["runs"].items();
    assert_eq!(labels(&batch), ["pass", "fail"]);
    assert_eq!([0, 1].map(|run| runs[run]["adjusted_score"].number()), [1.0, 0.0]);
    assert!(brief_without_tools(&project, &runs[0]).get("records").is_none());
    assert!(!project.read_output(&runs[0], "prompt").contains("Checkout errors"));
}

#[test]
fn a_task_that_needs_a_write_is_left_out_where_there_are_no_tools() {
    let project = Project::new(0);
    let expect = json!([{"artifact": "T-1", "fields": {"status": "Done"}}]);
    project.tasks([task("ask", json!({})), task("write", json!({"expect": expect}))]);
    for mode in ["context", "zero-shot"] {
        let named = project.run(&format!("--mode {mode} --task write"), "pass");
        named.output().exits(2).says(&["needs tools"]);
        let batch = project.run(&format!("--mode {mode}"), "pass").succeeds().json();
        assert_eq!(batch["runs"].each("task_id"), ["ask"]);
        project.forget_batch();
    }
}
