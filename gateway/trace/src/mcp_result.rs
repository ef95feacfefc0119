//! Reads the result that an MCP server gave to a tool call, as a recording keeps it.

use asof_data::json;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::{Code, RefusalBody};

/// The JSON-RPC errors that fault the request's arguments: invalid params, and resource not found.
const ARGUMENT_ERRORS: [i64; 2] = [-32602, -32002];

/// The error that stands in place of a result. A result may have a field of that name beside others.
pub fn rpc_error(reply: &Value) -> Option<&Value> {
    reply.as_object().filter(|fields| fields.len() == 1)?.get("error")
}

/// Whether the server's reply is a tool error or a JSON-RPC error.
pub fn is_error(reply: &Value) -> bool {
    reply["isError"] == true || rpc_error(reply).is_some()
}

/// Whether the reply to a tool call says that the server failed, and not that it refused the call.
pub fn is_outage(reply: &Value) -> bool {
    if let Some(error) = rpc_error(reply) {
        return error["code"].as_i64().is_none_or(|code| !ARGUMENT_ERRORS.contains(&code));
    }
    let text = reply["content"][0]["text"].as_str();
    !reply.is_object() || (reply["isError"] == true && text.is_some_and(tells_of_outage))
}

/// A tool error's text is free, but two senders wrap a failure in it in a known form: the
/// TypeScript SDK, and a recorder or a replay.
fn tells_of_outage(text: &str) -> bool {
    use Code::{Internal, RateLimited, Timeout, TooLarge, Unavailable};
    let wrapped = text.strip_prefix("MCP error ").and_then(|rest| rest.split_once(':'));
    match wrapped.and_then(|(code, _)| code.parse().ok()) {
        Some(code) => !ARGUMENT_ERRORS.contains(&code),
        None => serde_json::from_str(text).is_ok_and(|RefusalBody { error }| {
            matches!(error.code, Internal | RateLimited | Timeout | TooLarge | Unavailable)
        }),
    }
}

/// Whether records may be missing from [`payloads`]: there is only text, and a block of it begins
/// as JSON records do but does not parse.
pub fn has_broken_json(result: &Value) -> bool {
    let is_broken = |text: &str| {
        text.trim_start_matches(|c: char| c == '[' || c.is_whitespace()).starts_with('{')
            && serde_json::from_str::<IgnoredAny>(text).is_err()
    };
    let mut blocks = result["content"].as_array().into_iter().flatten();
    result["structuredContent"].is_null()
        && blocks.any(|block| block["text"].as_str().is_some_and(is_broken))
}

/// What a mapping's pointers may point into: the structured content, and the text if that is JSON.
pub fn payloads(result: &Value) -> Vec<Value> {
    let texts =
        result["content"].as_array().into_iter().flatten().filter_map(|item| item["text"].as_str());
    let mut texts: Vec<Value> = texts.filter_map(|text| json::parse(text).ok()).collect();
    // Some servers send a list as one block of text for each item.
    if texts.len() > 1 {
        texts = vec![texts.into()];
    }
    result
        .get("structuredContent")
        .filter(|content| !content.is_null())
        .cloned()
        .into_iter()
        .chain(texts)
        .collect()
}
