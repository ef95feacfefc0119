//! How the failures of a server are told to the user and to a client.

use asof_trace::{Code, Refusal};
use serde_json::{Value, json};

/// What is wrong with an upstream, or with the way to it. It holds no credential.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LiveError(pub(crate) String);

impl LiveError {
    pub(crate) fn of(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

/// A refusal as a tool's result. It has no structured content, which some clients would hold to
/// the tool's output schema even so.
pub(crate) fn tool_error(refusal: &Value) -> Value {
    let content = json!([{"type": "text", "text": refusal.to_string()}]);
    json!({"resultType": "complete", "content": content, "isError": true})
}

pub(crate) fn timed_out(after: std::time::Duration) -> Refusal {
    Code::Timeout.because(format!(
        "the upstream did not answer within {after:?}; if this was a write, it may have happened"
    ))
}

/// The URL may hold a credential, so it stays out of the text.
pub(crate) fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |&cause| cause.source());
    causes.last().unwrap_or(&error).to_string()
}
