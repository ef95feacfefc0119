//! Carries JSON-RPC messages to and from a server, as they are.
//!
//! It is not rmcp's client, which would read each message into its own types and drop what it
//! does not know.

mod body;
mod headers;
mod http;
mod incoming;
mod message;
mod rejection;
mod stdio;

use serde_json::{Value, json};
use tokio::{sync::mpsc, task::JoinHandle};

use crate::{Address, LiveError};

pub(super) use incoming::Incoming;
pub(super) use message::RpcMessage;
pub(super) use rejection::rejected_status;

/// A server that sends faster than its messages are handled is made to wait.
const MAX_QUEUED_MESSAGES: usize = 32;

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
                tokio::spawn(stdio::drive(stdio::start(words, env, folder)?, to_send, received))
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
