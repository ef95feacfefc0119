//! Why a call was not served, as the agent is told it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A call that was not served. An agent's mistake is a refusal, and no error of the harness.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
}

/// The kind of a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidArguments,
    Unauthorized,
    Forbidden,
    NotFound,
    UnknownTool,
    RunFinished,
    Conflict,
    TooLarge,
    BudgetExhausted,
    RateLimited,
    Internal,
    Unavailable,
    Timeout,
    Unsupported,
}

/// A refusal as a reply.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RefusalBody {
    pub error: Refusal,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into() }
    }
}

impl Refusal {
    pub fn finished() -> Self {
        Code::RunFinished.because("this run has ended")
    }

    pub fn body(&self) -> Value {
        json!(RefusalBody { error: self.clone() })
    }
}
