//! What a link receives from its server.

use asof_gateway::MAX_LINE_BYTES;
use asof_trace::{Code, Refusal};
use serde_json::Value;

use super::message::{RpcMessage, response_id};

/// Over HTTP as on stdio, where a message is a line.
pub(super) const MAX_MESSAGE_BYTES: usize = MAX_LINE_BYTES;

/// A message from the server, or an event on the connection to it.
#[derive(Debug)]
pub(crate) enum Incoming {
    Message(RpcMessage),
    /// A response that tells of an outage whatever it holds, such as one with HTTP status 500.
    Outage(RpcMessage, Refusal),
    /// The server sent text that is not an MCP message. Holds a description for the trace.
    NotMcp(String),
    /// A line of the server's stderr.
    Log(String),
    /// The request with this id will get no response. Without an id, this applies to all pending
    /// requests.
    Failed(Option<Value>, Refusal),
    /// The server is gone. Nothing follows.
    Closed(String),
}

pub(super) fn too_large() -> Refusal {
    Code::TooLarge
        .because(format!("the upstream sent a message larger than {} MiB", MAX_MESSAGE_BYTES >> 20))
}

/// Classifies text that could not be parsed. If it was a response, its request fails instead of
/// waiting for a timeout.
pub(super) fn unreadable(text: &str) -> Incoming {
    // Python writes these numbers, which JSON does not have.
    let finite = || text.replace("NaN", "0").replace("Infinity", "0");
    match response_id(text).or_else(|| response_id(&finite())) {
        Some(id) => Incoming::Failed(
            Some(id),
            Code::Unavailable.because("the upstream's reply nests too deep, or cannot be read"),
        ),
        None => Incoming::NotMcp(format!("the upstream sent something that is not MCP: {text}")),
    }
}
