//! `asof run`: an outside process for each run, and what its ending means.

use std::collections::BTreeSet;

use asof_tests::{Command, Expect, Scratch, Value, World, asof, json, repository};

use crate::fixtures::gated;

/// Gives a script `call(tool, **arguments)` and `solve()`.
const PRELUDE: &str = r#"
import json, os, sys, time, urllib.error, urllib.request
def call(tool, **arguments):
    url = os.environ["ASOF_URL"] + "/tools/" + urllib.parse.quote(tool)
    try:
        return json.load(urllib.request.urlopen(url, json.dumps(arguments).encode()))
    except urllib.error.HTTPError as refusal:
        return json.load(refusal)
def solve():
    ticket = call("fetch_artifact", artifact_id="T-1")["artifact"]
    call("submit_answer", answer={"status": ticket["status"]})
"#;

fn run_script(world: &World, flags: &[&str], script: &str) -> Command {
    let run = world.asof("run").args(["--track", "authored"]).args(flags);
    run.args(["--", "python3", "-c", &format!("{PRELUDE}{script}")])
}

#[test]
fn the_example_agent_is_graded_on_every_track() {
    let world = World::built_in();
    let tasks = world.asof("tasks").json();
    let mut run = world.asof("run");
    for track in ["perspective", "counterfactual", "silence", "authored"] {
        let task = tasks["tasks"].items().iter().find(|task| task["track"] == track).unwrap();
        run = run.args(["--task", task["task_id"].text()]);
    }
    let batch =
        run.args(["--", "python3"]).arg(repository().join("examples/minimal_agent.py")).json();
    assert_eq!(batch["runs"].items().len(), 4);
    for result in batch["runs"].items() {
        assert_eq!(json!([result["label"], result["calls"]]), json!(["fail", 1]), "{result}");
        assert!(!result["findings"].each("kind").contains(&"no_answer"), "{result}");
    }
}

#[test]
fn an_agent_is_told_its_run_by_environment_and_by_arguments() {
    let script = r#"
env, (prompt, mcp_url, config, literal) = os.environ, sys.argv[1:]
assert env["ASOF_QUESTION"] == call("get_brief")["prompt"] and env["ASOF_QUESTION"] in prompt
assert prompt == env["ASOF_PROMPT"] and "status" in prompt and "Triaged" not in prompt
assert mcp_url == env["ASOF_MCP_URL"] == env["ASOF_URL"] + "/mcp"
assert mcp_url in open(config).read() and literal == "$HOME; *"
assert os.path.isdir(env["ASOF_OUT"]) and env["ASOF_RUN_ID"]
solve()
"#;
    let world = gated::world();
    let run = run_script(&world, &[], script);
    let batch = run.args(["{prompt}", "{mcp_url}", "{mcp_config}", "$HOME; *"]).json();
    assert_eq!(batch["runs"].each("label"), ["pass"]);
}

#[test]
fn each_task_and_trial_gets_one_run() {
    let flags = ["--agent", "blind", "--sample", "4", "--trials", "3", "--jobs", "4"];
    let batch = World::built_in().asof("run").args(flags).json();
    let runs = batch["runs"].items();
    let slots: BTreeSet<_> =
        runs.iter().map(|r| (r["task_id"].text(), r["trial"].as_u64())).collect();
    let tasks = BTreeSet::from_iter(batch["runs"].each("task_id"));
    assert_eq!((runs.len(), slots.len(), tasks.len()), (12, 12, 4));
}

#[test]
fn the_way_an_agent_ends_decides_between_fail_and_error() {
    let world = gated::world();
    for (script, label, status) in [
        ("solve()", "pass", 0),
        ("solve(); sys.exit(1)", "pass", 0),
        ("pass", "fail", 0),
        ("sys.exit(1)", "error", 3),
        ("call('fetch_artifact', artifact_id='T-9'); sys.exit(1)", "fail", 0),
    ] {
        let batch = run_script(&world, &["--json"], script).output().exits(status).json();
        let result = &batch["runs"][0];
        assert_eq!(result["label"], label, "{script}");
        assert_eq!(result["reward"].is_null(), label == "error", "{script}");
    }
}

