//! The Messages API, with a model that thinks before each reply.

use asof_tests::{Value, json};

use super::mock::{Request, Verdict, Written, demand, list, only, tool_name};

const FIELDS: [&str; 9] = [
    "model",
    "max_tokens",
    "system",
    "messages",
    "tools",
    "tool_choice",
    "temperature",
    "thinking",
    "cache_control",
];

pub(super) fn check(request: &Request) -> Verdict {
    let body = &request.body;
    demand(request.line == "POST /v1/messages HTTP/1.1", &request.line)?;
    demand(request.header("content-type") == Some("application/json"), "content type")?;
    only(body, &FIELDS)?;
    match request.header("anthropic-version") {
        Some("2023-06-01") => {}
        Some("2026-10-21") => demand(body.get("temperature").is_none(), "temperature was removed")?,
        _ => return Err("anthropic-version is required".into()),
    }
    demand(body["model"] == "mock-1", "unknown model")?;
    demand(body["max_tokens"].is_u64(), "max_tokens is required")?;
    let tools = list(&body["tools"], "tools")?;
    for tool in tools {
        only(tool, &["name", "description", "input_schema"])?;
        tool_name(&tool["name"])?;
        demand(tool["input_schema"]["type"] == "object", "a tool's input_schema")?;
    }
    if let Some(choice) = body.get("tool_choice") {
        let is_offered = tools.iter().any(|tool| tool["name"] == choice["name"]);
        demand(choice["type"] == "tool" && is_offered, "no such tool to choose")?;
    }

    let messages = list(&body["messages"], "messages")?;
    let mut unanswered = Vec::new();
    for (message, role) in messages.iter().zip(["user", "assistant"].into_iter().cycle()) {
        only(message, &["role", "content"])?;
        demand(message["role"] == role, "roles must alternate")?;
        let blocks = list(&message["content"], "content")?;
        blocks.iter().try_for_each(|block| check_block(role, block))?;
        let of_type = |name| blocks.iter().filter(move |block| block["type"] == name);
        if role == "user" {
            let first = blocks.iter().map_while(|block| block.get("tool_use_id"));
            demand(first.eq(unanswered.iter().copied()), "each call's result must come first")?;
            demand(of_type("tool_result").count() == unanswered.len(), "a result has no call")?;
        } else {
            demand(blocks.starts_with(&thoughts()), "thinking blocks cannot be modified")?;
            demand(blocks.len() > thoughts().len(), "a turn cannot end in a thinking block")?;
            unanswered = of_type("tool_use").map(|block| &block["id"]).collect();
        }
    }
    demand(messages.len() % 2 == 1, "the conversation must end with a user message")
}

fn check_block(role: &str, block: &Value) -> Verdict {
    match (role, block["type"].as_str().unwrap_or_default()) {
        (_, "text") => {
            only(block, &["type", "text"])?;
            demand(block["text"].as_str().is_some_and(|text| !text.trim().is_empty()), "blank text")
        }
        ("user", "tool_result") => {
            only(block, &["type", "tool_use_id", "content", "is_error"])?;
            let content = block["content"].as_str().ok_or("a result's content must be text")?;
            demand(block["is_error"] == content.starts_with(r#"{"error""#), "is_error is wrong")
        }
        ("assistant", "tool_use") => demand(block["input"].is_object(), "input must be an object"),
        ("assistant", "thinking" | "redacted_thinking") => Ok(()),
        _ => Err(format!("a {role} message cannot hold {block}")),
    }
}

fn thoughts() -> Vec<Value> {
    vec![
        json!({"type": "thinking", "thinking": "Let me see.\n", "signature": "c2lnbmVk"}),
        json!({"type": "redacted_thinking", "data": "b3BhcXVl"}),
    ]
}

pub(super) fn response(turn: usize, text: &str, calls: &[Written], cut_off: bool) -> Value {
    let stop_reason = match calls {
        _ if cut_off => "max_tokens",
        [] => "end_turn",
        _ => "tool_use",
    };
    let mut content = thoughts();
    content.push(json!({"type": "text", "text": text}));
    content.extend(calls.iter().enumerate().map(|(index, (name, arguments))| {
        let input: Value = serde_json::from_str(arguments).unwrap_or_else(|_| json!({}));
        json!({"type": "tool_use", "id": format!("id-{turn}-{index}"), "name": name, "input": input})
    }));
    json!({
        "id": format!("msg_{turn}"), "type": "message", "role": "assistant", "model": "mock-1",
        "content": content, "stop_reason": stop_reason, "stop_sequence": null,
        "usage": {"input_tokens": 100, "cache_read_input_tokens": 600,
                  "cache_creation_input_tokens": 300, "output_tokens": 50},
    })
}
