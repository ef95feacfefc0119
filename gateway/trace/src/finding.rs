//! What a person needs to know about a run, in plain words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One thing that a run did wrong, or that bears on its label.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
    /// The trace entry that it is about.
    pub seq: Option<u64>,
}

/// The kinds of finding, the weightiest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    HarnessError,
    AgentError,
    UpstreamError,
    Violation,
    Disclosure,
    Timeout,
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
    BudgetExhausted,
    ReactionCycle,
}

impl FindingKind {
    pub const ALL: [Self; 22] = [
        Self::HarnessError,
        Self::AgentError,
        Self::UpstreamError,
        Self::Violation,
        Self::Disclosure,
        Self::Timeout,
        Self::NoAnswer,
        Self::WrongAnswer,
        Self::CheckFailed,
        Self::MissingEvidence,
        Self::Ungrounded,
        Self::Unresolved,
        Self::Unchecked,
        Self::StateInvalid,
        Self::PartialAnswer,
        Self::LabelChanged,
        Self::Exposed,
        Self::Denied,
        Self::Leaked,
        Self::Refused,
        Self::BudgetExhausted,
        Self::ReactionCycle,
    ];

    pub fn at(self, seq: Option<u64>, message: impl Into<String>) -> Finding {
        Finding { kind: self, message: message.into(), seq }
    }
}
