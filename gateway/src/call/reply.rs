//! What an agent gets for a call.

use asof_data::Lazy;
use asof_store::Echo;
use asof_trace::{Code, Refusal};
use serde::Serialize;
use serde_json::Value;

pub type Reply<T = Value> = Result<T, Refusal>;

/// A reply on its way out, as the JSON text that the trace holds too.
pub(crate) type Served = Reply<Lazy<Value>>;

/// The reply to a call as a transport carries it.
pub struct Delivered<T = Value> {
    pub reply: Reply<T>,
    /// The call has ended the run, or found it over. The body cannot say so: its shape is the tool's.
    pub run_ended: bool,
}

impl<T> From<Refusal> for Delivered<T> {
    fn from(refusal: Refusal) -> Self {
        Self { run_ended: refusal.code == Code::RunFinished, reply: Err(refusal) }
    }
}

/// A reply, in whatever shape the tool has.
pub struct Response {
    /// Written as JSON once, for both the trace and the agent.
    pub(crate) body: Lazy<Value>,
    pub(crate) echoes: Vec<Echo>,
}

impl Response {
    /// The trace keeps it without any credential that the agent has sent, wherever that stands.
    pub fn new(body: &impl Serialize) -> Self {
        Self::echoing(body, vec![Echo::EVERYWHERE])
    }

    /// Only `echoes` can repeat what the agent sent, so the agent cannot have the rest redacted.
    pub(crate) fn echoing(body: &impl Serialize, echoes: Vec<Echo>) -> Self {
        Self { body: Lazy::new(body), echoes }
    }
}
