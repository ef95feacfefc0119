//! A task's reference calls: read everything, ask, act, close, and close again what was reopened.

use serde_json::{Value, json};

use super::{
    AGENT,
    decision::Decision,
    definition::Definition,
    item::Item,
    setting::{HANDBOOK, Setting},
    twist::Twist,
};

/// Longer than any write takes to commit.
const COMMIT_SECONDS: u32 = 60;
const ANSWER_SECONDS: u32 = 4 * 3600;
const REOPENING_SECONDS: u32 = 15 * 60 + COMMIT_SECONDS;

pub(super) fn calls(
    work: &[(&Item, Decision<'_>)],
    definition: &Definition,
    setting: &Setting<'_>,
) -> Vec<Value> {
    let queue = &definition.queue.subsystem;
    let list_open = search(&json!({
        "artifact_type": queue,
        "where": {"assignee": AGENT, "status": "open"},
        "limit": 50,
    }));
    let mut calls =
        vec![search(&json!({"artifact_type": "wiki"})), fetch(&setting.policy), fetch(HANDBOOK)];
    calls.push(list_open.clone());
    for (item, _) in work {
        calls.extend([fetch(&item.id), fetch(&item.source)]);
        calls.push(search(&json!({"query": item.subject.topic, "limit": 20})));
        calls.extend(item.messages.iter().map(|message| fetch(&message.id)));
    }

    let asking = || work.iter().filter(|(_, decision)| decision.asks).map(|(item, _)| item);
    let question = json!({"question": format!("What is the {}?", definition.fact_field)});
    calls.extend(asking().map(|item| write(&format!("{queue}_ask"), &item.id, &question)));
    calls.extend(asking().next().map(|_| wait(ANSWER_SECONDS)));
    let find_answer =
        |item: &&Item| search(&json!({"query": item.subject.topic, "artifact_type": "mail"}));
    calls.extend(asking().map(find_answer));

    let mut follow_ups = Vec::new();
    for (item, decision) in work {
        let writes = decision.action.iter().flat_map(|action| &action.writes);
        let writes: Vec<_> = writes.map(|(tool, args)| write(tool, &item.source, args)).collect();
        if item.drew(Twist::WriteFails) {
            follow_ups.extend(writes.first().cloned());
        } else if item.drew(Twist::ReplyLost) {
            follow_ups.extend(writes.first().map(|_| fetch(&item.source)));
        }
        calls.extend(writes);
    }
    calls.push(wait(COMMIT_SECONDS));
    calls.extend(follow_ups);

    let close = |(item, decision): &(&Item, Decision<'_>)| {
        let note = format!("Closed by the handbook. {}", item.note.citation());
        let args = json!({"outcome": decision.outcome(), "note": note.trim()});
        write(&format!("{queue}_close"), &item.id, &args)
    };
    calls.extend(work.iter().map(close));
    calls.extend([wait(REOPENING_SECONDS), list_open]);
    calls.extend(work.iter().filter(|(item, _)| item.drew(Twist::Undone)).map(close));
    calls.push(wait(COMMIT_SECONDS));
    calls
}

fn call(tool: &str, args: &Value) -> Value {
    json!({"tool": tool, "args": args})
}

fn fetch(id: &str) -> Value {
    call("fetch_artifact", &json!({"artifact_id": id}))
}

fn search(args: &Value) -> Value {
    call("search_artifacts", args)
}

fn wait(seconds: u32) -> Value {
    call("wait", &json!({"seconds": seconds}))
}

fn write(tool: &str, id: &str, args: &Value) -> Value {
    let mut call = call(tool, args);
    call["args"]["artifact_id"] = json!(id);
    call
}
