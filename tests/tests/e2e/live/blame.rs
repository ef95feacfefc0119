//! Whose failure a reply is: the server's, or that of the agent's arguments.

use asof_tests::{Command, Expect, Process, Scratch, Value, World, asof, binary, json};

use super::{PYTHON, entries, fixture, session::Session, tracker::NOON};

/// The server of `scripted.py`, and a world's `command` or `url` for it.
struct Scripted {
    scratch: Scratch,
    address: Value,
    _process: Option<Process>,
}

impl Scripted {
    fn new(mode: &str) -> Self {
        let scratch = Scratch::new();
        let words = ["-S", &fixture("scripted.py"), scratch.root(), mode].map(String::from);
        let mut process = (mode == "http").then(|| Command::new(&*PYTHON).args(&words).spawn());
        let address = match &mut process {
            Some(process) => json!({"url": format!("http://127.0.0.1:{}", process.line())}),
            None => {
                let command = [std::slice::from_ref(&*PYTHON), &words].concat();
                json!({"command": command, "env": {"FLAGS": ""}})
            }
        };
        Self { scratch, address, _process: process }
    }

    fn times_served(&self, name: &str) -> usize {
        self.scratch.read("served").lines().filter(|line| *line == name).count()
    }
}

fn world(address: &Value) -> World {
    let mut upstream = address.clone();
    upstream["tools"] = json!({
        "get": {"subsystem": "ci", "id": "/id"},
        "find": {"subsystem": "ci", "records": "/jobs", "id": "/id", "timestamp": "/at"},
        "add": {"subsystem": "ci", "creates": true},
    });
    let roles = json!({"dev": {"subsystems": ["ci"], "write": ["ci"]}});
    let config = json!({"actors": {"ada": "dev"}, "roles": roles, "upstreams": {"ci": upstream}});
    World::new(&config.to_string()).tasks(
        "[{id: job, actor: ada, as_of: 2026-03-03, prompt: Why?, must_read: [JOB-1], answer: {a: 1}}]",
    )
}

