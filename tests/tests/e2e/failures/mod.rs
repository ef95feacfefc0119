//! Failures of processes, disks, stores and clients. None may lead to a wrong score.

mod clients;
#[cfg(target_os = "linux")]
mod full_disk;
mod kills;
pub(crate) mod raw_http;
mod stores;
mod urls;

use asof_tests::{Value, World};

use crate::fixtures::gated;

/// A command that passes [`TASK`] with no call of its own.
const ECHO: [&str; 5] = ["--answer-from", "stdout", "--", "echo", r#"{"said": "hello"}"#];
const TASK: &str = "greet";

fn greeting_world() -> World {
    gated::world().tasks(
        "- {id: greet, actor: ada, as_of: 2026-03-05, prompt: Say hello., answer: {said: hello}}",
    )
}

fn entries(store: &str) -> Vec<Value> {
    asof_tests::asof(["trace", store, "--format", "jsonl"]).succeeds().json_lines()
}
