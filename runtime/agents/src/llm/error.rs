//! Classifies a response that is not a model's turn, to tell whose failure it is.
//!
//! Servers share no error codes for these cases, so they are recognised by their wording.

use std::fmt;

use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

use super::key::ApiKey;

const CONTEXT_OVERFLOW_PHRASES: [&str; 9] = [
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
const MALFORMED_CALL_PHRASES: [&str; 5] = [
    "failed to parse input at pos",
    "failed to parse tool call",
    "model produced output that does not match",
    "error parsing tool call",
    "tool_use_failed",
];
const UNKNOWN_FIELD_PHRASES: [&str; 6] =
    ["unsupported", "not supported", "unknown", "unrecognized", "not permitted", "unexpected"];
/// Parts of the error codes that blame the request. A failed response of the Responses API has one
/// under HTTP 200.
const BAD_REQUEST_CODES: [&str; 4] = ["invalid_", "_policy", "image", "data_residency_mismatch"];

/// An error can repeat the whole request.
const MAX_READ_BYTES: usize = 8192;
const MAX_SHOWN_BYTES: usize = 400;

/// What a failed response means for the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProviderErrorKind {
    /// The conversation no longer fits the model.
    ContextOverflow,
    /// The model wrote a call that the server could not read.
    MalformedCall,
    /// The same request may work later.
    Transient,
    /// The same request will fail again.
    Permanent,
}

/// A response from the provider that holds no turn of the model.
pub(super) struct ProviderError {
    status: StatusCode,
    /// What the server itself says about trying again.
    should_retry: Option<bool>,
    /// The body's `error.code`, if it is a text.
    code: String,
    /// The server's message, with the API key removed.
    message: String,
    /// The body in lower case, codes and all. It may hold the key, and is never shown.
    lowercase_body: String,
}

impl ProviderError {
    pub(super) fn new(status: StatusCode, headers: &HeaderMap, body: &[u8], key: &ApiKey) -> Self {
        let json: Value = asof_data::json::parse(body).unwrap_or_default();
        let body = String::from_utf8_lossy(body);
        let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
        let message = places.into_iter().find_map(Value::as_str).unwrap_or(&body);
        let should_retry = headers.get("x-should-retry").and_then(|value| value.to_str().ok());
        Self {
            status,
            should_retry: should_retry.and_then(|value| value.parse().ok()),
            code: json["error"]["code"].as_str().unwrap_or_default().to_owned(),
            message: key.scrub_message(clipped(message, MAX_READ_BYTES)),
            lowercase_body: clipped(&body, MAX_READ_BYTES).to_lowercase(),
        }
    }

    pub(super) fn kind(&self) -> ProviderErrorKind {
        let status = self.status.as_u16();
        let usually_transient = !asof_dialects::has_no_credit(&self.lowercase_body)
            && match status {
                200..=299 => !BAD_REQUEST_CODES.iter().any(|part| self.code.contains(part)),
                _ => matches!(status, 408 | 409 | 429 | 500..=599),
            };
        // The status counts too: a rate limit, or a server whose memory other runs have filled,
        // may be worded like an overflow.
        if matches!(status, 400 | 500) && self.mentions(&MALFORMED_CALL_PHRASES) {
            ProviderErrorKind::MalformedCall
        } else if (matches!(status, 400 | 413 | 422) && self.mentions(&CONTEXT_OVERFLOW_PHRASES))
            || (self.status.is_success() && self.code == "context_length_exceeded")
        {
            ProviderErrorKind::ContextOverflow
        } else if self.should_retry.unwrap_or(usually_transient) {
            ProviderErrorKind::Transient
        } else {
            ProviderErrorKind::Permanent
        }
    }

    /// Whether the server rejects the field itself, rather than its value.
    pub(super) fn rejects_field(&self, field: &str) -> bool {
        self.is_invalid_request()
            && self.mentions(&[field])
            && self.mentions(&UNKNOWN_FIELD_PHRASES)
    }

    pub(super) fn rejects_tool_choice(&self) -> bool {
        self.is_invalid_request() && self.mentions(&["tool_choice", "tool choice"])
    }

    fn is_invalid_request(&self) -> bool {
        matches!(self.status.as_u16(), 400 | 422)
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.lowercase_body.contains(phrase))
    }
}

impl fmt::Display for ProviderError {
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
        match clipped(&self.message, MAX_SHOWN_BYTES) {
            "" => Ok(()),
            message => write!(f, ": {message}"),
        }
    }
}

fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use super::{ProviderErrorKind::*, *};

    #[test]
    fn only_what_may_pass_is_retried() {
        for (status, code, expected) in [
            (429, "contract_spend_limit_reached", Permanent),
            (429, "project_spend_limit_exceeded", Permanent),
            (429, "rate_limit_exceeded", Transient),
            (200, "invalid_prompt", Permanent),
            (200, "bio_policy", Permanent),
            (200, "context_length_exceeded", ContextOverflow),
            (200, "server_error", Transient),
            (200, "rate_limit_exceeded", Transient),
            (502, "invalid_upstream_reply", Transient),
        ] {
            let error = ProviderError {
                status: StatusCode::from_u16(status).unwrap(),
                should_retry: None,
                code: code.into(),
                message: String::new(),
                lowercase_body: format!(r#"{{"error": {{"code": "{code}"}}}}"#),
            };
            assert_eq!(error.kind(), expected, "{status} {code}");
        }
    }
}
