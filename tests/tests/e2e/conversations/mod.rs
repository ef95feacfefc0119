//! Tasks in which the agent talks to a user.

mod environments;
mod loading;
mod turns;

use asof_tests::{Expect, Value, World, json};

use crate::fixtures::writable::{tasks, writable_world};

/// The user asks for a note's value to change, and confirms in the second turn.
fn confirming() -> Value {
    json!({
        "id": "t",
        "turns": [
            {"say": "Set N-1 to new.", "reply": {"$matches": "\\?"},
             "expect": [{"artifact": "N-1", "fields": {"value": "old"}}]},
            {"say": "Yes.", "reply": {"$contains": "done"}},
        ],
        "if_asked": [{"if": {"$matches": "(?i)which"}, "say": "The scratch note."}],
        "expect": [{"artifact": "N-1", "fields": {"value": "new"}}],
    })
}

fn world(config: &str, task: Value) -> World {
    writable_world(config).tasks(&tasks([task]))
}

fn messages(result: &Value) -> Vec<&str> {
    result["findings"].each("message")
}
