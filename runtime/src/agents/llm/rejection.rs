//! Reads a response that is not a model's turn, to tell whose failure it is.
//!
//! Servers agree on no code for these cases, so their wording has to serve.

use std::fmt;

use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

use super::key::Key;

const OVERFLOW: [&str; 9] = [
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "maximum model length",
    "prompt is too long",
    "input is too long",
    "exceeds the maximum number of tokens",
];
/// Servers that parse the model's output themselves report its mistakes as their own.
const GARBLED: [&str; 5] = [
    "failed to parse input at pos",
    "failed to parse tool call",
    "model produced output that does not match",
    "error parsing tool call",
    "tool_use_failed",
];
const UNKNOWN_FIELD: [&str; 6] =
    ["unsupported", "not supported", "unknown", "unrecognized", "not permitted", "unexpected"];

/// An error can repeat the whole request.
const READ_BYTES: usize = 8192;
const SHOWN_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// The conversation no longer fits the model.
    Overflow,
    /// The model wrote a call that the server could not read.
    Garbled,
    /// The same request may work later.
    Passing,
    /// It will not.
    Lasting,
}

pub(super) struct Rejection {
    status: StatusCode,
    /// What the server itself says about trying again.
    should_retry: Option<bool>,
    /// Free of the key.
    message: String,
    /// The body in lower case, codes and all. It may hold the key, and is never shown.
    wording: String,
}

impl Rejection {
    pub(super) fn new(status: StatusCode, headers: &HeaderMap, body: &[u8], key: &Key) -> Self {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let body = String::from_utf8_lossy(body);
        let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
        let message = places.into_iter().find_map(Value::as_str).unwrap_or(&body);
        let should_retry = headers.get("x-should-retry").and_then(|value| value.to_str().ok());
        Self {
            status,
            should_retry: should_retry.and_then(|value| value.parse().ok()),
            message: key.scrub_message(clipped(message, READ_BYTES)),
            wording: clipped(&body, READ_BYTES).to_lowercase(),
        }
    }

    pub(super) fn cause(&self) -> Cause {
        let status = self.status.as_u16();
        let usually_passes = matches!(status, 200..=299 | 408 | 409 | 429 | 500..=599)
            && !self.mentions(&["insufficient_quota", "enforced_spend_limit_reached"]);
        // The status counts too: a rate limit, or a server whose memory other runs have filled,
        // may be worded like an overflow.
        if matches!(status, 400 | 500) && self.mentions(&GARBLED) {
            Cause::Garbled
        } else if matches!(status, 400 | 413 | 422) && self.mentions(&OVERFLOW) {
            Cause::Overflow
        } else if self.should_retry.unwrap_or(usually_passes) {
            Cause::Passing
        } else {
            Cause::Lasting
        }
    }

    /// Whether the server does not know this field, as against disliking its value.
    pub(super) fn disowns(&self, field: &str) -> bool {
        self.is_of_form() && self.mentions(&[field]) && self.mentions(&UNKNOWN_FIELD)
    }

    pub(super) fn is_of_forcing(&self) -> bool {
        self.is_of_form() && self.mentions(&["tool_choice", "tool choice"])
    }

    fn is_of_form(&self) -> bool {
        matches!(self.status.as_u16(), 400 | 422)
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.wording.contains(phrase))
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let note = match self.status.as_u16() {
            200..=299 => ", but not a model's reply",
            300..=399 => " (redirects are not followed: give the final address as --base-url)",
            400 if self.mentions(&["v1/responses"]) => " (try --provider openai-responses)",
            401 | 403 => " (check the API key)",
            404 => " (check --model, --base-url and --provider)",
            _ => "",
        };
        write!(f, "HTTP {}{note}", self.status.as_u16())?;
        match clipped(&self.message, SHOWN_BYTES) {
            "" => Ok(()),
            message => write!(f, ": {message}"),
        }
    }
}

fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
