//! The routes under a run's URL, and the guards in front of them.

use asof_tests::{Expect, Request, Value, json};

use crate::fixtures::gated;

#[test]
fn a_foreign_host_or_origin_is_refused_on_every_route() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}).to_string();
    let requests = || {
        [
            Request::get(&format!("{}/healthz", server.url)),
            Request::get(&format!("{}/v1/tasks", server.url))
                .header("authorization", &format!("Bearer {}", server.admin_token)),
            Request::post(&format!("{}/tools/search_artifacts", run.url), "{}"),
            Request::post(&format!("{}/mcp", run.url), ping.clone())
                .header("accept", "application/json, text/event-stream"),
        ]
    };
    for (name, value) in [
        ("host", "elsewhere.example"),
        ("host", "localhost.elsewhere.example"),
        ("origin", "https://elsewhere.example"),
        ("origin", "http://127.0.0.1.elsewhere.example"),
        ("origin", "null"),
    ] {
        for request in requests() {
            let reply = request.header(name, value).send();
            assert_eq!((reply.status, reply.code()), (403, "forbidden"), "{name}: {value}");
        }
    }
    assert_eq!(run.calls(), [] as [Value; 0]);
    for request in requests() {
        request.header("origin", &server.url).send().ok();
    }
}

#[test]
fn a_run_url_cannot_be_made_from_its_id_or_from_another_url() {
    let world = gated::world();
    let server = world.serve(&[]);
    let (run, other) = (server.start(gated::TASK), server.start(gated::TASK));
    let (stem, last) = run.url.split_at(run.url.len() - 1);
    for url in [
        format!("{}/r/{}", server.url, run.id),
        format!("{stem}{}", if last == "0" { 1 } else { 0 }),
        other.url.replace(&other.id, &run.id),
    ] {
        assert_eq!(Request::get(&format!("{url}/brief")).send().status, 404, "{url}");
    }
    assert_eq!(run.brief()["task_id"], gated::TASK);
}

#[test]
fn the_budget_ends_service_calls_but_never_the_brief_or_the_answer() {
    let world = gated::world();
    let server = world.serve(&["--max-calls", "2"]);
    let run = server.start(gated::TASK);
    run.brief();
    let replies = ["T-1", "W-1", "W-2"].map(|id| run.fetch(id));
    assert_eq!(replies.each_ref().map(|reply| reply.status), [200, 200, 429]);
    assert_eq!(replies[2].code(), "budget_exhausted");
    run.call("get_brief", json!({})).ok();
    assert_eq!(run.answer(gated::right_answer())["label"], "pass");
}

#[test]
fn a_scored_run_has_two_hundred_calls_and_an_unscored_one_has_no_budget() {
    let world = gated::world();
    let server = world.serve(&[]);
    for (run, served) in
        [(server.start(gated::TASK), 200), (server.explore("ada", gated::NOON), 205)]
    {
        assert_eq!((0..205).filter(|_| run.fetch("T-1").status == 200).count(), served);
    }
}

#[test]
fn an_oversized_call_is_refused_and_traced_and_the_run_goes_on() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    // One byte over, so that the server has read it all before it replies.
    let reply = run.post("/tools/search_artifacts", " ".repeat((1 << 20) + 1));
    assert_eq!((reply.status, reply.code()), (413, "too_large"));
    assert_eq!(run.calls()[0]["reply"], reply.json);
    assert_eq!(gated::solve(&run)["label"], "pass");
}

#[test]
fn a_run_serves_no_tool_after_its_answer_and_never_tells_the_score() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    assert_eq!(run.submit(json!({"status": "Done"})).ok(), json!({"accepted": true}));
    let assert_closed = || {
        for reply in [run.fetch("T-1"), run.submit(gated::right_answer())] {
            assert_eq!((reply.status, reply.code()), (409, "run_finished"));
        }
    };
    assert_closed();
    let result = run.finish();
    assert_closed();
    assert_eq!((&result["answer_correct"], &result["calls"]), (&json!(false), &json!(0)));
}

#[test]
fn an_alias_is_its_tool_under_other_names_and_earns_the_same_evidence() {
    let aliases = "tool_aliases:
  search_tickets: {use: search_artifacts, args: {q: query}, fixed: {artifact_type: tickets}}
  open_record: {use: fetch_artifact, args: {key: artifact_id}}
";
    let world = gated::world().file("config.yaml", format!("{}{aliases}", gated::CONFIG));
    let server = world.serve(&[]);
    let (run, plain) = (server.start(gated::TASK), server.start(gated::TASK));
    let tools = run.get("/tools").ok();
    let alias = tools["tools"].items().iter().find(|tool| tool["name"] == "search_tickets");
    let properties = &alias.unwrap()["input_schema"]["properties"];
    assert_eq!(
        ["q", "query", "artifact_type"].map(|p| properties[p].is_null()),
        [false, true, true]
    );

    let direct = plain.search(json!({"query": "pump", "artifact_type": "tickets"}));
    assert_eq!(run.call("search_tickets", json!({"q": "pump"})).ok(), direct.ok());
    let widened = run.call("search_tickets", json!({"q": "pump", "artifact_type": "wiki"}));
    assert_eq!(widened.code(), "invalid_arguments");
    run.call("open_record", json!({"key": "T-1"})).ok();
    assert_eq!(run.answer(gated::right_answer())["label"], "pass");

    assert_eq!(plain.call("open_record", json!({"key": "T-9"})).code(), "not_found");
    assert_eq!(plain.finish()["violations"]["horizon"], 1);
}

