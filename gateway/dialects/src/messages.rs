//! Anthropic's Messages API.

use asof_data::json;
use serde_json::{Map, Value, json};

use crate::{
    Part, ToolCall,
    part::{content, items, text},
    stream::{list, update, with},
};

/// Where a call's input is gathered, until it is whole.
const PARTIAL_INPUT: &str = "partial_json";
/// Holds the block that the reply stopped in, which is no part of its content.
const LEFT_OUT: &str = "incomplete_content";
const LEFT_OUT_PREFIX: &str = "incomplete_";

pub(crate) fn asked(request: &Value) -> Option<Vec<Part<'_>>> {
    let messages = request["messages"].as_array()?.iter();
    let said = messages.flat_map(|one| content(text(&one["role"]), &one["content"], block));
    Some(content("system", &request["system"], block).into_iter().chain(said).collect())
}

pub(crate) fn said(reply: &Value) -> Option<Vec<Part<'_>>> {
    reply["content"].is_array().then(|| content("assistant", &reply["content"], block))
}

fn block(block: &Value) -> Option<Part<'_>> {
    Some(match block["type"].as_str()? {
        "thinking" => Part::Reasoning(text(&block["thinking"])),
        "tool_use" => Part::Call(ToolCall::new(&block["id"], &block["name"], &block["input"])),
        "tool_result" => Part::Result {
            id: text(&block["tool_use_id"]),
            content: &block["content"],
            is_error: block["is_error"] == true,
        },
        _ => return None,
    })
}

pub(crate) fn add(reply: &mut Map<String, Value>, mut event: Value) -> bool {
    match text(&event["type"]) {
        "message_start" => update(reply, event["message"].take()),
        "content_block_start" => {
            reply.get_mut(LEFT_OUT).into_iter().for_each(|earlier| *earlier = json!([]));
            if let Some(model) = event["content_block"].pointer("/to/model") {
                reply.insert("model".into(), model.clone());
            }
            list(reply, "content")
                .into_iter()
                .for_each(|all| all.push(event["content_block"].clone()));
        }
        "content_block_delta" => {
            let index = event["index"].as_u64().unwrap_or(0) as usize;
            let block = list(reply, "content").and_then(|all| all.get_mut(index)?.as_object_mut());
            block.into_iter().for_each(|block| add_delta(block, &event["delta"]));
        }
        "content_block_stop" if event["incomplete"] == true => {
            let block = list(reply, "content").and_then(Vec::pop);
            reply.insert(LEFT_OUT.into(), block.as_ref().map(left_out).into_iter().collect());
        }
        "message_delta" => {
            update(reply, event["delta"].take());
            update(reply, json!({"context_management": event["context_management"]}));
            // Its counts are totals, and it may leave out those that `message_start` gave.
            let usage = reply.entry("usage").or_insert(json!({})).as_object_mut();
            usage.into_iter().for_each(|usage| update(usage, event["usage"].clone()));
        }
        kind => return kind == "message_stop",
    }
    false
}

/// A block as a whole reply has it under [`LEFT_OUT`].
fn left_out(block: &Value) -> Value {
    let kind = format!("{LEFT_OUT_PREFIX}{}", text(&block["type"]));
    let mut block = with(block, json!({"type": kind}));
    if let Some(call) = block.as_object_mut().filter(|block| block.contains_key("input")) {
        call.shift_remove("input");
        let id = call.shift_remove("id");
        call.insert("tool_use_id".into(), id.into());
        call.entry(PARTIAL_INPUT).or_insert("".into());
    }
    block
}

/// The reverse of [`left_out`].
fn taken_in(block: &Value) -> Value {
    let kind = text(&block["type"]).trim_start_matches(LEFT_OUT_PREFIX);
    let mut block = with(block, json!({"type": kind}));
    if let Some(call) = block.as_object_mut() {
        for (from, to) in [("tool_use_id", "id"), (PARTIAL_INPUT, "input")] {
            let moved = call.shift_remove(from);
            call.extend(moved.map(|value| (to.to_owned(), value)));
        }
    }
    block
}

fn add_delta(block: &mut Map<String, Value>, delta: &Value) {
    for (name, more) in delta.as_object().into_iter().flatten().filter(|(name, _)| *name != "type")
    {
        match (name.as_str(), block.get_mut(name), more) {
            ("citation", ..) => {
                list(block, "citations").into_iter().for_each(|all| all.push(more.clone()))
            }
            (_, Some(Value::String(text)), Value::String(more)) if name != "signature" => {
                text.push_str(more)
            }
            _ => drop(block.insert(name.clone(), more.clone())),
        }
    }
}

/// An input that the output limit cut off stays as its text.
pub(crate) fn finish(reply: &mut Value) {
    let blocks = reply.get_mut("content").and_then(Value::as_array_mut);
    for block in blocks.into_iter().flatten().filter_map(Value::as_object_mut) {
        if let Some(input) = block.shift_remove(PARTIAL_INPUT).filter(|input| input != "") {
            block.insert("input".into(), json::parse(text(&input)).unwrap_or(input));
        }
    }
}

pub(crate) fn events(reply: &Value) -> Vec<Value> {
    let mut begun = with(reply, json!({"content": [], "stop_reason": null, "stop_sequence": null}));
    begun.get_mut(LEFT_OUT).into_iter().for_each(|last| *last = json!([]));
    let (whole, unfinished) =
        (items(&reply["content"]), Vec::from_iter(items(&reply[LEFT_OUT]).iter().map(taken_in)));
    let mut events = vec![json!({"type": "message_start", "message": begun})];
    for (index, block) in whole.iter().chain(&unfinished).enumerate() {
        let delta = |field: &str| json!({"type": format!("{field}_delta"), field: block[field]});
        let (emptied, deltas) = match (text(&block["type"]), block.get("input")) {
            ("text", _) => (json!({"text": ""}), vec![delta("text")]),
            ("thinking", _) => (
                json!({"thinking": "", "signature": ""}),
                vec![delta("thinking"), delta("signature")],
            ),
            (_, Some(input)) => {
                let written = input.as_str().map_or_else(|| input.to_string(), Into::into);
                (
                    json!({"input": {}}),
                    vec![json!({"type": "input_json_delta", PARTIAL_INPUT: written})],
                )
            }
            _ => (json!({}), Vec::new()),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": with(block, emptied)}));
        let as_event =
            |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        events.extend(deltas.into_iter().map(as_event));
        let incomplete = index >= whole.len();
        events
            .push(json!({"type": "content_block_stop", "index": index, "incomplete": incomplete}));
    }
    let stop = ["stop_reason", "stop_sequence", "stop_details"];
    let stop = Value::from_iter(stop.map(|name| (name, reply[name].clone())));
    events.push(json!({"type": "message_delta", "delta": stop, "usage": reply["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events
}