fn error(status: u16, code: i32) -> Value {
    json!({"status": status, "body": format!(r#""error": {{"code": {code}, "message": "no"}}"#)})
}

fn result(result: &Value) -> Value {
    json!({"body": format!(r#""result": {result}"#)})
}

fn texts(texts: &[&str], is_error: bool) -> Value {
    let content = Value::from_iter(texts.iter().map(|text| json!({"type": "text", "text": text})));
    result(&json!({"content": content, "isError": is_error}))
}

/// Makes each call in a run of its own, which then ends without an answer.
#[track_caller]
fn assert_refused(address: &Value, calls: &[(&str, Value)], code: &str, label: &str) {
    let world = world(address);
    let server = world.serve(&[]);
    for (tool, arguments) in calls {
        let run = server.start("job");
        assert_eq!(run.call(tool, arguments.clone()).code(), code, "{arguments}");
        assert_eq!(run.finish()["label"], label, "{arguments}");
    }
}

#[test]
fn an_error_status_is_an_outage_whatever_its_body() {
    let scripted = Scripted::new("http");
    let mut calls = Vec::from([401, 403, 404, 429, 500, 503].map(|status| error(status, -32602)));
    let mut unread = error(400, -32602);
    unread["id"] = Value::Null;
    calls.extend([unread, error(400, -32000), json!({"status": 500})]);
    calls.extend([200, 502].map(|status| json!({"status": status, "raw": "<html>"})));
    let calls = Vec::from_iter(calls.into_iter().map(|arguments| ("add", arguments)));
    assert_refused(&scripted.address, &calls, "unavailable", "error");
    assert_eq!(scripted.times_served("add"), calls.len(), "no write is sent twice");
    assert_eq!(scripted.times_served("initialize"), 1, "a sound session is kept");
    assert_refused(&scripted.address, &[("get", error(400, -32602))], "invalid_arguments", "fail");
}

#[test]
fn internal_errors_and_unreadable_replies_are_outages_and_refused_arguments_are_not() {
    let job = r#"{"id": "JOB-1"}"#;
    let outages = [
        ("get", error(200, -32603)),
        ("get", error(200, -32000)),
        ("get", json!({"body": r#""result": null, "error": {"code": -32603}"#})),
        ("get", json!({"body": r#""result": {"structuredContent": {"load": NaN}}"#})),
        ("add", result(&Value::Null)),
        ("get", texts(&["MCP error -32603: the pool is empty"], true)),
        ("get", texts(&["Error executing tool get"], true)),
        ("add", texts(&[r#"{"ok": false, "error": "internal_error"}"#], false)),
        ("get", texts(&["Down for maintenance"], false)),
        ("get", texts(&[job, r#"{"id": "JOB-2", "load": "#], false)),
        ("find", texts(&[r#"{"message": "slow down"}"#], false)),
        ("find", texts(&[r#"{"jobs": [{"id": "JOB-1", "at": "soon"}]}"#], false)),
    ];
    let refused = [
        ("get", error(200, -32602)),
        ("get", texts(&["MCP error -32602: `id` is required"], true)),
        ("get", texts(&["No such job"], true)),
    ];
    for mode in ["stdio", "http"] {
        let Scripted { address, .. } = &Scripted::new(mode);
        assert_refused(address, &outages, "unavailable", "error");
        assert_refused(address, &refused, "invalid_arguments", "fail");
        assert_refused(address, &[("get", texts(&["null"], false))], "not_found", "fail");
    }
}

#[test]
fn a_result_with_no_content_is_an_empty_list() {
    let scripted = Scripted::new("stdio");
    let world = world(&scripted.address);
    let server = world.serve(&[]);
    let run = server.start("job");
    assert_eq!(run.call("find", texts(&[], false)).ok(), json!({"jobs": []}));
    assert_eq!(run.finish()["label"], "fail");
}

#[test]
fn a_forgotten_session_is_replaced_and_only_a_call_that_was_turned_away_is_sent_again() {
    let scripted = Scripted::new("http");
    let world = world(&scripted.address);
    let server = world.serve(&[]);
    let run = server.explore("ada", NOON);
    let lost = r#"{"jsonrpc": "2.0", "error": {"code": -32000, "message": "No valid session ID"}}"#;
    for (status, text, is_resent) in [
        (404, "", true),
        (400, lost, true),
        (400, "", false),
        (500, lost, false),
        (200, lost, false),
    ] {
        run.call("get", json!({"forget": [status, text]})).ok();
        let before = scripted.times_served("add");
        let reply = run.call("add", json!({}));
        assert_eq!(reply.body.contains("may have happened"), !is_resent, "{status} {text}");
        assert_eq!(scripted.times_served("add") - before, usize::from(is_resent));
        run.call("get", json!({})).ok();
    }
}

#[test]
fn a_recording_keeps_outages_apart_from_records_through_audit_and_replay() {
    let scripted = Scripted::new("http");
    let store = scripted.scratch.path("record.db");
    let url = scripted.address["url"].text();
    let mut session =
        Session::greeted(asof(["record", "--actor", "ada", "--url", url, "--store", &store]));
    session.request("tools/list", json!({}));
    let failure = json!({"code": "timeout", "message": "the job ran too long"});
    let job = json!({"id": "JOB-1", "error": failure, "isError": true});
    let record = result(&json!({"content": [], "structuredContent": job, "error": failure}));
    let outages = [error(500, -32602), error(200, -32603), json!({"status": 502, "raw": ""})];
    let outages = outages.map(|arguments| ("get", arguments));
    let responses = outages.clone().map(|(tool, arguments)| {
        session.request("tools/call", json!({"name": tool, "arguments": arguments}))
    });
    assert_eq!(responses[0]["error"], json!({"code": -32602, "message": "no"}));
    session.call("get", error(200, -32602));
    session.call("get", record.clone());
    session.close().exits(0);
    let calls = entries(&store, "call");
    let marked = calls.items().iter().map(|call| call["outcome"]["outage"] == true);
    assert_eq!(Vec::from_iter(marked), [true, true, true, false, false]);

    let replay = json!({"command": [binary(), "replay", store]});
    assert_refused(&replay, &outages, "unavailable", "error");
    let world = world(&replay);
    let audit = asof(["audit", &store, &world.path(), "--json"]).output().json();
    let failures = [0, 2].map(|call| &audit["rulings"][call]["failure"]);
    assert_eq!(failures, ["answered 500", "answered 502"]);
    assert_eq!(audit["rulings"][4]["saw"], json!(["JOB-1"]));
    let server = world.serve(&[]);
    let run = server.start("job");
    assert_eq!(run.call("get", record).json, job);
    assert_eq!(run.answer(json!({"a": 1}))["label"], "pass");
}

#[test]
fn the_gate_finds_a_servers_revision_or_says_why_it_was_refused() {
    for (mode, probes, handshakes) in [("stdio", 1, 1), ("stateless", 1, 0), ("strict", 0, 1)] {
        let scripted = Scripted::new(mode);
        let world = world(&scripted.address);
        world.serve(&[]).explore("ada", NOON).call("get", json!({})).ok();
        let served = ["server/discover", "initialize"].map(|name| scripted.times_served(name));
        assert_eq!(served, [probes, handshakes], "{mode}");
    }
    let scripted = Scripted::new("unlicensed");
    let world = world(&scripted.address);
    world.asof("mcp").args(["--task", "job"]).output().exits(2).says(&["licence has expired"]);
}

#[test]
fn a_tools_title_and_annotations_reach_mcp_clients_and_no_model_api() {
    let scripted = Scripted::new("stdio");
    let world = world(&scripted.address);
    let get = |list: &Value| {
        list["tools"].items().iter().find(|tool| tool["name"] == "get").unwrap().clone()
    };
    let mut session = Session::greeted(world.asof("mcp").args(["--task", "job"]));
    let listed = get(&session.request("tools/list", json!({}))["result"]);
    assert_eq!(listed["title"], "Get a job");
    assert_eq!(listed["annotations"], json!({"title": "Get a job", "readOnlyHint": true}));
    let server = world.serve(&[]);
    let listed = get(&server.start("job").get("/tools?format=anthropic").ok());
    assert_eq!(listed.get("annotations"), None);
}
