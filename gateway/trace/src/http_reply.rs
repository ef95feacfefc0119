//! The reply of a live HTTP service, as a trace keeps it.

use std::ops::Not;

use asof_data::json;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The `reply` of a call that is an HTTP request. It has at most one of `body`, `base64` and `omitted`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpReply {
    pub status: u16,
    /// By name in lower case, a text, or a list of them for a header that is repeated.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub headers: Map<String, Value>,
    /// The body without its content coding, if it is UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// The same, if it is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
    /// Why the body was not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted: Option<String>,
    /// The body was cut short, by the service or by the client.
    #[serde(skip_serializing_if = "Not::not")]
    pub broke_off: bool,
    /// For a reply that was streamed, the `seq` of the entry that was stored when it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head_seq: Option<u64>,
    /// The service's URL, if the reply has an absolute link to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
}

impl HttpReply {
    /// The body, if it is whole and is JSON.
    pub fn json(&self) -> Option<Value> {
        let body = self.body.as_ref().filter(|_| !self.broke_off)?;
        json::parse(body.trim_start_matches('\u{feff}')).ok()
    }

    pub fn is_error(&self) -> bool {
        self.status >= 400
    }
}
