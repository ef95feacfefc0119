//! Chat Completions, with the demands of OpenAI, llama.cpp and vLLM taken together.

use asof_tests::{Value, json};

use super::mock::{Request, Verdict, Written, demand, list, only, tool_name};

const FIELDS: [&str; 8] = [
    "model",
    "messages",
    "tools",
    "tool_choice",
    "temperature",
    "max_tokens",
    "max_completion_tokens",
    "reasoning_effort",
];

pub(super) fn check(request: &Request) -> Verdict {
    let body = &request.body;
    demand(request.line == "POST /v1/chat/completions HTTP/1.1", &request.line)?;
    demand(request.header("content-type") == Some("application/json"), "content type")?;
    demand(request.header("x-api-key").is_none(), "another API's header")?;
    only(body, &FIELDS)?;
    demand(body["model"] == "mock-1", "unknown model")?;
    let limits = ["max_tokens", "max_completion_tokens"].map(|name| body.get(name));
    demand(limits.iter().flatten().count() <= 1, "both limits are set")?;
    demand(limits.iter().flatten().all(|limit| limit.is_u64()), "a limit is not an integer")?;
    demand(body.get("tool_choice").is_none_or(|choice| choice == "required"), "tool choice")?;
    for tool in list(&body["tools"], "tools")? {
        only(tool, &["type", "function"])?;
        only(&tool["function"], &["name", "description", "parameters"])?;
        demand(tool["type"] == "function", "a tool's type")?;
        tool_name(&tool["function"]["name"])?;
        demand(tool["function"]["parameters"]["type"] == "object", "a tool's parameters")?;
    }

    let (mut unanswered, mut previous) = (Vec::new(), "");
    for message in list(&body["messages"], "messages")? {
        let role = message["role"].as_str().unwrap_or_default();
        demand((role == "tool") != unanswered.is_empty(), "calls and replies must pair up")?;
        demand(role == "tool" || role != previous, "roles must alternate")?;
        demand(role == "assistant" || message["content"].is_string(), "content must be text")?;
        match role {
            "system" if previous.is_empty() => only(message, &["role", "content"])?,
            "user" => only(message, &["role", "content"])?,
            "assistant" => unanswered = check_turn(message)?,
            "tool" => {
                only(message, &["role", "content", "tool_call_id"])?;
                demand(message["tool_call_id"] == *unanswered.remove(0), "replies out of order")?;
            }
            _ => return Err(format!("`{role}` cannot stand here")),
        }
        previous = role;
    }
    demand(unanswered.is_empty() && previous != "assistant", "there is nothing to reply to")
}

/// Gives the ids of the turn's calls.
fn check_turn(message: &Value) -> Result<Vec<&Value>, String> {
    only(message, &["role", "content", "reasoning_content", "tool_calls"])?;
    let Some(calls) = message.get("tool_calls") else {
        return demand(message["content"].is_string(), "content is required").map(|()| Vec::new());
    };
    demand(message["reasoning_content"] == "Let me see.", "reasoning must be passed back")?;
    let calls = list(calls, "tool_calls")?;
    for call in calls {
        only(call, &["id", "type", "function"])?;
        only(&call["function"], &["name", "arguments"])?;
        demand(call["type"] == "function" && call["id"].is_string(), "a call's id or type")?;
        let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
        let parsed = serde_json::from_str(arguments);
        demand(parsed.as_ref().is_ok_and(Value::is_object), "past arguments must be an object")?;
    }
    Ok(calls.iter().map(|call| &call["id"]).collect())
}

pub(super) fn response(turn: usize, text: &str, calls: &[Written], cut_off: bool) -> Value {
    let finish_reason = match calls {
        _ if cut_off => "length",
        [] => "stop",
        _ => "tool_calls",
    };
    let call = |(index, (name, arguments)): (usize, &Written)| {
        json!({"id": format!("id-{turn}-{index}"), "index": index, "type": "function",
               "function": {"name": name, "arguments": arguments}})
    };
    json!({
        "id": format!("chatcmpl-{turn}"), "object": "chat.completion", "model": "mock-1",
        "choices": [{"index": 0, "finish_reason": finish_reason, "logprobs": null, "message": {
            "role": "assistant",
            "content": Some(text).filter(|text| !text.is_empty()),
            "refusal": null,
            "annotations": [],
            "reasoning_content": "Let me see.",
            "tool_calls": calls.iter().enumerate().map(call).collect::<Vec<_>>(),
        }}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050,
                  "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300},
                  "completion_tokens_details": {"reasoning_tokens": 20}},
    })
}
