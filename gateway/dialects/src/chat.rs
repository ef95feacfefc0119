//! Chat Completions, as OpenAI and the servers that imitate it speak it.

use serde_json::{Map, Value, json};

use crate::{
    Part, ToolCall,
    part::{content, items, text},
    stream::{list, update, with},
};

pub(crate) const DONE: &str = "[DONE]";

pub(crate) fn asked(request: &Value) -> Option<Vec<Part<'_>>> {
    Some(request["messages"].as_array()?.iter().flat_map(parts).collect())
}

pub(crate) fn said(reply: &Value) -> Option<Vec<Part<'_>>> {
    let choices = reply["choices"].as_array().filter(|choices| !choices.is_empty())?;
    let messages = choices.iter().map(|one| one.get("message").filter(|one| one.is_object()));
    Some(messages.collect::<Option<Vec<_>>>()?.into_iter().flat_map(parts).collect())
}

fn parts(message: &Value) -> Vec<Part<'_>> {
    let result =
        |id| vec![Part::Result { id: text(id), content: &message["content"], is_error: false }];
    let role = match message["role"].as_str().unwrap_or("assistant") {
        "tool" => return result(&message["tool_call_id"]),
        // The older form has no ids, and the function's name stands for one.
        "function" => return result(&message["name"]),
        role => role,
    };
    let reasoning =
        ["reasoning_content", "reasoning"].iter().find_map(|name| message[name].as_str());
    let mut parts = Vec::from_iter(reasoning.map(Part::Reasoning));
    parts.extend(
        ["content", "refusal"].iter().flat_map(|name| content(role, &message[name], |_| None)),
    );
    parts.extend(items(&message["tool_calls"]).iter().map(|call| {
        Part::Call(match (&call["function"], &call["custom"]) {
            (_, custom @ Value::Object(_)) => {
                ToolCall::custom(&call["id"], &custom["name"], &custom["input"])
            }
            (function, _) => ToolCall::new(&call["id"], &function["name"], &function["arguments"]),
        })
    }));
    let older = Some(&message["function_call"]).filter(|call| call.is_object());
    parts.extend(
        older.map(|one| Part::Call(ToolCall::new(&one["name"], &one["name"], &one["arguments"]))),
    );
    parts
}

/// No chunk is the last, since the one with the usage follows that with the reason.
pub(crate) fn add(reply: &mut Map<String, Value>, mut chunk: Value) -> bool {
    let choices = chunk.as_object_mut().and_then(|fields| fields.shift_remove("choices"));
    update(reply, chunk);
    for choice in choices.iter().flat_map(items) {
        let piece = json!({
            "index": choice["index"].as_u64().unwrap_or(0),
            "message": choice["delta"],
            "logprobs": choice["logprobs"],
            "finish_reason": choice["finish_reason"],
        });
        list(reply, "choices").into_iter().for_each(|all| add_item(all, piece.clone()));
    }
    false
}

fn add_item(all: &mut Vec<Value>, item: Value) {
    let index = item.get("index").filter(|index| !index.is_null());
    match all.iter_mut().rfind(|known| index.is_some() && known.get("index") == index) {
        Some(known) => add_delta(known, item, ""),
        None => {
            // Its own lists may name one index twice.
            let mut fresh = Value::Null;
            add_delta(&mut fresh, item, "");
            all.push(fresh);
        }
    }
}

/// Texts are joined, and the items of lists by their `index`. Some servers repeat a name in every chunk.
fn add_delta(sum: &mut Value, delta: Value, name: &str) {
    let is_name = ["role", "type", "id", "name", "format", "finish_reason"].contains(&name);
    match (&mut *sum, delta) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) if is_name && *text == more => {}
        (Value::String(text), Value::String(more)) => text.push_str(&more),
        (Value::Object(fields), Value::Object(more)) => {
            for (name, delta) in more {
                add_delta(fields.entry(&name).or_insert(Value::Null), delta, &name);
            }
        }
        (Value::Array(all), Value::Array(more)) => {
            more.into_iter().for_each(|one| add_item(all, one))
        }
        (_, delta @ (Value::Object(_) | Value::Array(_))) => {
            *sum = if delta.is_object() { json!({}) } else { json!([]) };
            add_delta(sum, delta, name);
        }
        (_, other) => *sum = other,
    }
}

pub(crate) fn has_finished(reply: &Map<String, Value>) -> bool {
    let choices = reply.get("choices").map_or(&[][..], items);
    !choices.is_empty() && choices.iter().all(|choice| !text(&choice["finish_reason"]).is_empty())
}

pub(crate) fn finish(reply: &mut Value) {
    let Some(fields) = reply.as_object_mut() else { return };
    fields.insert("object".into(), "chat.completion".into());
    fields.shift_remove("obfuscation");
    for choice in list(fields, "choices").into_iter().flatten() {
        let calls = choice.pointer_mut("/message/tool_calls").and_then(Value::as_array_mut);
        for call in calls.into_iter().flatten().filter_map(Value::as_object_mut) {
            call.shift_remove("index");
        }
    }
}

pub(crate) fn chunks(reply: &Value) -> Vec<Value> {
    let chunk = |choices: Value, usage: &Value| {
        with(reply, json!({"object": "chat.completion.chunk", "choices": choices, "usage": usage}))
    };
    let mut chunks = Vec::new();
    for choice in items(&reply["choices"]) {
        let mut delta = choice["message"].clone();
        let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut);
        for (index, call) in calls.into_iter().flatten().enumerate() {
            *call = with(call, json!({"index": index}));
        }
        let (index, reason) = (&choice["index"], &choice["finish_reason"]);
        let said = json!([{"index": index, "delta": delta, "logprobs": choice["logprobs"], "finish_reason": null}]);
        let end = json!([{"index": index, "delta": {}, "finish_reason": reason}]);
        chunks.extend([said, end].map(|choices| chunk(choices, &Value::Null)));
    }
    chunks.extend(reply["usage"].is_object().then(|| chunk(json!([]), &reply["usage"])));
    chunks
}
