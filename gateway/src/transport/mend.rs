//! Mends MCP requests that are sloppy but can mean only one thing, on any transport.

use asof_data::json;
use serde_json::{Value, json};

/// The message as it should have been, unless it is that already.
pub(super) fn mended(text: &[u8]) -> Option<String> {
    let given: Value = json::parse_request(text).ok()?;
    let mut message = given.as_object()?.clone();
    let method = given["method"].as_str()?;
    message.entry("jsonrpc").or_insert_with(|| "2.0".into());
    // PHP writes an empty object as an empty list.
    let is_nothing = |part: &Value| part.is_null() || *part == json!([]);
    if is_nothing(&given["params"]) {
        message.shift_remove("params");
    }
    if let Some(params) = message.get_mut("params").and_then(Value::as_object_mut) {
        params.retain(|_, part| !is_nothing(part));
        if method == "initialize" {
            params.entry("capabilities").or_insert_with(|| json!({}));
            let client = params.entry("clientInfo").or_insert_with(|| json!({"name": "unknown"}));
            client.as_object_mut()?.entry("version").or_insert_with(|| "unknown".into());
        }
        // A model's API gives the arguments as JSON in a string.
        if let ("tools/call", Some(text)) = (method, given["params"]["arguments"].as_str()) {
            let text = if ["", "null"].contains(&text.trim()) { "{}" } else { text };
            params.insert("arguments".into(), Value::Object(json::parse_request(text).ok()?));
        }
    }
    Some(Value::from(message)).filter(|message| *message != given).map(|value| value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_no_arguments_is_none() {
        let call = |params: Value| json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let mend = |params| mended(call(params).to_string().as_bytes());
        for (arguments, params) in [
            (json!(null), json!({"name": "a"})),
            (json!([]), json!({"name": "a"})),
            (json!(""), json!({"name": "a", "arguments": {}})),
            (json!("null"), json!({"name": "a", "arguments": {}})),
        ] {
            let sloppy = json!({"name": "a", "arguments": arguments, "_meta": null});
            assert_eq!(mend(sloppy), Some(call(params).to_string()));
        }
        assert_eq!(mend(json!({"name": "a", "arguments": {"note": null}})), None);
    }
}
