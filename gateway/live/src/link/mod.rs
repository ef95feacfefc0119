//! Carries JSON-RPC messages to and from a server, as they are.
//!
//! It is not rmcp's client, which would read each message into its own types and drop what it
//! does not know.

mod body;
mod headers;
mod http;
mod message;
mod stdio;

use asof_trace::{Code, Refusal};
use serde_json::{Value, json};
use tokio::{sync::mpsc, task::JoinHandle};

use crate::{Address, LiveError};

pub(super) use message::RpcMessage;
pub(super) use stdio::{InputLine, read_lines};

pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// A server that sends faster than its messages are handled is made to wait.
const MAX_QUEUED_MESSAGES: usize = 32;

/// A message from the server, or an event on the connection to it.
#[derive(Debug)]
pub(super) enum Incoming {
    Message(RpcMessage),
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

fn too_large() -> Refusal {
    Code::TooLarge
        .because(format!("the upstream sent a message larger than {} MiB", MAX_MESSAGE_BYTES >> 20))
}

/// Classifies text that could not be parsed. If it was a response, its request fails instead of
/// waiting for a timeout.
fn unreadable(text: &str) -> Incoming {
    match message::response_id(text) {
        Some(id) => Incoming::Failed(
            Some(id),
            Code::Unavailable.because("the upstream's reply nests too deep, or cannot be read"),
        ),
        None => Incoming::NotMcp(format!("the upstream sent something that is not MCP: {text}")),
    }
}

/// A two-way connection to a server, over stdio or HTTP.
pub(super) struct UpstreamLink {
    outgoing: mpsc::UnboundedSender<RpcMessage>,
    pub(super) incoming: mpsc::Receiver<Incoming>,
    driver: JoinHandle<()>,
}

impl UpstreamLink {
    pub(super) fn open(address: &Address) -> Result<Self, LiveError> {
        let (outgoing, to_send) = mpsc::unbounded_channel();
        let (received, incoming) = mpsc::channel(MAX_QUEUED_MESSAGES);
        let driver = match address {
            Address::Command { words, env, folder } => {
                tokio::spawn(stdio::start(words, env, folder)?.drive(to_send, received))
            }
            Address::Url { url, headers } => {
                tokio::spawn(http::HttpSession::new(url, headers, received)?.drive(to_send))
            }
        };
        Ok(Self { outgoing, incoming, driver })
    }

    /// If the server is gone, [`Incoming::Closed`] says so.
    pub(super) fn send(&self, message: RpcMessage) {
        drop(self.outgoing.send(message));
    }

    /// Tells the server that nobody waits for this request any more.
    pub(super) fn cancel(&self, id: &Value) {
        let params = json!({"requestId": id, "reason": "timed out"});
        self.send(RpcMessage::new(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        ));
    }

    /// Closes the connection. If the server is a child process, waits until it and its process
    /// group have ended.
    pub(super) async fn close(self) {
        drop((self.outgoing, self.incoming));
        drop(self.driver.await);
    }
}
