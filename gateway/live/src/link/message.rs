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
        match asof_data::json::parse::<Value>(&text) {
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

    pub(crate) fn result(id: &Value, result: &Value) -> Self {
        Self::new(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }

    /// The response with the id of `request`. A server that refuses a request unread cannot name it.
    pub(super) fn answering(mut self, request: &Self) -> Self {
        if self.id() == request.id() {
            return self;
        }
        self.json["id"] = request.json["id"].clone();
        Self::new(self.json)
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

    /// The id, unless this is a response.
    pub(super) fn request_id(&self) -> Option<&Value> {
        self.method().and(self.id())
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
