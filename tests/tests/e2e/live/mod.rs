//! Live servers: recorded, replayed, gated and audited; and the commands that read their traces.

mod audit;
mod blame;
mod draft;
mod exports;
mod files;
mod filters;
mod gating;
mod http;
mod keep;
mod outages;
mod protocol;
pub(crate) mod real_servers;
mod recording;
mod rules;
mod secrets;
pub(crate) mod session;
mod tampering;
mod tracker;

use std::sync::LazyLock;

use asof_tests::{Command, Value, asof, python_with, repository};

/// Holds the official SDK, the real servers and the validators.
static PYTHON: LazyLock<String> = LazyLock::new(|| python_with("live"));

fn fixture(name: &str) -> String {
    repository().join("tests/python/live").join(name).to_str().unwrap().to_owned()
}

/// What the official client gets from each target, for the same steps.
fn through_client<const N: usize>(python: &str, steps: &Value, targets: [Value; N]) -> [Value; N] {
    let client = Command::new(python).args([fixture("client.py"), steps.to_string()]);
    client
        .args(targets.map(|target| target.to_string()))
        .succeeds()
        .json_lines()
        .try_into()
        .unwrap()
}

fn entries(store: &str, kind: &str) -> Value {
    let all = asof(["trace", store, "--format", "jsonl"]).succeeds().json_lines();
    all.into_iter().filter(|entry| entry["kind"] == kind).collect()
}
