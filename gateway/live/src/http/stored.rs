//! An HTTP request and its reply as the store keeps them, and a stored reply as HTTP again.

use asof_data::{Lazy, value};
use asof_gateway::HttpResponse;
use asof_policies::Instant;
use asof_store::{REDACTED, Redactor, is_secret_header};
use asof_trace::{Act, Call, HttpReply, LiveCall, Refusal, ReplyKind};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    coding::decoded,
    request::{Format, HttpArguments, Request, encoded, grouped},
};
use crate::{
    credentials::{self, header_text},
    replay::Fingerprinter,
};

/// Any header of a request may be some service's credential, so only these keep their values.
const PLAIN_REQUEST_HEADERS: [&str; 13] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "content-encoding",
    "content-type",
    "idempotency-key",
    "if-match",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "if-unmodified-since",
    "range",
    "user-agent",
];

/// The call that the store gets. `reply` is the service's, or the refusal that the recorder gave in its
/// place. `redactor` has learned the credentials of the request's headers.
pub(crate) fn stored_call(
    sent: &Request,
    at: Instant,
    reply: Result<HttpReply, Refusal>,
    redactor: &mut Redactor,
    fingerprinter: &Fingerprinter,
) -> Call {
    let mut request = stored_request(sent, redactor);
    let mut arguments = json!(request.arguments);
    let mut call = Call::new(String::new(), Value::Null, at);
    let mut live = LiveCall { failed: reply.is_err(), http: true, ..LiveCall::default() };
    match reply {
        Ok(reply) => {
            let kind = ReplyKind::of_http(&reply, &arguments);
            call.outcome.outage = kind == ReplyKind::Outage;
            call.outcome.server_error =
                !matches!(kind, ReplyKind::Answered | ReplyKind::Redirected);
            live.status = Some(reply.status).filter(|status| *status >= 300);
            if let Some(json) = (kind == ReplyKind::Answered).then(|| reply.json()).flatten() {
                redactor.learn_ids(&json);
                // The reply may have shown that a part of the path is no key.
                if request.path != sent.path {
                    request = stored_request(sent, redactor);
                    arguments = json!(request.arguments);
                }
            }
            call.reply = Lazy::new(&stored_reply(reply, redactor, &carried_by(sent)));
        }
        Err(refusal) => call.refuse(refusal.code.because(redactor.text(&refusal.message))),
    }
    // The reply may have shown that a value of the request is a credential.
    if call.reply.json().contains(REDACTED) {
        request = stored_request(&request, redactor);
        arguments = json!(request.arguments);
    }
    live.fingerprints = Some(fingerprinter.of(&sent.key(), &request.key()));
    Call { tool: request.name(), arguments, act: Some(Act::Live(live.into())), ..call }
}

/// Knows the credentials in a request's headers and query, however many others have been met since.
fn carried_by(Request { arguments, .. }: &Request) -> Redactor {
    let query = encoded(&arguments.query.clone().into()).unwrap_or_default();
    let mut carried = Redactor::default();
    carried.learn(&credentials::of_message(&query, &header_map(&arguments.headers)));
    carried
}

/// The request without its credentials.
pub(super) fn stored_request(request: &Request, redactor: &mut Redactor) -> Request {
    redactor.learn_path(&request.path);
    let HttpArguments { query, mut body, omitted, files, mut headers } = request.arguments.clone();
    let [mut query, mut files] = [query, files].map(Value::from);
    redactor.parameters(&mut query);
    if let Some(form) =
        body.as_mut().filter(|_| matches!(request.format, Format::Form | Format::Multipart))
    {
        redactor.parameters(form);
    }
    match &mut body {
        Some(Value::String(text)) => redactor.body(text),
        body => body.iter_mut().for_each(|body| redactor.document(body)),
    }
    [&mut query, &mut files].into_iter().for_each(|part| redactor.document(part));
    for (name, given) in &mut headers {
        match PLAIN_REQUEST_HEADERS.contains(&name.as_str()) {
            true => redactor.by_value(given),
            false => *given = REDACTED.into(),
        }
    }
    let [query, files] = [query, files].map(|part| part.as_object().cloned().unwrap_or_default());
    Request {
        method: request.method.clone(),
        path: redactor.text(&request.path),
        arguments: HttpArguments { query, body, omitted, files, headers },
        format: request.format,
        digest: request.digest.as_ref().map(|_| REDACTED.into()),
    }
}

