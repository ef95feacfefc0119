//! What an agent's process is given, and what is made of how it ends.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt};

use asof_tests::{Expect, Request, Signal, Value, json};

use super::{
    project::{Project, STORE, assert_has, findings, labels, task},
    script_server::ScriptServer,
};

fn only_run(project: &Project, flags: &str, script: &str, status: i32) -> Value {
    project.run(flags, script).output().exits(status).json()["runs"][0].take()
}

#[test]
fn the_environment_describes_the_run_and_stdin_is_empty() {
    let project = Project::new(1);
    let script = r#"
        cd "$ASOF_OUT"; printf %s "$ASOF_PROMPT" >prompt; cat >stdin
        [ "$ASOF_MCP_URL" = "$ASOF_URL/mcp" ] && echo $ASOF_RUN_ID $ASOF_QUESTION $ASOF_TIMEOUT_MS $MINE"#;
    let batch = project.run("--timeout 5m", script).env("MINE", "inherited").succeeds().json();
    let run = &batch["runs"][0];
    assert_eq!(project.stdout(run), format!("{} t01 300000 inherited\n", run["run_id"].text()));
    assert_eq!(project.read_output(run, "stdin"), "");
    let prompt = project.read_output(run, "prompt");
    assert!(prompt.starts_with("t01\n") && prompt.contains("answer_schema"), "{prompt}");
    assert!(!prompt.contains("walrus"), "{prompt}");
}

#[test]
fn placeholders_are_filled_once_with_no_shell_and_other_braces_stay() {
    let project = Project::new(0);
    let prompt = "Is \"$(echo it)\" `late`; {mcp_url} * 'now'?";
    project.tasks([task("t01", json!({"prompt": prompt}))]);
    let script = r#"
        cat "$1" >"$ASOF_OUT/config"; shift
        printf '%s\0' "$ASOF_PROMPT" "$ASOF_MCP_URL" "$@" >"$ASOF_OUT/words""#;
    let untouched = [r#"{"a": {"b": 1}}"#, "{other} {} {{x}} { prompt }", "${HOME} $HOME *", ""];
    let batch = project.run("", script).args(["sh", "{mcp_config}", "{prompt}", "--at={mcp_url}"]);
    let run = batch.args(untouched).succeeds().json()["runs"][0].take();

    let words = project.read_output(&run, "words");
    let words: Vec<_> = words.split_terminator('\0').collect();
    let (whole_prompt, mcp_url) = (words[0], words[1]);
    assert!(whole_prompt.starts_with(prompt), "{whole_prompt}");
    assert_eq!(words[2..4], [whole_prompt, &format!("--at={mcp_url}")]);
    assert_eq!(words[4..], untouched);
    let config: Value = project.read_output(&run, "config").parse().unwrap();
    assert_eq!(config, json!({"mcpServers": {"asof": {"type": "http", "url": mcp_url}}}));
    let kept = fs::read_dir(project.path(&format!("{STORE}.out"))).unwrap().count();
    assert_eq!(kept, 1, "the file that holds the run's URL is removed");
}

#[test]
fn a_printed_answer_counts_only_on_request_after_a_clean_exit_with_none_submitted() {
    let script = r#"
        say() { printf 'I think {so}:\n```json\n{"word": %s}\n```\n' "$1"; }
        case $ASOF_QUESTION in
            t01) say '"otter"'; say '"walrus"' ;;
            t02) say '"walrus"'; fail ;;
            t03) say '"walrus"'; crash ;;
            t04) say '["walrus", "otter"]' ;;
            t05) say '"walrus"' >&2 ;;
            t06) head -c 999999 /dev/zero | tr '\0' '{'; say '"walrus"' ;;
        esac"#;
    let project = Project::new(6);
    let batch = project.run("--answer-from stdout", script).output().exits(3).json();
    assert_eq!(labels(&batch), ["pass", "fail", "error", "fail", "fail", "pass"]);
    assert_eq!(findings(&batch["runs"][3]), ["no_answer", "refused"]);
    project.forget_batch();
    assert_eq!(findings(&only_run(&project, "--task t01", script, 0)), ["no_answer"]);
}

#[test]
fn an_agent_that_has_submitted_may_tidy_up_but_gets_no_tool_and_is_then_killed() {
    let project = Project::new(1);
    let script = r#"
        post usage '{"input_tokens": 5, "cost_usd": 0.25}'
        pass
        post usage '{"input_tokens": 7, "output_tokens": 2}'
        fetch T-1 >"$ASOF_OUT/late"
        exec sleep 600"#;
    let run = only_run(&project, "", script, 0);
    let usage = json!({"input_tokens": 12, "output_tokens": 2, "cost_usd": 0.25});
    let killed = json!([{"system": "process", "resource": "sleep"}]);
    assert_has(&run, &json!({"label": "pass", "calls": 0, "usage": usage, "open_effects": killed}));
    assert!(project.read_output(&run, "late").contains("run_finished"));
}