#[test]
fn tools_are_listed_in_each_format_with_schemas_that_every_client_takes() {
    fn assert_typed(schema: &Value) {
        assert!(schema["type"].is_string() && schema.get("$ref").is_none(), "{schema}");
        let properties = schema["properties"].as_object().into_iter().flat_map(|map| map.values());
        properties.chain(schema.get("items")).for_each(assert_typed);
    }
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    let [ours, openai, anthropic] = ["", "?format=openai", "?format=anthropic"]
        .map(|query| run.get(&format!("/tools{query}")).ok()["tools"].clone());
    assert_eq!(anthropic.each("name"), ours.each("name"));
    assert_eq!(openai.items().len(), ours.items().len());
    for (tool, function) in ours.items().iter().zip(openai.items()) {
        assert_typed(&tool["input_schema"]);
        assert_eq!(function["type"], "function");
        assert_eq!(function["function"]["parameters"], tool["input_schema"]);
    }
    assert!(ours.each("name").contains(&"update_artifact"));

    let read_only = server.explore("ben", gated::NOON).get("/tools").ok();
    let mut names = read_only["tools"].each("name");
    names.sort();
    assert_eq!(names, ["fetch_artifact", "get_brief", "search_artifacts", "submit_answer"]);
}

#[test]
fn a_runs_tools_do_not_depend_on_which_runs_asked_before_it() {
    let task = |id: &str, actor: &str, more: &str| {
        format!("- {{id: {id}, actor: {actor}, as_of: {}, prompt: Look., {more}}}\n", gated::NOON)
    };
    let tasks = [
        task("plain", "ada", "answer: {status: x}"),
        task("role", "ben", "answer: {status: x}"),
        task("answer", "ada", "answer: {status: 1}"),
        task("list", "ada", "answer: {status: x}, tools: [wait]"),
    ];
    let world = gated::world().tasks(&tasks.concat());
    let server = world.serve(&[]);
    let lists =
        || ["plain", "role", "answer", "list"].map(|task| server.start(task).get("/tools").body);
    let first = lists();
    assert_eq!(std::collections::BTreeSet::from_iter(&first).len(), first.len());
    assert_eq!(lists(), first);
}

#[test]
fn a_new_run_can_come_with_its_brief_and_its_tools() {
    let world = gated::world();
    let server = world.serve(&[]);
    let open =
        |query: &str| server.post(&format!("/v1/runs{query}"), json!({"task_id": gated::TASK}));
    let other = server.start(gated::TASK);
    for (format, query) in [("plain", ""), ("openai", "?format=openai")] {
        let opened = open(&format!("?brief=true&tools={format}")).ok();
        assert_eq!(opened["brief"], other.brief());
        assert_eq!(opened["tools"], other.get(&format!("/tools{query}")).ok()["tools"]);
        let trace = server.get(&format!("/v1/runs/{}/trace", opened["run_id"].text())).ok();
        assert_eq!(trace["entries"][1]["reply"], opened["brief"]);
    }
    assert_eq!(
        Vec::from_iter(open("").ok().as_object().unwrap().keys()),
        ["run_id", "url", "trial"]
    );
    assert_eq!(open("?tools=gemini").code(), "invalid_arguments");
}

#[test]
fn arguments_are_taken_as_clients_mangle_them() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.start(gated::TASK);
    let nulls = json!({"query": "stalls", "actor": null, "limit": null, "cursor": null});
    assert_eq!(run.find(nulls), ["T-1"]);
    run.fetch("T-1").ok();
    assert_eq!(run.answer(gated::right_answer().to_string())["label"], "pass");
}

#[test]
fn usage_is_null_unless_the_agent_reports_it() {
    let world = gated::world();
    let server = world.serve(&[]);
    assert_eq!(gated::solve(&server.start(gated::TASK))["usage"], Value::Null);
    let run = server.start(gated::TASK);
    let usage = json!({"input_tokens": 120, "output_tokens": 30, "cost_usd": 0.25});
    run.post("/usage", usage.to_string()).ok();
    assert_eq!(gated::solve(&run)["usage"], usage);
}
