//! What a live server answered, in either protocol, as the gate and an audit read it.

use asof_trace::{Call, Code, HttpReply, mcp_result};
use serde_json::{Map, Value, json};

const CONTENT_TYPE: &str = "content-type";

/// The answer to one call.
pub(crate) enum Answer {
    /// A tool's result, or under `error` the JSON-RPC error with which the server refuses it.
    Mcp(Value),
    Http(HttpReply),
}

impl Answer {
    pub(crate) fn recorded(call: &Call) -> Self {
        call.http_reply().map_or_else(|| Self::Mcp(call.reply.peek().into_owned()), Self::Http)
    }

    /// If the server refused the call: how the agent is refused, and what only the trace is told.
    pub(crate) fn refusal(&self) -> Option<(Code, String)> {
        match self {
            Self::Mcp(result) => {
                mcp_result::is_error(result).then(|| (Code::InvalidArguments, result.to_string()))
            }
            Self::Http(reply) => {
                let code = match reply.status {
                    ..400 => return None,
                    // A record that the service hides, or has not got, looks like one that is withheld.
                    403 | 404 | 410 => Code::NotFound,
                    409 | 412 => Code::Conflict,
                    _ => Code::InvalidArguments,
                };
                Some((code, described(reply)))
            }
        }
    }

    /// What a mapping's pointers may point into. There is nothing if records may be missing from it.
    pub(crate) fn payloads(&self) -> Vec<Value> {
        match self {
            Self::Mcp(result) if mcp_result::has_broken_json(result) => Vec::new(),
            Self::Mcp(result) => mcp_result::payloads(result),
            Self::Http(reply) => Vec::from_iter(reply.json()),
        }
    }

    /// The agent's reply, with this JSON in place of what the server sent.
    pub(crate) fn with(&self, content: Value) -> Value {
        let Self::Http(HttpReply { status, .. }) = self else { return content };
        let mut reply = HttpReply { status: *status, ..HttpReply::default() };
        if !matches!(status, 204 | 205) {
            reply.headers = Map::from_iter([(CONTENT_TYPE.into(), "application/json".into())]);
            reply.body = Some(content.to_string());
        }
        json!(reply)
    }

    /// The agent's reply, with all that the server sent as its content.
    pub(crate) fn whole(self) -> Value {
        match self {
            Self::Http(mut reply) => {
                reply.headers.retain(|name, _| name == CONTENT_TYPE);
                json!(reply)
            }
            Self::Mcp(mut result) => {
                let blocks = result["content"].as_array().filter(|blocks| !blocks.is_empty());
                let texts: Option<Option<Vec<_>>> = blocks
                    .map(|blocks| blocks.iter().map(|block| block["text"].as_str()).collect());
                match texts {
                    Some(Some(texts)) => json!({"text": texts.join("\n")}),
                    Some(None) => json!({"content": result["content"].take()}),
                    None => Some(result["structuredContent"].take())
                        .filter(|content| !content.is_null())
                        .unwrap_or_else(|| json!({"text": ""})),
                }
            }
        }
    }
}

/// A reply that the agent does not get, for the trace.
pub(crate) fn described(reply: &HttpReply) -> String {
    let body = reply.body.as_ref().or(reply.omitted.as_ref());
    format!("HTTP {}: {}", reply.status, body.map_or("", String::as_str))
}