/// A reply with its body decoded, and nothing redacted. `body` is `None` if it was past the limit.
pub(crate) fn plain_reply(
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

/// The same without credentials: its own, and those of requests, which it may repeat.
fn stored_reply(mut reply: HttpReply, redactor: &mut Redactor, carried: &Redactor) -> HttpReply {
    let secret = reply.headers.iter().filter(|(name, _)| is_secret_header(name));
    redactor.learn(&credentials::of_message("", &header_map(secret)));
    let is_stream = reply
        .headers
        .get("content-type")
        .is_some_and(|kind| kind.to_string().contains("event-stream"));
    // Pointers find nothing in half a JSON document.
    if reply.broke_off && !is_stream {
        (reply.body, reply.base64, reply.omitted) = (None, None, Some("it broke off".into()));
    }
    for text in reply.body.iter_mut().chain(&mut reply.base) {
        redactor.body(text);
        *text = carried.without_known(text);
    }
    let clean = |text: &str| carried.without_known(&redactor.text(text));
    for (name, values) in &mut reply.headers {
        let redact = |text: &str| match text.split_once('=') {
            // A client may look for a cookie by its name.
            Some((cookie, rest)) if name == "set-cookie" => {
                format!("{cookie}={REDACTED}{}", rest.find(';').map_or("", |end| &rest[end..]))
            }
            _ if is_secret_header(name) => REDACTED.to_owned(),
            _ => clean(text),
        };
        let texts: Vec<_> = value::texts([&*values]).iter().map(|text| redact(text)).collect();
        *values = if values.is_array() { texts.into() } else { texts.concat().into() };
    }
    if binary_as_text(&reply).is_some_and(|text| clean(&text) != text) {
        (reply.base64, reply.omitted) =
            (None, Some("it is not text, and holds a credential".into()));
    }
    reply
}

/// What can be read of a body that is not UTF-8. It may be text all the same, in Latin-1 or UTF-16.
pub(crate) fn binary_as_text(reply: &HttpReply) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(reply.base64.as_ref()?).ok()?;
    Some(String::from_utf8_lossy(&bytes).replace('\0', ""))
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
pub(super) fn header_map<'a>(
    stored: impl IntoIterator<Item = (&'a String, &'a Value)>,
) -> HeaderMap {
    let pairs = stored.into_iter().flat_map(|(name, values)| {
        value::texts([values]).into_iter().filter_map(move |text| {
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(&*text).ok()?))
        })
    });
    pairs.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::http::RequestBody;

    #[test]
    fn a_requests_credential_leaves_its_reply_though_thousands_of_others_came_between() {
        let headers =
            HeaderMap::from_iter([(header::AUTHORIZATION, "SECRET-own".parse().unwrap())]);
        let sent = Request::read("GET", "/", "", &headers, &RequestBody::Whole(Vec::new().into()));
        let mut redactor = Redactor::default();
        redactor.learn(&credentials::of_message("", &headers));
        redactor.learn(&Vec::from_iter((0..9000).map(|n| format!("other-{n:04}"))));
        let echo = HeaderMap::from_iter([(header::WARNING, "got SECRET-own".parse().unwrap())]);
        let reply = Ok(plain_reply(StatusCode::OK, &echo, Some(br#"{"got": "SECRET-own"}"#)));
        let (at, fingerprinter) = (Instant::from_micros(0), Fingerprinter::new(""));
        let call = stored_call(&sent, at, reply, &mut redactor, &fingerprinter);
        let reply = call.http_reply().unwrap();
        assert_eq!(reply.headers["warning"], "got [redacted]");
        assert_eq!(reply.json().unwrap(), json!({"got": REDACTED}));
    }
}
