//! Why a run ended.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a run reached its endpoint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Ending {
    Submitted,
    /// The user had no more to say, and no answer was due.
    ConversationEnded,
    /// The agent's process ended well, or closed its connection.
    Exited,
    TimedOut,
    /// The agent reached the limit on calls that its budget does not count.
    TooManyCalls,
    /// The agent asked its model more often than `max_requests` allows.
    TooManyRequests,
    /// `finish` was called.
    Finished,
    Idle,
    ServerStopped,
    /// The agent could not start, or exited with a failure.
    Crashed {
        cause: String,
    },
    /// The batch was stopped under it.
    Interrupted,
    /// The harness failed.
    Failed {
        cause: String,
    },
}
