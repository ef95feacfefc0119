//! A body as the trace keeps it, and as bytes again.

use asof_data::{json, value};
use asof_trace::Encoding;
use axum::http::HeaderMap;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

/// Parsed JSON takes many times its size, so a body with more commas is kept as text.
const MAX_COMMAS: usize = 1_000_000;
/// An entry must stay within the parser's limit of 128.
const MAX_DEPTH: usize = 100;

/// `body` is `None` if it was too large.
pub(crate) fn kept(body: Option<&[u8]>, headers: &HeaderMap) -> (Value, Encoding) {
    let is_coded = headers.contains_key("content-encoding");
    let plain =
        if is_coded { asof_live::decoded(body, headers).ok() } else { body.map(Into::into) };
    let Some(plain) = plain else { return (Value::Null, Encoding::Omitted) };
    let is_small = memchr::memchr_iter(b',', &plain).count() <= MAX_COMMAS;
    let parsed = is_small.then(|| json::parse::<Value>(&plain).ok()).flatten();
    match parsed.filter(|parsed| value::depth(parsed) <= MAX_DEPTH) {
        Some(parsed) => (parsed, Encoding::Json),
        None => match str::from_utf8(&plain) {
            Ok(text) => (text.into(), Encoding::Text),
            Err(_) => (BASE64_STANDARD.encode(&plain).into(), Encoding::Base64),
        },
    }
}

/// `None` if it was not kept.
pub(crate) fn bytes(kept: &Value, encoding: Encoding) -> Option<Vec<u8>> {
    match encoding {
        Encoding::Json => Some(kept.to_string().into()),
        Encoding::Text => Some(kept.as_str()?.into()),
        Encoding::Base64 => BASE64_STANDARD.decode(kept.as_str()?).ok(),
        Encoding::Omitted => None,
    }
}
