//! What asof sends to an environment's worker. It answers as a toolset's does, and asks for nothing.

use asof_gateway::{Exchange, Reply};
use asof_policies::Instant;
use asof_trace::MESSAGE_USER;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::protocol::{DeclaredTool, ListedFiles};

/// A state is named by a number that asof chooses.
pub(super) type StateId = u64;
/// The state that serves reads, and is graded.
pub(super) const COMMITTED: StateId = 0;
/// Its copy with the pending writes.
pub(super) const ACCEPTED: StateId = 1;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Message<'a> {
    Load {
        options: &'a Map<String, Value>,
    },
    List,
    Open {
        state: StateId,
        task: &'a str,
    },
    Copy {
        state: StateId,
        to: StateId,
    },
    Call {
        state: StateId,
        #[serde(flatten)]
        call: &'a ToolCall,
    },
    User {
        state: StateId,
        text: &'a str,
        now: Instant,
    },
    Grade {
        state: StateId,
        steps: &'a [GradedCall],
        answer: &'a str,
    },
    Close {
        states: [StateId; 2],
    },
}

impl Message<'_> {
    pub(super) fn line(&self) -> String {
        // These types have no map keys that are not text, so this cannot fail.
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }
}

/// The answer to `load`.
#[derive(Deserialize)]
pub(super) struct Loaded {
    pub(super) tools: Vec<DeclaredTool>,
    /// As in a toolset's `ready`.
    #[serde(flatten)]
    pub(super) files: ListedFiles,
}

/// A call as the agent made it.
#[derive(Clone, Serialize)]
pub(super) struct ToolCall {
    pub(super) tool: String,
    pub(super) arguments: Map<String, Value>,
    pub(super) now: Instant,
    #[serde(skip)]
    pub(super) turn: usize,
}

/// A call that has taken effect or was refused, as the grader is told of it.
#[derive(Serialize)]
pub(super) struct GradedCall {
    tool: String,
    arguments: Map<String, Value>,
    reply: Option<Value>,
    refusal: Option<String>,
    /// The turn in which the agent made it.
    turn: usize,
}

impl GradedCall {
    pub(super) fn new(ToolCall { tool, arguments, turn, .. }: ToolCall, reply: &Reply) -> Self {
        let refusal = reply.as_ref().err().map(|refusal| refusal.message.clone());
        Self { tool, arguments, reply: reply.as_ref().ok().cloned(), refusal, turn }
    }

    pub(super) fn of_message(Exchange { turn, agent, user }: &Exchange) -> Self {
        let arguments = Map::from_iter([("text".into(), agent.as_str().into())]);
        let reply = user.as_deref().map(Into::into);
        Self { tool: MESSAGE_USER.into(), arguments, reply, refusal: None, turn: *turn }
    }
}
