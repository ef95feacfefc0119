//! Code with state, tasks and a grader of its own.

mod faults;
mod loading;
mod runs;
mod writes;

use asof_tests::{Expect, Reply, Run, Value, json};

fn pay(run: &Run<'_>, to: &str, amount: u32) -> Reply {
    run.call("pay", json!({"to": to, "amount": amount}))
}

fn balance(run: &Run<'_>) -> Value {
    run.call("statement", json!({})).ok()["balance"].clone()
}

/// The message of the result's first finding of that kind.
#[track_caller]
fn finding<'a>(result: &'a Value, kind: &str) -> &'a str {
    let found = result["findings"].as_array().unwrap().iter().find(|one| one["kind"] == kind);
    found.unwrap_or_else(|| panic!("no `{kind}` in {result:#}"))["message"].text()
}

fn has_ended(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
}
