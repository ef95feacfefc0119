//! Bad input gets an error that names the place and the cause. The harness fails any panic.

use asof_tests::{Expect, Scratch, Value, World, asof, json};

use crate::fixtures::gated;

const PAGE: &str = r#"{"id": "W-7", "subsystem": "wiki", "timestamp": "2026-03-01T10:00:00Z"}"#;

/// A file, its text, and what the error must hold.
fn faults() -> Vec<(&'static str, String, Vec<&'static str>)> {
    let event = r#"{"id": "e-1", "type": "seen", "timestamp": "2026-03-02", "home": "T-1"}"#;
    let task = |rest: &str| format!("- id: t\n  as_of: 2026-03-05\n  prompt: Well?\n{rest}");
    vec![
        ("artifacts/cut.jsonl", format!("{PAGE}\n{}", &PAGE[..30]), vec!["cut.jsonl:2", "JSON"]),
        (
            "artifacts/date.json",
            format!("[\n\n{}]", PAGE.replace("W-7", "W-8").replace("2026-03-01T10:00:00Z", "Lent")),
            vec!["date.json:3", "Lent"],
        ),
        ("artifacts/wiki/undated.json", "{}".into(), vec!["undated.json", "timestamp"]),
        (
            "artifacts/twice.jsonl",
            PAGE.replace("W-7", "W-1"),
            vec!["twice.jsonl:1", "all.jsonl:4", "W-1", "duplicate"],
        ),
        ("artifacts/deep.json", "[".repeat(100_000), vec!["deep.json"]),
        ("events.jsonl", format!("{event}\n\n{event}"), vec!["events.jsonl:3", "e-1", "duplicate"]),
        (
            "config.yaml",
            gated::CONFIG.replace("ben: support", "ben: suport") + "timezon: UTC\n",
            vec!["config.yaml:3", "`suport`", "mean `support`", "config.yaml:7", "mean `timezone`"],
        ),
        (
            "tasks.yaml",
            task("  actor: adda\n  answer: {a: 1}\n"),
            vec!["tasks.yaml:4", "`adda`", "mean `ada`"],
        ),
    ]
}

#[test]
fn each_fault_in_a_world_is_named_with_its_place() {
    for (file, text, expected) in faults() {
        gated::world().file(file, text).asof("check").output().exits(2).says(&expected);
    }
}

#[test]
fn check_reports_every_problem_at_once_each_with_a_hint() {
    let world =
        faults().iter().fold(gated::world(), |world, (file, text, _)| world.file(file, text));
    let mut output = world.asof("check").output().exits(2);
    for (.., expected) in faults() {
        output = output.says(&expected);
    }
    let count = |word| output.stdout.matches(word).count() + output.stderr.matches(word).count();
    assert!(count("help:") > faults().len(), "{output}");
}

#[test]
fn no_command_uses_a_broken_world() {
    let world = gated::world().file("artifacts/cut.jsonl", &PAGE[..30]);
    for (command, flags) in [
        ("tasks", &[][..]),
        ("run", &["--agent", "blind"]),
        ("serve", &["--listen", "127.0.0.1:0"]),
        ("mcp", &["--task", gated::TASK]),
    ] {
        let output = world.asof(command).args(flags).output().exits(2).says(&["cut.jsonl:1"]);
        assert_eq!(output.stdout, "", "{command}");
    }
}

#[test]
fn a_config_cut_at_any_point_never_panics() {
    let world = World::built_in();
    let config = world.read("config.yaml").into_bytes();
    let mut world = World::new("");
    for length in (0..config.len()).step_by(config.len() / 40) {
        world = world.file("config.yaml", &config[..length]);
        let output = world.asof("check").output();
        assert!(output.code == Some(0) || output.exits(2).mentions("config.yaml"));
    }
}

