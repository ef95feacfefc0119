//! The vendors' own clients, unmodified, and given only a URL.

use std::path::Path;

use asof_tests::{
    Command, Expect, Run, Scratch, Server, Value, asof, json, python_with, repository,
};

use super::{office::office, slack_ok};

/// Runs a script of `tests/python/vendors`, and gives what it prints.
fn client(script: &str, mode: &str, run: &Run<'_>) -> Value {
    let python = python_with("vendors");
    let modules = Path::new(&python).ancestors().nth(2).unwrap().join("node_modules");
    Command::new(if script.ends_with(".py") { &python } else { "node" })
        .arg(repository().join("tests/python/vendors").join(script))
        .arg(mode)
        .env("NODE_PATH", modules)
        .env("ASOF_SLACK_URL", format!("{}/slack/api/", run.url))
        .env("ASOF_JIRA_URL", format!("{}/jira", run.url))
        .succeeds()
        .json()
}

fn passes(script: &str, task: &str) {
    let world = office(
        "delays:
  default: {latency: 20ms, commit: 90s}
  slack.chat.postMessage: {faults: {rate_limited: 0.3}}
  slack.conversations.history: {faults: {rate_limited: 0.3}}
  jira.search: {faults: {rate_limited: 0.3}}",
    );
    let server = world.serve(&["--max-calls", "200"]);
    let run = server.start(task);
    let result = run.answer(client(script, "work", &run));
    assert_eq!((result["label"].text(), result["reward"].number()), ("pass", 1.0), "{result}");
    assert!(!result["findings"].each("kind").contains(&"unsupported"), "{result}");
    let calls = run.calls();
    assert!(calls.iter().any(|call| call["outcome"]["refusal"]["code"] == "rate_limited"));
    let trace = json!(calls).to_string();
    assert!(!trace.contains("any-token") && !trace.contains(&run.url));
}

#[test]
fn slack_sdk_passes_a_task() {
    passes("slack_agent.py", "slack");
}

#[test]
fn slack_web_api_passes_a_task() {
    passes("slack_agent.cjs", "slack");
}

#[test]
fn jira_passes_a_task() {
    passes("jira_agent.py", "jira");
}

#[test]
fn mcp_atlassian_passes_a_task() {
    passes("atlassian_agent.py", "jira");
}

#[test]
fn jira_js_passes_a_task_on_version_3() {
    let world = office("delays: {default: {latency: 20ms, commit: 90s}}");
    let server = world.serve(&[]);
    let run = server.start("close");
    let result = run.answer(client("jira_agent.cjs", "work", &run));
    assert_eq!((result["label"].text(), result["reward"].number()), ("pass", 1.0), "{result}");
}

fn imported(format: &str, source: &str, flags: &[&str], scratch: &Scratch) -> Server {
    let (source, world) =
        (repository().join("tests/tests/e2e/import/fixtures").join(source), scratch.path("world"));
    asof(["import", format]).arg(source).arg(&world).args(flags).succeeds();
    asof(["serve", &world, "--listen", "127.0.0.1:0"]).listen()
}

#[test]
fn an_imported_slack_is_shown_as_each_person_saw_it_then() {
    let scratch = Scratch::new();
    let server = imported("slack", "slack", &[], &scratch);
    let users = slack_ok(&server.explore("maria", "2026-03-03"), "users.list", json!({}));
    let mention = |name: &str| {
        format!(
            "<@{}>",
            users["members"].items().iter().find(|u| u["name"] == name).unwrap()["id"].text()
        )
    };
    // The channel was still called `lobby` at first.
    let first = |general: &str| {
        format!(
            "1772442000.000100 maria: {} see the graph (<https://example.com/a?b=1&amp;c=2>) in {general} or \
             #private-channel <!here> 1 &lt; 2",
            mention("sam")
        )
    };
    let bot = "1772442120.000100 a bot: Build 41\nfailed on main";
    // The export has no text for Sam's message from before its edit.
    let early = json!([
        first("#general"),
        "1772442060.000100 sam: ",
        bot,
        "1772442180.000100 noor: Lunch at one",
        "1772442240.000100 maria: Wrong window"
    ]);
    let late = json!([
        first("<#C01|general>"),
        "1772445600.000200 sam: Looking",
        "1772442060.000100 sam: Rollback is at noon",
        bot,
        "1772442180.000100 noor: Lunch at two",
        "1772452800.000100 maria: renamed the channel"
    ]);
    let direct = json!(["1772442000.000400 sam: Got a minute?"]);
    let leads = [
        "1772442000.000300 maria: Budget first draft",
        &format!("1772443000.000100 lars: {} has left the group", mention("lars")),
        &format!("1772444000.000100 noor: {} has joined the channel", mention("noor")),
        "1772445000.000100 maria: Budget second draft",
    ];
    for (actor, as_of, expected) in [
        (
            "maria",
            "2026-03-02T09:10:00Z",
            json!({"C01 lobby": early, "D01 sam": direct, "G01 leads": leads[..1]}),
        ),
        ("noor", "2026-03-02T09:10:00Z", json!({"C01 lobby": early})),
        (
            "maria",
            "2026-03-03",
            json!({"C01 general": late, "D01 sam": direct, "G01 leads": leads}),
        ),
        ("noor", "2026-03-03", json!({"C01 general": late, "G01 leads": leads})),
    ] {
        for script in ["slack_agent.py", "slack_agent.cjs"] {
            assert_eq!(
                client(script, "look", &server.explore(actor, as_of)),
                expected,
                "{script} {actor} {as_of}"
            );
        }
    }
}

#[test]
fn an_imported_jira_is_shown_as_each_person_saw_it_then() {
    let scratch = Scratch::new();
    let server =
        imported("jira", "jira-cloud.json", &["--audience", "Administrators=maria"], &scratch);
    let early = |comments: &[&str]| json!({"summary": "Checkout fails", "status": "Open", "assignee": "noor.haddad", "comments": comments, "changes": []});
    let late = |comments: &[&str]| {
        json!({"summary": "Checkout fails for EU cards", "status": "Done", "assignee": "sam.okoro", "comments": comments,
            "changes": ["status: In Progress", "summary: Checkout fails for EU cards", "status: Done"]})
    };
    // The second comment was edited later, so the export does not say what it first held.
    let cases = [
        ("maria", "2026-03-03", early(&["Reproduced", "", "Lawsuit"])),
        ("noor.haddad", "2026-03-03", early(&["Reproduced", ""])),
        ("maria", "2026-03-07", late(&["Reproduced", "Hindsight", "Lawsuit"])),
        ("noor.haddad", "2026-03-07", late(&["Reproduced", "Hindsight"])),
    ];
    for (actor, as_of, expected) in cases {
        for script in ["jira_agent.py", "atlassian_agent.py"] {
            let seen = client(script, "look", &server.explore(actor, as_of));
            assert_eq!(seen, json!({"ESC-1": expected}), "{script} {actor} {as_of}");
        }
    }
}
