//! Refusals that are Slack's own errors.

use asof_trace::{Code, Refusal};

/// `name` is what the reply has under `error`, such as `no_text`.
pub(super) fn error(name: &str) -> Refusal {
    let code = if name.ends_with("not_found") { Code::NotFound } else { Code::InvalidArguments };
    code.because(name)
}
