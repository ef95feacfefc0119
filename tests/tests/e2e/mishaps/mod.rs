//! What goes wrong around asof: kills, disks, stores and clients. No score may come out wrong for it.

mod clients;
mod full_disk;
mod kills;
mod stores;
mod urls;
pub(crate) mod wire;

use asof_tests::{Value, World};

use crate::yard;

/// A command that passes [`TASK`] with no call of its own.
const ECHO: [&str; 5] = ["--answer-from", "stdout", "--", "echo", r#"{"said": "hello"}"#];
const TASK: &str = "greet";

fn greeting_world() -> World {
    yard::world().tasks(
        "- {id: greet, actor: ada, as_of: 2026-03-05, prompt: Say hello., answer: {said: hello}}",
    )
}

fn entries(store: &str) -> Vec<Value> {
    asof_tests::asof(["trace", store, "--format", "jsonl"]).succeeds().json_lines()
}