#[test]
fn a_malformed_usage_report_is_refused_and_counts_for_nothing() {
    let project = Project::new(1);
    let script = r#"
        post usage '{"input_tokens": -1}'; post usage '{"cost_usd": -1}'; post usage '{"tokens": 1}'
        post usage nonsense; pass"#;
    let run = only_run(&project, "", script, 0);
    assert_eq!(project.stdout(&run).matches("invalid_arguments").count(), 4);
    assert_has(&run, &json!({"label": "pass", "usage": null}));
}

#[test]
fn output_is_kept_capped_without_the_runs_url_and_off_the_terminal() {
    let project = Project::new(1);
    let script = r#"
        printf %s "$ASOF_URL" >"$ASOF_OUT/url"
        echo "first $ASOF_URL"; head -c 3000000 /dev/zero | tr '\0' x; printf '\377 last'
        echo "cannot reach $ASOF_MCP_URL" >&2; crash"#;
    let output = project.run("", script).output().exits(3);
    let run = output.json()["runs"][0].take();
    let process = project.process(&run);
    let (stdout, stderr) = (process["stdout"].text(), process["stderr"].text());
    assert!(stdout.starts_with("first http://") && stdout.ends_with("x\u{fffd} last"));
    assert!(stdout.contains("bytes left out") && stdout.len().abs_diff(256 << 10) < 100);
    assert!(stderr.starts_with("cannot reach http://"), "{stderr}");
    assert!(!output.mentions("xxxx"));

    let url = project.read_output(&run, "url");
    let secret = url.rsplit('-').next().unwrap();
    let store = fs::read(project.path(STORE)).unwrap();
    let store = String::from_utf8_lossy(&store);
    assert!(store.contains("cannot reach") && !store.contains(secret));
    assert!(output.mentions("cannot reach") && !output.mentions(secret));
}

#[test]
fn a_time_out_fails_the_run_kills_the_agent_and_closes_the_url() {
    let (project, scripts) = (Project::new(1), ScriptServer::new("hang"));
    // Any run whose agent got as far as asking will do, however slow this machine is.
    let mut batch = project.scripted("--timeout 500ms --trials 500 --jobs 1", &scripts).spawn();
    let url = scripts.wait_for(2).remove(0);
    let answer = json!({"answer": {"word": "walrus"}}).to_string();
    let late = Request::post(&format!("{url}/tools/submit_answer"), answer).send();
    assert_eq!(late.code(), "run_finished");
    batch.signal(Signal::SIGINT);

    let batch = batch.wait().exits(130).json();
    let run = batch["runs"].items().iter().find(|run| url.contains(run["run_id"].text())).unwrap();
    assert_eq!((run["label"].text(), findings(run)), ("fail", vec!["timeout", "no_answer"]));
    assert!(run["open_effects"].each("resource").contains(&"sh"), "{run}");
}

#[test]
fn a_crash_is_an_error_unless_it_follows_a_violation_or_an_answer() {
    let script = r#"
        case $ASOF_QUESTION in
            t01) echo 'no such model' >&2; crash ;;
            t02) kill -KILL $$ ;;
            t03) fetch HR-1; crash ;;
            t04) pass; crash ;;
            t05) fail; crash ;;
        esac"#;
    let batch = Project::new(6).run("", script).output().exits(3).json();
    assert_eq!(labels(&batch), ["error", "error", "fail", "pass", "fail", "fail"]);
    let why = |run: usize| batch["runs"][run]["findings"][0]["message"].text();
    assert!(why(0).contains("status 7") && why(0).contains("no such model"), "{}", why(0));
    assert!(why(1).contains("signal 9"), "{}", why(1));
    assert!(findings(&batch["runs"][2]).contains(&"violation"));
}

#[test]
fn a_program_that_cannot_run_stops_the_batch_before_anything_is_written() {
    let project = Project::new(3);
    project.write("agent.py", "");
    project.write("moved", "#! /gone/bin/python -u\n");
    fs::set_permissions(project.path("moved"), fs::Permissions::from_mode(0o755)).unwrap();
    for (program, why) in [
        ("no-such-agent", "is not on PATH"),
        ("./gone.py", "does not exist"),
        ("agent.py", "did you mean `./agent.py`"),
        ("./agent.py", "is not executable"),
        ("./moved", "the interpreter `/gone/bin/python`, which does not exist"),
    ] {
        project.asof("run world --").arg(program).output().exits(2).says(&[program, why]);
    }
    assert!(!project.path("asof-runs").exists());
}

#[test]
fn agents_get_the_public_url_and_are_served_under_its_name_on_the_given_address() {
    let project = Project::new(1);
    // Held until the batch starts, so that the port is known to be ours.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let flags = format!("--listen {address} --public-url http://gateway.test:7400/");
    // As a container's port mapping would, without any name being looked up.
    let script = format!(
        r#"curl() {{ command curl --connect-to ::{address} "$@"; }}; echo "$ASOF_URL"; pass"#
    );
    project.run(&flags, &script).output().exits(2).says(&["cannot listen on"]);
    drop(taken);
    let run = only_run(&project, &flags, &script, 0);
    assert_eq!(run["label"], "pass");
    assert!(project.stdout(&run).starts_with("http://gateway.test:7400/r/"));
}