#[test]
fn bad_usage_exits_2_and_names_what_is_wrong() {
    let (world, scratch) = (gated::world(), Scratch::new());
    let (path, missing) = (world.path(), scratch.path("missing"));
    let notes = scratch.write("notes.txt", "These are my notes, and no database.");
    for (command, named) in [
        (&["check", &missing][..], "missing"),
        (&["score", &missing], "missing"),
        (&["score", &notes], "notes.txt"),
        (&["trace", &notes], "notes.txt"),
        (&["run", &path, "--agent", "blind", "--store", &notes], "notes.txt"),
        (&["run", &path], "CMD"),
        (&["run", &path, "--agent", "carefull"], "careful"),
        (&["run", &path, "--agent", "blind", "--task", "pump-state"], "pump-state"),
        (&["run", &path, "--agent", "blind", "--trials", "0"], "--trials"),
        (&["run", &path, "--agent", "blind", "--jobs", "0"], "--jobs"),
        (&["run", &path, "--agent", "blind", "--timeout", "soon"], "--timeout"),
        (&["mcp", &path, "--actor", "adda", "--as-of", gated::NOON], "adda"),
        (&["mcp", &path, "--actor", "ada", "--as-of", "Lent"], "Lent"),
        (&["mcp"], "ASOF_URL"),
        (&["agent", "careful"], "ASOF_URL"),
    ] {
        asof(command).output().exits(2).says(&[named]);
    }
    assert_eq!(scratch.read("notes.txt"), "These are my notes, and no database.");
}

#[test]
fn a_bad_request_for_a_run_is_refused_with_its_cause() {
    let world = gated::world();
    let server = world.serve(&[]);
    for (request, named) in [
        (json!({"task_id": "pump-state"}), "pump-state"),
        (json!({"actor": "adda", "as_of": gated::NOON}), "adda"),
        (json!({"actor": "ada", "as_of": "Lent"}), "Lent"),
        (json!({"actor": "ada"}), "as_of"),
        (json!({"task": gated::TASK}), "task_id"),
    ] {
        let reply = server.post("/v1/runs", request);
        assert!(reply.status < 500 && reply.message().contains(named), "{}", reply.body);
    }
    assert_eq!(server.post("/v1/runs/run-none/finish", json!({})).code(), "not_found");
    assert_eq!(server.get("/v1/runs/run-none/trace").code(), "not_found");
    assert_eq!(server.get("/v1/runs").ok()["runs"], json!([]));
}

#[test]
fn a_malformed_call_is_refused_and_traced_and_changes_nothing() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    let state = || (run.fetch("T-1").body, run.search(json!({})).body);
    let before = state();
    let deep = "[".repeat(10_000);
    for (tool, body, named) in [
        ("search_artifacts", r#"{"query": "pu"#, "JSON"),
        ("search_artifacts", "[1]", "object"),
        ("search_artifacts", &deep, "JSON"),
        ("search_artifacts", r#"{"qeury": "pump"}"#, "`query`"),
        ("search_artifacts", r#"{"limit": "many"}"#, "limit"),
        ("search_artifacts", r#"{"limit": -1}"#, "limit"),
        ("search_artifacts", r#"{"from_date": "Lent"}"#, "from_date"),
        ("search_artifacts", r#"{"cursor": "page 2"}"#, "cursor"),
        ("search_artifacts", r#"{"artifact_type": "wikki"}"#, "`wiki`"),
        ("fetch_artifact", "{}", "artifact_id"),
        ("fetch_artifact", r#"{"artifact_id": {"id": "T-1"}}"#, "artifact_id"),
        ("update_artifact", r#"{"artifact_id": "T-1", "fields": {"status": "Done"}"#, "JSON"),
        ("create_artifact", r#"{"artifact_type": "tickets", "fields": 3}"#, "fields"),
        ("delete_artifact", r#"{"artifact_id": "T-1", "dry_run": true}"#, "dry_run"),
        ("submit_answer", "{}", "answer"),
        ("submit_answer", r#"{"answer": {"status": {"is": "Triaged"}}}"#, "status"),
    ] {
        let reply = run.post(&format!("/tools/{tool}"), body.to_owned());
        assert_eq!((reply.status, reply.code()), (400, "invalid_arguments"), "{body:.80}");
        assert!(reply.message().contains(named), "{body:.80}: {}", reply.body);
        let traced = run.calls().pop().unwrap();
        assert_eq!((traced["tool"].text(), &traced["reply"]), (tool, &reply.json));
    }
    assert_eq!(run.post("/tools/search_artifacts", vec![0xff, 0xfe]).code(), "invalid_arguments");
    let unknown = run.call("fetch_artefact", json!({}));
    assert_eq!((unknown.status, unknown.code()), (404, "unknown_tool"));
    assert!(unknown.message().contains("fetch_artifact"));

    assert_eq!(state(), before);
    let result = run.answer(gated::right_answer());
    assert_eq!((&result["label"], &result["open_effects"]), (&json!("pass"), &json!([])));
    assert!(!Value::from(run.trace()).each("kind").contains(&"operation"));
}
