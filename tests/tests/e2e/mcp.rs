//! MCP over HTTP and stdio, through the official Python clients and by hand.

use asof_tests::{
    Command, Expect, Process, Request, Value, asof, binary, json, python_with, repository,
};

use crate::fixtures::gated;

/// Completes the task over HTTP, over stdio, and over the stdio bridge to a run's URL.
fn completes_a_task_on_every_transport(environment: &str, protocol: &str) {
    let python = python_with(environment);
    let agent = || Command::new(&python).arg(repository().join("tests/python/mcp_agent.py"));
    let world = gated::world();
    let (server, store) = (world.serve(&[]), world.beside("stdio.db"));
    let (direct, bridged) = (server.start(gated::TASK), server.start(gated::TASK));
    for agent in [
        agent().arg(format!("{}/mcp", direct.url)),
        agent().args([binary(), "mcp"]).env("ASOF_URL", &bridged.url),
        agent().args([binary(), "mcp", &world.path(), "--task", gated::TASK, "--store", &store]),
    ] {
        assert_eq!(agent.succeeds().stdout.trim(), protocol);
    }
    let over_stdio = asof(["score", &store]).json()["runs"][0].clone();
    for result in [direct.finish(), bridged.finish(), over_stdio] {
        let outcome = json!([result["label"], result["reward"], result["calls"]]);
        assert_eq!(outcome, json!(["pass", 1.0, 3]), "{result}");
    }
}

#[test]
fn the_official_client_completes_a_task_on_every_transport() {
    completes_a_task_on_every_transport("mcp", "2026-07-28");
}

#[test]
fn a_client_of_the_older_handshake_completes_a_task_on_every_transport() {
    completes_a_task_on_every_transport("mcp-legacy", "2025-11-25");
}

fn request(method: &str, params: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn exchange(server: &mut Process, method: &str, params: &Value) -> Value {
    server.send(request(method, params));
    serde_json::from_str::<Value>(&server.line()).unwrap()["result"].clone()
}

/// A stdio server, past the oldest handshake.
fn greeted(command: Command) -> Process {
    let mut server = command.spawn();
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client});
    assert_eq!(exchange(&mut server, "initialize", &hello)["protocolVersion"], "2024-11-05");
    server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    server
}

/// Makes a run over stdio that only reads its brief.
pub(crate) fn read_the_brief(command: Command) {
    let mut server = greeted(command);
    exchange(&mut server, "tools/call", &json!({"name": "get_brief"}));
    server.wait().exits(0);
}

#[test]
fn a_client_that_calls_no_tool_leaves_no_run_and_uses_no_trial() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let command = || world.asof("mcp").args(["--task", gated::TASK, "--store", &store]);
    command().succeeds().says(&["no run"]);
    let mut probe = greeted(command());
    let listed = exchange(&mut probe, "tools/list", &json!({}));
    probe.wait().exits(0);
    read_the_brief(command());
    let runs = asof(["score", &store]).json()["runs"].take();
    assert_eq!(json!([runs.items().len(), runs[0]["trial"]]), json!([1, 0]));

    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    let mut bridge = greeted(asof(["mcp"]).env("ASOF_URL", &run.url));
    assert_eq!(exchange(&mut bridge, "tools/list", &json!({})), listed);
}

#[test]
fn every_transport_gives_the_same_replies_and_refusals() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    let mut stdio = greeted(world.asof("mcp").args(["--actor", "ada", "--as-of", gated::NOON]));
    let mut bridge = greeted(asof(["mcp"]).env("ASOF_URL", &run.url));
    for (tool, arguments) in [
        ("fetch_artifact", json!({"artifact_id": "T-1"})),
        ("fetch_artifact", json!({"artifact_id": "M-1"})),
        ("search_artifacts", json!({"query": "pump", "limit": 1})),
        ("search_artifacts", json!({"artifact_type": "desk"})),
        ("search_artifacts", json!({"limit": "many"})),
        ("no_such_tool", json!({})),
        ("search_artifacts", json!(null)),
    ] {
        let params = json!({"name": tool, "arguments": arguments});
        let plain = run.call(tool, arguments);
        let body = request("tools/call", &params).to_string();
        let over_http = Request::post(&format!("{}/mcp", run.url), body)
            .header("accept", "application/json, text/event-stream");
        for result in [
            over_http.send().ok()["result"].clone(),
            exchange(&mut stdio, "tools/call", &params),
            exchange(&mut bridge, "tools/call", &params),
        ] {
            assert_eq!(result["content"][0]["text"], plain.body, "{params}");
            assert_eq!(result["isError"] == true, plain.status != 200, "{params}");
        }
    }
}

#[test]
fn a_reply_says_that_the_run_is_over_on_every_transport() {
    let world = gated::world();
    let server = world.serve(&[]);
    let [plain, direct, bridged] = [(); 3].map(|()| server.start(gated::TASK));
    let mut stdio = greeted(world.asof("mcp").args(["--task", gated::TASK]));
    let mut bridge = greeted(asof(["mcp"]).env("ASOF_URL", &bridged.url));
    for (tool, arguments, is_over) in [
        ("fetch_artifact", json!({"artifact_id": "T-1"}), false),
        ("submit_answer", json!({"answer": 1}), false),
        ("submit_answer", json!({"answer": gated::right_answer()}), true),
        ("get_brief", json!({}), true),
    ] {
        let params = json!({"name": tool, "arguments": arguments});
        let header = plain.call(tool, arguments).headers.remove("asof-run-ended");
        assert_eq!(header, is_over.then(|| "true".parse().unwrap()), "{params}");
        for result in [
            direct.post("/mcp", request("tools/call", &params).to_string()).ok()["result"].take(),
            exchange(&mut stdio, "tools/call", &params),
            exchange(&mut bridge, "tools/call", &params),
        ] {
            assert_eq!(
                result["_meta"]["asof/run_ended"],
                json!(is_over.then_some(true)),
                "{params}"
            );
        }
    }
}

