//! Reads the result that an MCP server gave to a tool call, as a recording keeps it.

use asof_data::json;
use serde::de::IgnoredAny;
use serde_json::Value;

/// The error that stands in place of a result. A result may have a field of that name beside others.
pub fn rpc_error(reply: &Value) -> Option<&Value> {
    reply.as_object().filter(|fields| fields.len() == 1)?.get("error")
}

/// Whether the server's reply is a tool error or a JSON-RPC error.
pub fn is_error(reply: &Value) -> bool {
    reply["isError"] == true || rpc_error(reply).is_some()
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