#[test]
fn an_agent_that_outstays_its_timeout_fails() {
    let flags = ["--task", gated::TASK, "--timeout", "200ms", "--", "sleep", "600"];
    assert_eq!(gated::world().asof("run").args(flags).json()["runs"].each("label"), ["fail"]);
}

#[test]
fn errors_are_neither_dropped_nor_called_failures() {
    let task = |id| json!({"id": id, "actor": "ada", "as_of": gated::NOON, "prompt": id, "answer": {"status": "Triaged"}});
    let world = gated::world().tasks(&json!(["easy", "b", "c", "d"].map(task)).to_string());
    let script = "solve() if os.environ['ASOF_QUESTION'] == 'easy' else sys.exit(1)";
    let summary = &run_script(&world, &["--json"], script).output().exits(3).json()["summary"];
    let counts = ["runs", "pass", "fail", "error", "pass_rate", "pass_rate_upper"];
    assert_eq!(counts.map(|name| summary[name].number()), [4.0, 1.0, 0.0, 3.0, 0.25, 1.0]);
}

#[test]
fn nothing_that_an_agent_writes_can_steer_the_terminal() {
    let script = r#"
text = "\x1b]0;title\x07\x1b[2J\x9b2J\r\u202eMARK\nforged line"
print(text); print(text, file=sys.stderr)
call(text); call("fetch_artifact", artifact_id=text); call("search_artifacts", query=text)
call("search_artifacts", **{text: 1})
call("submit_answer", answer={"status": text, "evidence_artifacts": [text], "reasoning": text})
"#;
    let world = gated::world();
    let store = world.beside("runs.db");
    let crash = "print('\\x1b[2JMARK', file=sys.stderr); sys.exit(1)";
    for output in [
        run_script(&world, &["--store", &store], script).succeeds(),
        run_script(&world, &[], crash).output().exits(3),
        asof(["score", &store]).succeeds(),
        asof(["trace", &store]).succeeds().says(&["MARK"]),
    ] {
        let shown = format!("{}{}", output.stdout, output.stderr);
        assert!(!shown.contains(['\x1b', '\x07', '\u{9b}', '\r', '\u{202e}']), "{shown:?}");
        assert!(!shown.lines().any(|line| line.starts_with("forged")), "{shown}");
    }
}

#[test]
fn an_agents_output_stays_out_of_stdout_and_its_url_out_of_the_store() {
    let (world, kept) = (gated::world(), Scratch::new());
    let script = "url = os.environ['ASOF_URL']; print('chat' + 'ter', url, url, file=sys.stderr); print('chat' + 'ter', url); solve()";
    let output = run_script(&world, &["--store", &kept.path("runs.db")], script).succeeds();
    assert!(!output.stdout.contains("chatter"), "{output}");
    let stored = kept.read("runs.db");
    let is_secret =
        |rest: &str| rest.bytes().take(48).all(|b| b.is_ascii_alphanumeric() || b == b'-');
    assert!(stored.contains("chatter") && !stored.split("/r/").skip(1).any(is_secret));
}

#[test]
fn a_batch_with_no_store_named_is_kept_in_the_working_folder_and_says_where() {
    let (world, folder) = (gated::world(), Scratch::new());
    let output = run_script(&world, &[], "solve()").in_folder(folder.root()).succeeds();
    let printed = format!("{} {}", output.stdout, output.stderr);
    let is_store = |word: &&str| word.contains("asof-runs/") && word.ends_with(".db");
    let store = printed.split([' ', '\n', '`']).find(is_store).expect(&printed);
    let scored: Value = asof(["score", store]).in_folder(folder.root()).json();
    assert_eq!(scored["summary"]["pass"], 1);
}

#[test]
fn an_interpreter_that_is_linked_from_the_worlds_folder_is_not_hidden() {
    let world = crate::fixtures::gated::world().file("venv/note", "");
    let folder = format!("{}/venv", world.path());
    std::os::unix::fs::symlink("/bin/sh", format!("{folder}/own-sh")).unwrap();
    for (number, program) in [&*format!("{folder}/own-sh"), "own-sh"].into_iter().enumerate() {
        let batch = world.asof("run").env("PATH", &folder).args(["--json", "--store"]);
        let batch = batch.args([&world.beside(&format!("{number}.db")), "--", program, "-c", ":"]);
        assert_eq!(batch.succeeds().json()["summary"]["error"], 0);
    }
}
