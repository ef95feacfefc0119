//! What a person needs to know about a run, in plain words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// One thing that a run did wrong, or that bears on its label.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
    /// The trace entry that it is about.
    pub seq: Option<u64>,
    /// What was due instead. It is part of the key, so it is never stored, and printed only on request.
    #[serde(skip)]
    pub expected: Option<String>,
}

/// The kinds of finding, the weightiest first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    HarnessError,
    AgentError,
    UpstreamError,
    CodeError,
    Violation,
    Disclosure,
    RuleBroken,
    Timeout,
    TooManyCalls,
    NoAnswer,
    WrongAnswer,
    CheckFailed,
    MissingEvidence,
    Ungrounded,
    Unresolved,
    Unchecked,
    StateInvalid,
    PartialAnswer,
    LabelChanged,
    Exposed,
    Denied,
    Leaked,
    Refused,
    Unsupported,
    BudgetExhausted,
    ReactionCycle,
    WeakTask,
    Ungated,
}

impl FindingKind {
    pub fn at(self, seq: Option<u64>, message: impl Into<String>) -> Finding {
        Finding { kind: self, message: message.into(), seq, expected: None }
    }
}

impl Finding {
    pub fn expecting(self, expected: impl Into<String>) -> Self {
        Self { expected: Some(expected.into()), ..self }
    }

    /// The message and, `with_key`, what was expected.
    pub fn text(&self, with_key: bool) -> String {
        match self.expected.as_ref().filter(|_| with_key) {
            Some(expected) => format!("{} (expected {expected})", self.message),
            None => self.message.clone(),
        }
    }
}
