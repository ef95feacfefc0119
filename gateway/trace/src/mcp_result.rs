//! Reads the result that an MCP server gave to a tool call, as a recording keeps it.

use serde_json::Value;

/// Whether the server's reply is a tool error or a JSON-RPC error.
pub fn is_error(reply: &Value) -> bool {
    reply["isError"] == true || reply.get("error").is_some()
}

/// What a mapping's pointers may point into: the structured content, and the text if that is JSON.
pub fn payloads(result: &Value) -> Vec<Value> {
    let texts =
        result["content"].as_array().into_iter().flatten().filter_map(|item| item["text"].as_str());
    let mut texts: Vec<Value> = texts.filter_map(|text| serde_json::from_str(text).ok()).collect();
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
