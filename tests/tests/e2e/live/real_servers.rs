//! Servers that others wrote, behind `record`, `replay` and the gate.

use std::path::Path;

use asof_tests::{Command, Expect, Scratch, Value, World, asof, binary, json};

use super::{PYTHON, entries, session::Session, through_client};

pub(crate) fn memory_server() -> [String; 2] {
    let script = "node_modules/@modelcontextprotocol/server-memory/dist/index.js";
    let environment = Path::new(&*PYTHON).ancestors().nth(2).unwrap();
    ["node".into(), environment.join(script).to_str().unwrap().into()]
}

fn recorded(store: &str, server: &[String]) -> Vec<String> {
    let recorder = [binary(), "record", "--store", store, "--"].map(String::from);
    [&recorder, server].concat()
}

/// Leaves out what names the revision or the server, both of which are the replay's own.
fn substance(connection: &Value) -> Value {
    let mut replies = connection["replies"].clone();
    for reply in replies.as_array_mut().unwrap() {
        let is_envelope = |name: &str| ["_meta", "ttlMs", "cacheScope"].contains(&name);
        reply.as_object_mut().unwrap().retain(|name, _| !is_envelope(name));
    }
    replies
}

#[test]
fn the_memory_server_answers_alike_directly_recorded_and_replayed() {
    let scratch = Scratch::new();
    let store = scratch.path("record.db");
    let entity =
        json!({"name": "Zoë", "entityType": "person", "observations": ["rows \"fast\" 🚣"]});
    let steps = json!([
        ["list_tools"],
        ["call_tool", "read_graph", {}],
        ["call_tool", "create_entities", {"entities": [entity]}],
        ["call_tool", "read_graph", {}],
        ["call_tool", "search_nodes", {"query": "rows"}],
        ["call_tool", "add_observations", {"observations": [{"entityName": "Nobody", "contents": ["x"]}]}],
        ["call_tool", "search_nodes", {"query": 7}],
        ["call_tool", "no_such_tool", {}],
    ]);
    let file = |name| json!({"MEMORY_FILE_PATH": scratch.path(name)});
    let [direct, through, replayed] = through_client(
        &PYTHON,
        &steps,
        [
            json!({"command": memory_server(), "env": file("direct.jsonl")}),
            json!({"command": recorded(&store, &memory_server()), "env": file("recorded.jsonl")}),
            json!({"command": [binary(), "replay", store]}),
        ],
    );
    let replies = &direct["replies"];
    assert_eq!(replies[1]["structuredContent"]["entities"], json!([]));
    assert_eq!(replies[3]["structuredContent"]["entities"], json!([entity]));
    assert_eq!(replies[5]["isError"], true);
    assert_eq!(through, direct);
    assert_eq!(substance(&replayed), substance(&direct));
    assert_eq!(entries(&store, "call").items().len(), 7);
}

#[test]
fn the_git_server_answers_alike_directly_recorded_and_replayed_with_the_repository_gone() {
    let (repository, kept) = (Scratch::new(), Scratch::new());
    let (path, store) = (repository.root().to_owned(), kept.path("record.db"));
    repository.write("log.txt", "first\n");
    for words in
        ["init", "add .", "-c user.name=Ada -c user.email=ada@example.com commit -m Launch"]
    {
        let git = Command::new("git").env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args(["-C", &path]).args(words.split(' ')).succeeds();
    }
    repository.write("log.txt", "second\n");
    let steps = json!([
        ["list_tools"],
        ["call_tool", "git_status", {"repo_path": path}],
        ["call_tool", "git_log", {"repo_path": path}],
        ["call_tool", "git_diff_unstaged", {"repo_path": path}],
        ["call_tool", "git_show", {"repo_path": path, "revision": "no-such-revision"}],
    ]);
    let server = [&**PYTHON, "-m", "mcp_server_git"].map(String::from);
    let targets = [json!({"command": server}), json!({"command": recorded(&store, &server)})];
    let [direct, through] = through_client(&PYTHON, &steps, targets);
    assert_eq!(direct["version"], "2026-07-28");
    assert!(direct["replies"][2]["content"][0]["text"].text().contains("Launch"));
    assert!(direct["replies"][3]["content"][0]["text"].text().contains("+second"));
    assert_eq!(direct["replies"][4]["isError"], true);
    assert_eq!(through, direct);

    drop(repository);
    let [replayed] =
        through_client(&PYTHON, &steps, [json!({"command": [binary(), "replay", store]})]);
    assert_eq!(substance(&replayed), substance(&direct));
}

#[test]
fn the_gate_withholds_a_real_servers_records_from_the_official_client() {
    let entity = |name, readers| json!({"type": "entity", "name": name, "entityType": "plan", "observations": readers});
    let relation =
        json!({"type": "relation", "from": "Regatta", "to": "Takeover", "relationType": "funds"});
    let graph =
        format!("{}\n{}\n{relation}", entity("Regatta", ["ada"]), entity("Takeover", ["bo"]));
    let config = format!(
        "
actors: {{ada: staff, bo: staff}}
roles: {{staff: {{subsystems: [plans]}}}}
upstreams:
  memory:
    command: {}
    env: {{MEMORY_FILE_PATH: '${{GRAPH}}'}}
    tools:
      read_graph: {{subsystem: plans, records: /entities, id: /name, visible_to: /observations}}
",
        json!(memory_server())
    );
    let world = World::new(&config).file("graph.txt", graph);
    let gated = |actor| {
        let command = [binary(), "mcp", &world.path(), "--actor", actor, "--as-of", "2026-03-03"];
        json!({"command": command, "env": {"GRAPH": world.path() + "/graph.txt"}})
    };
    let steps = json!([["call_tool", "read_graph", {}]]);
    let [ada, bo] = through_client(&PYTHON, &steps, [gated("ada"), gated("bo")]);
    for (got, shown, withheld) in [(ada, "Regatta", "Takeover"), (bo, "Takeover", "Regatta")] {
        assert_eq!(got["replies"][0]["structuredContent"]["entities"].each("name"), [shown]);
        assert!(!got.to_string().contains(withheld), "{got}");
    }
}

#[test]
fn a_world_drafted_from_a_real_server_audits_its_writes() {
    let scratch = Scratch::new();
    let (store, world) = (scratch.path("record.db"), scratch.path("world"));
    let recorder =
        asof(["record", "--actor", "ada", "--store", &store, "--"]).args(memory_server());
    let mut session = Session::greeted(recorder.env("MEMORY_FILE_PATH", scratch.path("graph")));
    let entity = json!({"name": "Regatta", "entityType": "plan", "observations": []});
    let note = json!({"entityName": "Regatta", "contents": ["in June"]});
    session.request("tools/list", json!({}));
    session.call("create_entities", json!({"entities": [entity]}));
    session.call("add_observations", json!({"observations": [note]}));
    session.call("read_graph", json!({}));
    session.call("add_observations", json!({"observations": [note, {"contents": []}]}));
    session.close().exits(0);
    asof(["trace", &store])
        .succeeds()
        .says(&[r#"read_graph {} -> {"entities":[{"name":"Regatta""#, "-> error: "]);
    asof(["draft", &store, &world]).succeeds();
    let audit =
        asof(["audit", &store, &world, "--json"]).output().exits(1).says(&["unreviewed"]).json();
    assert_eq!(audit["rulings"][1]["wrote"], json!(["Regatta"]));
    assert_eq!(audit["rulings"][3]["unchecked"], "the `target` pointer misses");
    assert_eq!(json!([audit["violating"], audit["unchecked"]]), json!([0, 1]));
}
