//! An HTTP request and its reply as the store keeps them, and a stored reply as HTTP again.

use asof_data::{json, value};
use asof_gateway::HttpResponse;
use asof_store::{REDACTED, Redactor};
use asof_trace::HttpReply;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header, request::Parts};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value};

use super::{
    coding::decoded,
    request::{Content, FORM, grouped, media_type},
};
use crate::credentials::{
    self, header_text, is_secret_header, is_secret_parameter, without_secret_parameters,
};

/// Any header of a request may be some service's credential, so only these keep their values.
const PLAIN_REQUEST_HEADERS: [&str; 11] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "content-encoding",
    "content-type",
    "idempotency-key",
    "if-match",
    "if-modified-since",
    "if-none-match",
    "range",
    "user-agent",
];

/// The name and the arguments of a request's call, without its credentials. `secrets` are those of its
/// headers and its query.
pub(super) fn stored_request(
    parts: &Parts,
    content: Content,
    secrets: &[String],
    redactor: &mut Redactor,
) -> (String, Value) {
    let query = parts.uri.query().unwrap_or_default();
    redactor.learn(secrets);
    let name = redactor.text(&format!("{} {}", parts.method, parts.uri.path()));
    let is_form = matches!(content, Content::Form(_));
    let mut arguments = content.into_arguments(query);
    for (part, given) in &mut arguments {
        if let Some(parameters) = given.as_object_mut().filter(|_| part == "query" || is_form) {
            let secret = parameters.iter_mut().filter(|(name, _)| is_secret_parameter(name));
            secret.for_each(|(_, value)| *value = REDACTED.into());
        }
        redactor.document(given);
    }
    let headers = parts.headers.iter().filter(|(name, _)| **name != header::CONTENT_LENGTH);
    let headers = grouped(headers.map(|(name, value)| {
        let is_plain = PLAIN_REQUEST_HEADERS.contains(&name.as_str());
        (name.to_string(), if is_plain { header_text(value).into() } else { REDACTED.into() })
    }));
    arguments.insert("headers".into(), headers.into());
    (name, arguments.into())
}

/// A reply with its body decoded, and nothing redacted. `body` is `None` if it was past the limit.
pub(super) fn plain_reply(
    status: StatusCode,
    headers: &HeaderMap,
    body: Option<&[u8]>,
) -> HttpReply {
    let named = headers.iter().map(|(name, value)| (name.to_string(), header_text(value).into()));
    let mut reply =
        HttpReply { status: status.as_u16(), headers: grouped(named), ..HttpReply::default() };
    match decoded(body, headers).map(|body| String::from_utf8(body.into_owned())) {
        Ok(Ok(text)) => reply.body = Some(text).filter(|text| !text.is_empty()),
        Ok(Err(other)) => reply.base64 = Some(BASE64_STANDARD.encode(other.as_bytes())),
        Err(cause) => reply.omitted = Some(cause),
    }
    reply
}

/// The same without credentials: its own, and the request's `secrets`, which it may repeat.
pub(super) fn stored_reply(
    secrets: &[String],
    mut reply: HttpReply,
    headers: &HeaderMap,
    redactor: &mut Redactor,
) -> HttpReply {
    redactor.learn(&credentials::of_message("", headers));
    redactor.learn(secrets);
    for (name, values) in &mut reply.headers {
        let redact = |text: &str| match text.split_once('=') {
            // A client may look for a cookie by its name.
            Some((cookie, rest)) if name == "set-cookie" => {
                format!("{cookie}={REDACTED}{}", rest.find(';').map_or("", |end| &rest[end..]))
            }
            _ if is_secret_header(name) => REDACTED.to_owned(),
            _ => redactor.text(&without_secret_parameters(text)),
        };
        let texts: Vec<_> = value::texts([&*values]).iter().map(|text| redact(text)).collect();
        *values = if values.is_array() { texts.into() } else { texts.concat().into() };
    }
    let kind = media_type(headers);
    // Names and pointers find nothing in half a JSON document.
    if reply.broke_off && kind != "text/event-stream" {
        (reply.body, reply.base64, reply.omitted) = (None, None, Some("it broke off".into()));
    }
    reply.body = reply.body.map(|text| match kind == FORM {
        true => redactor.text(&without_secret_parameters(&text)),
        false => redacted_text(&text, redactor),
    });
    let holds_credential = |encoded: &mut String| {
        let bytes = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        redactor.text(&text) != text
    };
    if reply.base64.take_if(holds_credential).is_some() {
        reply.omitted = Some("it is not text, and holds a credential".into());
    }
    reply
}

/// The text may be JSON, or have JSON on its lines, as an event stream does. It keeps its bytes wherever
/// there is nothing to take out.
fn redacted_text(text: &str, redactor: &mut Redactor) -> String {
    let mut as_json = |text: &str| {
        let start = text.find(['{', '[']).filter(|at| {
            ["", "data:"].contains(&text[..*at].trim_start_matches('\u{feff}').trim())
        })?;
        let (before, json) = text.split_at(start);
        let sent: Value = json::parse(json).ok()?;
        let mut redacted = sent.clone();
        redactor.document(&mut redacted);
        let after = &json[json.trim_end().len()..];
        Some(if redacted == sent { text.to_owned() } else { format!("{before}{redacted}{after}") })
    };
    let by_lines = match as_json(text) {
        Some(whole) => return whole,
        None => text.split_inclusive('\n').map(|line| as_json(line).unwrap_or_else(|| line.into())),
    };
    let by_lines: String = by_lines.collect();
    redactor.text(&by_lines)
}

/// A stored reply as HTTP. Its body has no content coding, and perhaps another length than it had.
pub(super) fn response(reply: HttpReply) -> HttpResponse {
    let binary = || BASE64_STANDARD.decode(reply.base64.as_ref()?).ok();
    let body = reply.body.map(String::into_bytes).or_else(binary).unwrap_or_default();
    let mut headers = header_map(&reply.headers);
    // The reply to `HEAD` describes a body that it does not have.
    if !body.is_empty() || headers.contains_key(header::CONTENT_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
        headers.remove(header::CONTENT_ENCODING);
    }
    let status = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::BAD_GATEWAY);
    HttpResponse { status, headers, body: body.into() }
}

/// Leaves out what HTTP does not allow.
pub(super) fn header_map(stored: &Map<String, Value>) -> HeaderMap {
    let pairs = stored.iter().flat_map(|(name, values)| {
        value::texts([values]).into_iter().filter_map(move |text| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(&*text).ok()?))
        })
    });
    pairs.collect()
}
