//! OpenAI's Responses API.

use serde_json::{Map, Value, json};

use crate::{
    Part, ToolCall,
    part::{content, items, text},
    stream::{list, with},
};

/// With `previous_response_id` or `conversation`, these are only the parts that are new.
pub(crate) fn asked(request: &Value) -> Option<Vec<Part<'_>>> {
    request.as_object()?;
    let mut all = content("system", &request["instructions"], |_| None);
    match &request["input"] {
        Value::Array(input) => all.extend(input.iter().flat_map(parts)),
        other => all.extend(content("user", other, |_| None)),
    }
    Some(all)
}

/// A reply in the background is only `queued`, and its output comes by another route.
pub(crate) fn said(reply: &Value) -> Option<Vec<Part<'_>>> {
    let output = reply["output"].as_array()?;
    let is_under_way = matches!(text(&reply["status"]), "queued" | "in_progress");
    (!is_under_way).then(|| output.iter().flat_map(parts).collect())
}

fn parts(item: &Value) -> Vec<Part<'_>> {
    let (id, name) = (&item["call_id"], &item["name"]);
    vec![match item["type"].as_str().unwrap_or("message") {
        "message" => {
            return content(item["role"].as_str().unwrap_or("assistant"), &item["content"], |_| {
                None
            });
        }
        "reasoning" => {
            let blocks = items(&item["summary"]).iter().chain(items(&item["content"]));
            return blocks.map(|block| Part::Reasoning(text(&block["text"]))).collect();
        }
        "function_call" => Part::Call(ToolCall::new(id, name, &item["arguments"])),
        "custom_tool_call" => Part::Call(ToolCall::custom(id, name, &item["input"])),
        "function_call_output" | "custom_tool_call_output" => {
            Part::Result { id: text(id), content: &item["output"], is_error: false }
        }
        _ => Part::Other(item),
    }]
}

/// The last event holds the whole reply, though some servers leave its output to the earlier ones.
pub(crate) fn add(reply: &mut Map<String, Value>, mut event: Value) -> bool {
    if event["type"] == "response.output_item.done" {
        list(reply, "output").into_iter().for_each(|all| all.push(event["item"].clone()));
    } else if let Value::Object(mut newer) = event["response"].take() {
        if newer.get("output").is_none_or(|output| items(output).is_empty()) {
            newer.insert("output".into(), reply.shift_remove("output").unwrap_or(json!([])));
        }
        *reply = newer;
    }
    matches!(text(&event["type"]), "response.completed" | "response.incomplete" | "response.failed")
}

pub(crate) fn events(reply: &Value) -> Vec<Value> {
    let begun = with(reply, json!({"status": "in_progress", "output": [], "usage": null}));
    let mut events = Vec::from(
        ["created", "in_progress"]
            .map(|kind| json!({"type": format!("response.{kind}"), "response": begun})),
    );
    for (index, item) in items(&reply["output"]).iter().enumerate() {
        let of_item = item_events(item).into_iter().map(|(kind, fields)| {
            let head = json!({"type": format!("response.{kind}"), "output_index": index, "item_id": item["id"]});
            with(&head, fields)
        });
        events.extend(of_item);
    }
    let kind = if reply["status"] == "incomplete" { "incomplete" } else { "completed" };
    events.push(json!({"type": format!("response.{kind}"), "response": reply}));
    events
        .iter()
        .zip(0..)
        .map(|(event, number)| with(event, json!({"sequence_number": number})))
        .collect()
}

fn item_events(item: &Value) -> Vec<(String, Value)> {
    let mut events = Vec::new();
    // One text in its two events, at a place within the item.
    let spell = |events: &mut Vec<_>, kind: &str, field: &str, of: &Value, place: &Value| {
        events.push((format!("{kind}.delta"), with(place, json!({"delta": of[field]}))));
        events.push((format!("{kind}.done"), with(place, json!({field: of[field]}))));
    };
    let emptied = match text(&item["type"]) {
        "message" => {
            for (index, part) in items(&item["content"]).iter().enumerate() {
                let (kind, field) = if part["type"] == "refusal" {
                    ("refusal", "refusal")
                } else {
                    ("output_text", "text")
                };
                let place = json!({"content_index": index, "logprobs": []});
                events.push((
                    "content_part.added".into(),
                    with(
                        &place,
                        json!({"part": with(part, json!({field: "", "annotations": []}))}),
                    ),
                ));
                spell(&mut events, kind, field, part, &place);
                for (index, one) in items(&part["annotations"]).iter().enumerate() {
                    let added = json!({"annotation_index": index, "annotation": one});
                    events.push(("output_text.annotation.added".into(), with(&place, added)));
                }
                events.push(("content_part.done".into(), with(&place, json!({"part": part}))));
            }
            json!({"content": []})
        }
        "reasoning" => {
            for (index, part) in items(&item["summary"]).iter().enumerate() {
                let place = json!({"summary_index": index});
                events.push((
                    "reasoning_summary_part.added".into(),
                    with(&place, json!({"part": with(part, json!({"text": ""}))})),
                ));
                spell(&mut events, "reasoning_summary_text", "text", part, &place);
                events.push((
                    "reasoning_summary_part.done".into(),
                    with(&place, json!({"part": part})),
                ));
            }
            for (index, part) in items(&item["content"]).iter().enumerate() {
                spell(
                    &mut events,
                    "reasoning_text",
                    "text",
                    part,
                    &json!({"content_index": index}),
                );
            }
            json!({"summary": [], "content": item["content"].is_array().then_some([0; 0])})
        }
        "function_call" => {
            spell(
                &mut events,
                "function_call_arguments",
                "arguments",
                item,
                &json!({"name": item["name"]}),
            );
            json!({"arguments": ""})
        }
        "custom_tool_call" => {
            spell(&mut events, "custom_tool_call_input", "input", item, &json!({}));
            json!({"input": ""})
        }
        _ => json!({}),
    };
    events.insert(0, ("output_item.added".into(), json!({"item": with(item, emptied)})));
    events.push(("output_item.done".into(), json!({"item": item})));
    events
}
