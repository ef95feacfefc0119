//! Carries JSON-RPC messages to and from a server, as they are.
//!
//! It is not rmcp's client, which would read each message into its own types and drop what it
//! does not know.

mod body;
mod headers;
mod http;
mod message;
mod stdio;

use asof_sim_services::Address;
pub(super) use message::Message;
use serde_json::{Value, json};
pub(super) use stdio::{Line, read_lines};
use tokio::{sync::mpsc, task::JoinHandle};

use super::LiveError;
use crate::{Code, Refusal};

pub(super) const LARGEST_MESSAGE: usize = 16 << 20;
/// A server that sends faster than its messages are handled is made to wait.
const BACKLOG: usize = 32;

#[derive(Debug)]
pub(super) enum Incoming {
    Message(Message),
    /// Something that is not MCP came where only MCP may.
    Noise(String),
    /// A line of the server's stderr.
    Log(String),
    /// A request will get no answer. Without an id, that may be any that is under way.
    Failed(Option<Value>, Refusal),
    /// The server is gone. Nothing follows.
    Closed(String),
}

fn too_large() -> Refusal {
    Code::TooLarge
        .because(format!("the upstream sent a message larger than {} MiB", LARGEST_MESSAGE >> 20))
}

/// What comes of a text that is not a message. Nobody is left waiting for one that was an answer.
fn unreadable(text: &str) -> Incoming {
    match message::answered_by(text) {
        Some(id) => Incoming::Failed(
            Some(id),
            Code::Unavailable.because("the upstream's reply nests too deep, or cannot be read"),
        ),
        None => Incoming::Noise(format!("the upstream sent something that is not MCP: {text}")),
    }
}

pub(super) struct Link {
    outgoing: mpsc::UnboundedSender<Message>,
    pub(super) incoming: mpsc::Receiver<Incoming>,
    driver: JoinHandle<()>,
}

impl Link {
    pub(super) fn open(address: &Address) -> Result<Self, LiveError> {
        let (outgoing, to_send) = mpsc::unbounded_channel();
        let (received, incoming) = mpsc::channel(BACKLOG);
        let driver = match address {
            Address::Command { words, env, folder } => {
                tokio::spawn(stdio::start(words, env, folder)?.drive(to_send, received))
            }
            Address::Url { url, headers } => {
                tokio::spawn(http::Session::new(url, headers, received)?.drive(to_send))
            }
        };
        Ok(Self { outgoing, incoming, driver })
    }

    /// If the server is gone, [`Incoming::Closed`] says so.
    pub(super) fn send(&self, message: Message) {
        drop(self.outgoing.send(message));
    }

    /// Tells the server that nobody waits for this request any more.
    pub(super) fn cancel(&self, id: &Value) {
        let params = json!({"requestId": id, "reason": "timed out"});
        self.send(Message::new(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        ));
    }

    /// Returns once a server that was started has ended, with all that it started.
    pub(super) async fn close(self) {
        drop((self.outgoing, self.incoming));
        drop(self.driver.await);
    }
}
