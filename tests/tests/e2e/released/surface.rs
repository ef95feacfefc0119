//! Snapshots of what programs are written against, so that a break shows in a diff.
//!
//! After an addition, `UPDATE_SNAPSHOTS=1 .ci/test released` writes them anew.

use std::{env, fs};

use asof_tests::{Value, asof};

use super::fixture;
use crate::getting_started::listed_commands;

#[track_caller]
fn assert_snapshot(name: &str, now: &str) {
    let path = fixture(&format!("snapshots/{name}"));
    if env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, now).unwrap();
    }
    let then = fs::read_to_string(&path).unwrap();
    for (number, (now, then)) in now.lines().zip(then.lines()).enumerate() {
        assert_eq!(now, then, "{name}:{}: add to what is released, but take nothing", number + 1);
    }
    assert_eq!(now.len(), then.len(), "{name}");
}

/// The help of a command, and of each one under it.
fn help(command: &[&str]) -> String {
    let text = asof(command).arg("-h").env("COLUMNS", "100").succeeds().stdout;
    let names = listed_commands(&text).into_iter().filter(|name| *name != "help");
    let under: String = names.map(|name| help(&[command, &[name]].concat())).collect();
    format!("$ {}\n{text}\n{under}", [&["asof"], command, &["-h"]].concat().join(" "))
}

/// One line for each value that a client may rely on, with the way to it.
fn facts(value: &Value, path: &str) -> String {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let is_prose =
                |name: &str| matches!(name, "description" | "summary") && fields[name].is_string();
            let fields = fields.iter().filter(|(name, _)| !is_prose(name));
            fields.map(|(name, field)| facts(field, &format!("{path}{name} "))).collect()
        }
        _ => format!("{path}= {value}\n"),
    }
}

#[test]
fn the_commands_and_their_flags_are_as_released() {
    assert_snapshot("help.txt", &help(&[]));
}

#[test]
fn the_routes_and_the_tools_are_as_released() {
    let server = asof(["serve", &fixture("v1/world")]).listen();
    assert_snapshot("openapi.txt", &facts(&server.get("/openapi.json").ok(), ""));
    let tools = server.start("close-job").get("/tools").ok();
    let lines = tools["tools"].as_array().unwrap().iter().map(|tool| format!("{tool}\n"));
    assert_snapshot("tools.jsonl", &lines.collect::<String>());
}