#[test]
fn a_message_of_too_many_values_is_refused_and_the_run_goes_on() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    let many = json!(vec![0; 50_001]);
    for query in [many.clone(), many.to_string().into()] {
        assert_eq!(run.search(json!({"query": query})).code(), "too_large");
    }
    let call = request("tools/call", &json!({"name": "get_brief", "arguments": {"more": many}}));
    let mut stdio = greeted(world.asof("mcp").args(["--task", gated::TASK]));
    stdio.send(call.clone());
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/more", "params": [many]});
    let answer = json!([{"actor": "ada", "as_of": gated::NOON, "text": "Hello", "more": many}]);
    for refusal in [
        stdio.line(),
        run.post("/mcp", call.to_string()).body,
        run.post("/mcp", json!([call]).to_string()).body,
        run.post("/mcp", notification.to_string()).body,
        run.post("/usage", json!({"more": many}).to_string()).body,
        server.post("/v1/runs", json!({"more": many})).body,
        server.post("/v1/leaks", answer).body,
    ] {
        assert!(refusal.contains("more than 50000 values"), "{refusal:.300}");
    }
    assert_eq!(gated::solve(&run)["label"], "pass");
}

#[test]
fn a_python_tool_gets_the_values_that_were_sent_on_every_transport() {
    let code = "
from decimal import Decimal
from asof.tools import read

@read
def echo(exact: Decimal, near: float, status: str | None = 'open', note: str = 'none', copies: int = 1):
    return [exact, near, status, note, copies]
";
    let config =
        "{actors: {ada: staff}, roles: {staff: {subsystems: []}}, toolsets: {a: {python: a.py}}}";
    let world = asof_tests::World::new(config).file("a.py", code);
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    let long: Value = serde_json::from_str("1.234567890123456789").unwrap();
    let arguments =
        json!({"exact": long, "near": long, "status": null, "note": "", "copies": null});
    let expected = r#"["1.234567890123456789",1.234567890123456789,null,"",1]"#;
    let params = json!({"name": "echo", "arguments": arguments});
    assert_eq!(run.call("echo", arguments).body, expected);
    let mut stdio = greeted(world.asof("mcp").args(["--actor", "ada", "--as-of", gated::NOON]));
    let over_http = run.post("/mcp", request("tools/call", &params).to_string()).ok();
    for result in [&over_http["result"], &exchange(&mut stdio, "tools/call", &params)] {
        assert_eq!(result["content"][0]["text"], expected);
    }
}

#[test]
fn a_stdio_run_is_graded_when_stdin_closes_and_stdout_carries_only_protocol() {
    let world = gated::world();
    let store = world.beside("runs.db");
    let mut server = greeted(world.asof("mcp").args(["--task", gated::TASK, "--store", &store]));
    let fetch = json!({"name": "fetch_artifact", "arguments": {"artifact_id": "T-1"}});
    exchange(&mut server, "tools/call", &fetch);
    let said = Value::from(server.wait().exits(0).json_lines());
    assert_eq!(said.each("jsonrpc"), ["2.0", "2.0"]);
    let result = &asof(["score", &store]).json()["runs"][0];
    assert_eq!(json!([result["label"], result["coverage"]]), json!(["fail", 1.0]));
}

#[test]
fn a_sloppy_request_and_a_batch_are_served_over_http() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    let post = |body: Value| run.post("/mcp/", body.to_string());
    let hello =
        json!({"id": 0, "method": "initialize", "params": {"protocolVersion": "2025-03-26"}});
    assert_eq!(post(hello).ok()["result"]["protocolVersion"], "2025-03-26");

    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let fetch = json!({"name": "fetch_artifact", "arguments": r#"{"artifact_id": "T-1"}"#});
    let list = json!({"id": "list", "method": "tools/list", "params": null});
    let replies = post(json!([request("tools/call", &fetch), notification, 7, list])).ok();
    assert_eq!(replies.items().len(), 3, "{replies}");
    assert_eq!(replies[0]["result"]["structuredContent"]["artifact"]["id"], "T-1");
    assert_eq!(replies[1]["error"]["code"], -32600);
    let tools = replies[2]["result"]["tools"].items();
    let hints = |name| &tools.iter().find(|tool| tool["name"] == name).unwrap()["annotations"];
    assert_eq!(hints("fetch_artifact")["readOnlyHint"], true);
    assert_eq!(hints("submit_answer")["destructiveHint"], false);
    assert_eq!(hints("delete_artifact")["destructiveHint"], true);

    assert_eq!(post(json!([notification])).status, 202);
    assert_eq!(post(json!([])).status, 400);
    assert_eq!(post(vec![list; 101].into()).status, 400);
}
