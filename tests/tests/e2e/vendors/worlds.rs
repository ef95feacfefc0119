//! The `api` key, in written, built-in, synthetic and imported worlds.

use asof_tests::{Expect, Scratch, World, asof, json, repository};

use super::{jira, slack_ok};

#[test]
fn an_agents_process_is_given_the_urls() {
    let script = r#"[ "$ASOF_SLACK_URL $ASOF_JIRA_URL" = "$ASOF_URL/slack/api/ $ASOF_URL/jira" ] && echo given"#;
    let world = World::built_in();
    let store = world.beside("runs.db");
    world
        .asof("run")
        .args(["--task", "order-cut-off", "--store", &store, "--", "sh", "-c", script])
        .output();
    let trace = asof(["trace", &store, "--format", "jsonl"]).succeeds().json_lines();
    let process = trace.iter().find(|entry| entry["kind"] == "process").unwrap();
    assert_eq!(process["process"]["stdout"], "given\n");
}

#[test]
fn the_built_in_and_a_synthetic_world_serve_what_the_generic_tools_find() {
    let (built_in, scratch) = (World::built_in(), Scratch::new());
    asof(["synth", &scratch.path("world"), "--people", "12", "--days", "14"]).succeeds();
    for world in [built_in.path(), scratch.path("world")] {
        let server =
            asof(["serve", &world, "--listen", "127.0.0.1:0", "--max-calls", "1000"]).listen();
        let run = server.explore("auditor", "2030-01-01");
        let find = |subsystem: &str| run.find(json!({"artifact_type": subsystem, "limit": 50}));
        let issues = jira(&run, "GET search?maxResults=1000", ()).ok();
        assert_eq!(issues["issues"].each("key"), find("tickets"));

        let types = json!({"types": "public_channel,private_channel,im,mpim", "limit": 1000});
        let mut messages = Vec::new();
        for channel in slack_ok(&run, "conversations.list", types)["channels"].each("id") {
            let history =
                slack_ok(&run, "conversations.history", json!({"channel": channel, "limit": 999}));
            messages
                .extend(history["messages"].each("client_msg_id").into_iter().map(String::from));
        }
        let mut expected = find("chat");
        expected.sort();
        messages.sort();
        assert!(messages.len() > 10 && messages == expected, "{messages:?}");
    }
}

#[test]
fn a_post_joins_an_imported_conversation_and_a_second_import_says_what_to_add() {
    let (scratch, fixtures) =
        (Scratch::new(), repository().join("tests/tests/e2e/import/fixtures"));
    let world = scratch.path("world");
    asof(["import", "slack"]).arg(fixtures.join("slack")).arg(&world).succeeds();
    let second =
        asof(["import", "jira"]).arg(fixtures.join("jira-cloud.json")).arg(&world).succeeds();
    second.says(&["jira: {service: tickets, api: jira}"]);
    let config = scratch.read("world/config.yaml").replace("[slack]}", "[slack], write: [slack]}");
    scratch.write("world/config.yaml", config);
    let server = asof(["serve", &world, "--listen", "127.0.0.1:0"]).listen();
    let run = server.explore("maria", "2026-03-03");
    for (named, id) in [("#general", "C01"), ("G01", "G01"), ("@sam", "D01")] {
        assert_eq!(
            slack_ok(&run, "chat.postMessage", json!({"channel": named, "text": named}))["channel"],
            id
        );
        assert_eq!(
            slack_ok(&run, "conversations.history", json!({"channel": id}))["messages"][0]["text"],
            named
        );
    }
    let all =
        slack_ok(&run, "conversations.list", json!({"types": "public_channel,private_channel,im"}));
    assert_eq!(all["channels"].each("id"), ["C01", "D01", "G01"]);
    let (reply, parent) = ("1772445600.000200", "1772442000.000100");
    slack_ok(
        &run,
        "chat.postMessage",
        json!({"channel": "C01", "thread_ts": reply, "text": "Found it"}),
    );
    let thread = slack_ok(&run, "conversations.replies", json!({"channel": "C01", "ts": parent}));
    assert_eq!(thread["messages"].each("text")[1..], ["Looking", "Found it"]);
}

#[test]
fn check_refuses_an_api_that_cannot_be_served() {
    let world = |subsystems: &str, id: &str| {
        World::new(&format!("actors: {{ann: staff}}\nroles: {{staff: {{subsystems: [a]}}}}\nsubsystems: {subsystems}"))
            .artifacts(json!([{"id": id, "subsystem": "a", "timestamp": "2026-03-02"}]))
    };
    world("{a: {api: Jira}}", "OPS-9000000").asof("check").succeeds();
    world("{a: {}}", "OPS-9000001").asof("check").succeeds();
    for (subsystems, id, said) in [
        ("{a: {api: jira}}", "OPS-9000001", "kept for the issues that runs create"),
        ("{a: {api: jira}, b: {api: jira}}", "OPS-1", "an API serves one subsystem"),
        ("{a: {api: slak}}", "OPS-1", "slack"),
    ] {
        let output = world(subsystems, id).asof("check").output().says(&[said]);
        assert_ne!(output.code, Some(0));
    }
}
