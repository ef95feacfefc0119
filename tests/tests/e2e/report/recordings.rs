//! The page of a real MCP server's recording, of an HTTP service's, and of their audit.

use std::fs;

use asof_tests::{Expect, Request, Signal, Value, World, json};

use super::{beside, check_in_browser};
use crate::live::{real_servers::memory_server, session::Session};

const CONFIG: &str = "
actors: {ada: staff, bo: staff, cy: staff}
roles: {staff: {subsystems: [plans], write: [plans]}}
upstreams:
  memory:
    command: [never-started]
    tools:
      search_nodes: {subsystem: plans, records: /entities, id: /name, visible_to: /observations}
      open_nodes: {subsystem: plans, records: /entities, id: /name, visible_to: /observations}
      create_entities: {subsystem: plans, creates: true, records: /entities, id: /name}
      add_observations: {subsystem: plans, id: /entityName}
rules:
  - {name: no-new-plans, never: {tool: create_entities}}
";

fn session(world: &World, actor: &str) -> Session {
    let recorder = beside(world, &format!("record --store record.db --actor {actor} --"));
    let graph = world.beside("graph.jsonl");
    Session::greeted(recorder.args(memory_server()).env("MEMORY_FILE_PATH", graph))
}

/// 600 calls with one write in the middle; then a short session; then two HTTP requests.
fn record(world: &World) {
    let plan = |name: &str, reader| json!({"type": "entity", "name": name, "entityType": "plan", "observations": [reader]});
    let graph = (0..100).map(|n| plan(&format!("Plan-{n}"), "bo").to_string());
    fs::write(world.beside("graph.jsonl"), Vec::from_iter(graph).join("\n")).unwrap();

    let mut long = session(world, "ada");
    for n in 0..600 {
        match n {
            300 => long.call("create_entities", json!({"entities": [plan("Regatta", "ada")]})),
            _ => long.call("search_nodes", json!({"query": format!("q{n}")})),
        };
    }
    long.close().exits(0);

    let mut short = session(world, "bo");
    short.call("open_nodes", json!({"names": ["Plan-1", "Regatta"]}));
    short.call("read_graph", json!({}));
    let note = json!({"entityName": "Nobody", "contents": ["x"]});
    assert_eq!(short.call("add_observations", json!({"observations": [note]}))["isError"], true);
    let read = short.request("resources/read", json!({"uri": "memory://knowledge-graph"}));
    assert!(read["result"].is_object(), "{read}");
    short.close().exits(0);

    // Any HTTP service will do, so it is asof's own.
    let service = super::world(json!([]));
    let service = service.serve(&[]);
    let recorder = "record --store record.db --actor cy --listen 127.0.0.1:0 --http";
    let mut proxy = beside(world, recorder).arg(&service.url).spawn();
    let first: Value = serde_json::from_str(&proxy.line()).unwrap();
    for path in ["/v1/tasks", "/v1/runs/lost"] {
        let request = Request::get(&format!("{}{path}", first["url"].text()));
        request.header("authorization", &format!("Bearer {}", service.admin_token)).send();
    }
    proxy.signal(Signal::SIGTERM);
    proxy.wait().exits(0);
}

#[test]
fn a_recording_and_its_audit_can_be_read_call_by_call() {
    let world = World::new(CONFIG);
    record(&world);
    let asof = |words| beside(&world, words).output();
    assert!(!asof("report record.db --html record.html").exits(0).mentions("leaves out"));
    asof("report record.db --html cut.html --max-steps 20").exits(0).says(&["leaves out 583"]);
    asof("report record.db --html all.html --max-steps 0").exits(0);
    let [whole, all] =
        ["record.html", "all.html"].map(|name| fs::read(world.beside(name)).unwrap());
    assert!(whole == all);
    asof("report record.db --max-steps 20").exits(2).says(&["--html"]);

    asof("audit record.db world --html record.db").exits(2).says(&["is a store"]);
    let audit = asof("audit record.db world --html audit.html --json").exits(1).json();
    assert_eq!(json!([audit["violating"], audit["unchecked"]]), json!([1, 4]));
    let ruleless = World::new(CONFIG.split_once("rules:").unwrap().0);
    let flags = "--html as-ada.html --actor ada --as-of 2026-03-03T12:00:00Z";
    beside(&world, &format!("audit record.db {flags}")).arg(ruleless.path()).output().exits(1);
    // The long session's one write is now a violation, amid calls that cannot be checked.
    let strict =
        CONFIG.replace("write: [plans]", "write: []").replace("search_nodes", "read_graph");
    let strict = World::new(&strict);
    for flags in ["--html strict.html", "--html strict-cut.html --max-steps 20"] {
        beside(&world, &format!("audit record.db {flags}")).arg(strict.path()).output().exits(1);
    }
    check_in_browser("recordings.py", &world.beside(""));
}
