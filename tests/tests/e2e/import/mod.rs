//! `asof import`.

mod csv;
mod event_log;
mod jira;
mod slack;
mod slack_readers;
mod to_tasks;
mod world;

use std::{collections::BTreeMap, fs, path::Path};

use asof_tests::{Command, Scratch, Server, Value, asof, repository};

fn fixture(name: &str) -> String {
    format!("{}/tests/tests/e2e/import/fixtures/{name}", repository().display())
}

/// Imports into the folder `world` of `scratch`.
fn import(format: &str, source: &str, scratch: &Scratch) -> Command {
    asof(["import", format, source, &scratch.path("world")])
}

fn serve(scratch: &Scratch) -> Server {
    asof(["serve", &scratch.path("world"), "--listen", "127.0.0.1:0"]).listen()
}

/// The record as an actor is shown it at a time, or `null`.
fn seen(server: &Server, actor: &str, as_of: &str, id: &str) -> Value {
    let reply = server.explore(actor, as_of).fetch(id);
    if reply.status == 404 { Value::Null } else { reply.ok()["artifact"].clone() }
}

/// Every file and folder below `folder`, with its bytes.
fn snapshot(folder: impl AsRef<Path>) -> BTreeMap<String, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            found.extend(
                snapshot(entry.path()).into_iter().map(|(n, b)| (format!("{name}/{n}"), b)),
            );
        }
        found.insert(name, fs::read(entry.path()).unwrap_or_default());
    }
    found
}
