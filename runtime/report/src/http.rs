//! A call that is an HTTP request, as a person reads it.

use asof_trace::{Call, HttpReply};
use serde_json::{Map, Value};

/// The arguments, without the headers of an HTTP request, which are much the same on every line.
pub(crate) fn brief_arguments(call: &Call) -> Value {
    match call.arguments.as_object().filter(|_| call.is_http()) {
        Some(all) => {
            let kept =
                all.iter().filter(|(name, _)| !["headers", "credentials"].contains(&name.as_str()));
            kept.map(|(name, part)| (name.clone(), part.clone())).collect::<Map<_, _>>().into()
        }
        None => call.arguments.clone(),
    }
}

/// The body as JSON where it is that, as text, or else a word on what it was.
pub(crate) fn readable_body(reply: &HttpReply) -> Option<Value> {
    let binary = |encoded: &String| {
        format!("({} bytes that are not text)", encoded.trim_end_matches('=').len() * 3 / 4)
    };
    let omitted = |cause| format!("(the body was not kept: {cause})");
    let text = || {
        reply
            .body
            .clone()
            .or(reply.base64.as_ref().map(binary))
            .or(reply.omitted.as_ref().map(omitted))
    };
    reply.json().or_else(|| text().map(Value::from))
}
