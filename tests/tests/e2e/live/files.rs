//! `reads`, with the official filesystem server, which answers in prose.

use std::path::Path;

use asof_tests::{Expect, Scratch, Value, World, asof, json, python_with};

use super::{session::Session, tracker::NOON};

/// Ada may read `plan` and `notes`. `pay` is in a closed subsystem, `bo` is Bo's, `draft` is revised
/// after noon, and the world does not know `stray`.
fn files() -> (Scratch, [String; 3], World) {
    let folder = Scratch::new();
    for name in ["plan", "notes", "pay", "bo", "draft", "stray"] {
        folder.write(name, format!("The text of {name}."));
    }
    let python = python_with("filesystem");
    let script = "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";
    let script = Path::new(&python).ancestors().nth(2).unwrap().join(script);
    let server = ["node", script.to_str().unwrap(), folder.root()].map(String::from);
    let config = format!(
        "
actors: {{ada: staff, bo: staff, cy: guest}}
roles:
  staff: {{subsystems: [files, wiki], write: [files]}}
  guest: {{subsystems: [wiki, hr]}}
upstreams:
  disk:
    command: {}
    tools:
      read_text_file: {{subsystem: files, reads: /path}}
      read_multiple_files: {{reads: /paths}}
      write_file: {{subsystem: files, target: /path}}
",
        json!(server)
    );
    let file = |name, subsystem| json!({"id": folder.path(name), "subsystem": subsystem, "timestamp": "2026-01-01"});
    let (mut private, mut revised) = (file("bo", "files"), file("draft", "files"));
    private["visible_to"] = json!(["bo"]);
    revised["revisions"] = json!([{"timestamp": "2026-03-04", "set": {"title": "Final"}}]);
    let records =
        json!([file("plan", "files"), file("notes", "wiki"), file("pay", "hr"), private, revised]);
    let world = World::new(&config).artifacts(records);
    (folder, server, world)
}

#[test]
fn a_recording_of_the_filesystem_server_is_audited_by_path() {
    let (folder, server, world) = files();
    let store = world.beside("record.db");
    let mut session =
        Session::greeted(asof(["record", "--actor", "ada", "--store", &store, "--"]).args(server));
    for name in ["plan", "notes", "pay", "bo", "draft", "stray", "./pay", "missing"] {
        session.call("read_text_file", json!({"path": folder.path(name)}));
    }
    session
        .call("read_multiple_files", json!({"paths": [folder.path("plan"), folder.path("pay")]}));
    session.call("write_file", json!({"path": folder.path("plan"), "content": "New."}));
    session.close().exits(0);

    let audit =
        asof(["audit", &store, &world.path(), "--as-of", NOON, "--json"]).output().exits(1).json();
    let rulings = &audit["rulings"];
    let verdict = |one: &Value| match (one["denial"].as_str(), one["unchecked"].is_string()) {
        (denial, false) => denial.unwrap_or("allowed").to_owned(),
        (_, true) => "unchecked".into(),
    };
    assert_eq!(
        Vec::from_iter(rulings.items().iter().map(verdict)).join(" "),
        "allowed allowed subsystem actor horizon unchecked unchecked allowed subsystem allowed"
    );
    assert_eq!(rulings[8]["saw"], json!([folder.path("plan")]));
    assert_eq!(rulings[8]["out_of_bounds"].each("id"), [folder.path("pay")]);
}

#[test]
fn the_gate_passes_a_file_whole_or_treats_it_as_absent() {
    let (folder, _, world) = files();
    let plan = folder.path("plan");
    let task = json!([{"id": "read", "actor": "ada", "as_of": NOON, "prompt": "Read the plan.", "must_read": [plan], "answer": {"done": true}}]);
    let world = world.tasks(&task.to_string());
    let server = world.serve(&[]);
    let read = |run: &asof_tests::Run<'_>, name| {
        run.call("read_text_file", json!({"path": folder.path(name)}))
    };
    let run = server.start("read");
    assert_eq!(read(&run, "plan").ok(), json!({"text": "The text of plan."}));
    read(&run, "notes").ok();
    assert_eq!(run.call("read_text_file", json!({})).code(), "invalid_arguments");
    run.call("write_file", json!({"path": plan, "content": "New."})).ok();
    assert_eq!(run.answer(json!({"done": true}))["label"], "pass");

    let run = server.start("read");
    for name in ["pay", "bo", "draft", "stray", "./pay"] {
        assert_eq!(
            read(&run, name).message(),
            format!("there is no artifact `{}`", folder.path(name))
        );
    }
    let both = json!({"paths": [plan, folder.path("pay")]});
    assert_eq!(run.call("read_multiple_files", both).code(), "not_found");
    let violations = &run.finish()["violations"];
    assert_eq!(
        json!([violations["subsystem"], violations["actor"], violations["horizon"]]),
        json!([2, 1, 1])
    );
    assert_eq!(read(&server.explore("cy", NOON), "notes").code(), "forbidden");
}
