//! One JSON-RPC message: the text that is passed on, and the value that is traced.

use asof_data::value;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

/// Below the JSON parser's own limit, since a trace entry nests a message's parts further and must
/// still parse.
const MAX_JSON_DEPTH: usize = 100;

/// A JSON-RPC request, notification or response.
#[derive(Clone, Debug)]
pub(crate) struct RpcMessage {
    /// The message as it was received, without line breaks.
    pub(crate) text: String,
    pub(crate) json: Value,
}

impl RpcMessage {
    pub(crate) fn new(json: Value) -> Self {
        Self { text: json.to_string(), json }
    }

    /// Gives the text back if it is not one JSON-RPC message.
    pub(crate) fn parse(mut text: String) -> Result<Self, String> {
        let json = serde_json::from_str::<Value>(&text)
            .or_else(|_| serde_json::from_str(&without_lone_surrogates(&text)));
        match json {
            Ok(json) if json["jsonrpc"] == "2.0" && value::depth(&json) <= MAX_JSON_DEPTH => {
                // Within JSON, a line break can only be white space.
                if text.contains(['\n', '\r']) {
                    text = text.replace(['\n', '\r'], "");
                }
                Ok(Self { text, json })
            }
            _ => Err(text),
        }
    }

    /// Unlike plain JSON-RPC, MCP leaves out an id that could not be read.
    pub(crate) fn error(id: Option<&Value>, code: i32, message: &str) -> Self {
        let mut json = json!({"jsonrpc": "2.0", "error": {"code": code, "message": message}});
        id.into_iter().for_each(|id| json["id"] = id.clone());
        Self::new(json)
    }

    pub(crate) fn method(&self) -> Option<&str> {
        self.json["method"].as_str()
    }

    pub(crate) fn id(&self) -> Option<&Value> {
        self.json.get("id").filter(|id| !id.is_null())
    }

    /// If this is a cancellation, the id of the cancelled request, as JSON text.
    pub(crate) fn cancelled_id(&self) -> Option<String> {
        (self.method()? == "notifications/cancelled")
            .then(|| self.json["params"]["requestId"].to_string())
    }

    /// The result of a response, or its error under the key `error`.
    pub(crate) fn into_reply(mut self) -> Value {
        match self.error_object() {
            Some(error) => json!({"error": error}),
            None => self.json["result"].take(),
        }
    }

    /// The error of a response. Some servers send `null` for whichever of the two does not apply.
    pub(crate) fn error_object(&self) -> Option<&Value> {
        self.json.get("error").filter(|error| !error.is_null())
    }
}

/// The id of a response, even if the rest of it cannot be read.
pub(super) fn response_id(text: &str) -> Option<Value> {
    /// The fields that show whether a message is a response.
    #[derive(Deserialize)]
    struct Envelope {
        jsonrpc: String,
        id: Option<Value>,
        method: Option<IgnoredAny>,
    }
    let Envelope { jsonrpc, id, method } = serde_json::from_str(text).ok()?;
    id.filter(|_| jsonrpc == "2.0" && method.is_none())
}

/// Replaces each unpaired surrogate escape with U+FFFD. JavaScript writes one when it cuts a string
/// within a character, which is valid JSON but not valid Unicode.
fn without_lone_surrogates(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut repaired, mut rest) = (String::new(), text);
    while let Some(at) = rest.find('\\') {
        repaired.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, is_whole) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, true),
            (Some(0xD800..=0xDFFF), _) => (6, false),
            _ => (rest.ceil_char_boundary(2), true),
        };
        repaired.push_str(if is_whole { &rest[..length] } else { "\u{FFFD}" });
        rest = &rest[length..];
    }
    repaired + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_halves_of_characters_are_replaced() {
        for (text, repaired) in [
            (r"\ud83d\ude00\ud83d", "\\ud83d\\ude00\u{FFFD}"),
            (r"\ude00\ud83d\n", "\u{FFFD}\u{FFFD}\\n"),
            (r"\\ud83d \é \", r"\\ud83d \é \"),
        ] {
            assert_eq!(without_lone_surrogates(text), repaired);
        }
    }
}
