//! The headers that streamable HTTP adds to a message, and the state that they are made from.

use std::collections::HashMap;

use asof_data::value;
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::HeaderName;
use serde_json::Value;

use super::message::RpcMessage;

pub(super) const SESSION: &str = "Mcp-Session-Id";
const VERSION: &str = "MCP-Protocol-Version";

/// What the client has learned from the server that later requests must repeat in headers.
#[derive(Default)]
pub(super) struct HeaderState {
    pub(super) session: Option<String>,
    /// The revision negotiated by `initialize`. From 2026-07-28 on, each request names its own.
    version: Option<String>,
    /// The request that began the session, kept so that an expired session can be replaced.
    pub(super) initialize: Option<RpcMessage>,
    /// By tool, the arguments that its schema wants repeated in headers: name and pointer.
    mirrored: HashMap<String, Vec<(String, String)>>,
}

/// The protocol revision that a request of 2026-07-28 or later names.
pub(super) fn request_version(message: &RpcMessage) -> Option<&str> {
    message.json["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
}

impl HeaderState {
    pub(super) fn learn(&mut self, method: &str, result: &Value) {
        match method {
            "initialize" => self.version = result["protocolVersion"].as_str().map(Into::into),
            "tools/list" => {
                for tool in result["tools"].as_array().into_iter().flatten() {
                    let name = tool["name"].as_str().unwrap_or_default();
                    self.mirrored.insert(name.to_owned(), mirrored(&tool["inputSchema"], ""));
                }
            }
            _ => {}
        }
    }

    pub(super) fn of_session(&self) -> Vec<(String, String)> {
        let known = [(SESSION, &self.session), (VERSION, &self.version)];
        known
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value.clone()?)))
            .collect()
    }

    pub(super) fn of(&self, message: &RpcMessage) -> Vec<(String, String)> {
        let (Some(version), Some(method)) = (request_version(message), message.method()) else {
            return self.of_session();
        };
        let params = &message.json["params"];
        let mut headers = vec![
            (VERSION.to_owned(), version.to_owned()),
            ("Mcp-Method".into(), method.to_owned()),
        ];
        let name = match method {
            "tools/call" | "prompts/get" => params["name"].as_str(),
            "resources/read" | "resources/subscribe" | "resources/unsubscribe" => {
                params["uri"].as_str()
            }
            "tasks/get" | "tasks/update" | "tasks/cancel" => params["taskId"].as_str(),
            _ => None,
        };
        headers.extend(name.map(|name| ("Mcp-Name".into(), encoded(name))));
        let tool = name.filter(|_| method == "tools/call");
        for (header, pointer) in tool.and_then(|tool| self.mirrored.get(tool)).into_iter().flatten()
        {
            let value = params["arguments"].pointer(pointer).and_then(value::text);
            headers.extend(value.map(|value| (format!("Mcp-Param-{header}"), encoded(&value))));
        }
        headers
    }
}

fn mirrored(schema: &Value, at: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let pointer = value::pointer_to_field(at, name);
        found.extend(mirrored(property, &pointer));
        let header = property["x-mcp-header"].as_str();
        let header = header.filter(|header| HeaderName::try_from(*header).is_ok());
        found.extend(header.map(|header| (header.to_owned(), pointer)));
    }
    found
}

/// Wraps a value in Base64 if a header cannot carry it as it is, or if it already looks wrapped.
fn encoded(value: &str) -> String {
    let is_plain = value.trim() == value && value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    match is_plain && !(value.starts_with("=?base64?") && value.ends_with("?=")) {
        true => value.to_owned(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(value)),
    }
}
