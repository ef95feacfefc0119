//! The gate's requests to an HTTP service. Each is built anew from the arguments that the gate ruled on,
//! so the service cannot read another request in it than the gate did.

use asof_data::value;
use asof_gateway::route::Route;
use asof_trace::{Code, HttpReply, Refusal};
use reqwest::{
    Method,
    header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde_json::Value;

use super::{
    body::{BodyCopy, RequestBody, too_large},
    request::{FORM, Request, encoded, media_type},
    service::{HttpService, outage},
    stored::{header_map, plain_reply},
};
use crate::{Replay, Upstream};

/// The agent's headers that reach the service. Others could change the method, the path or the user.
pub(super) const PASSED_HEADERS: [&str; 4] =
    ["accept", "content-type", "idempotency-key", "if-match"];
/// Rails, Laravel and Express take this parameter for the method.
const METHOD_OVERRIDE: &str = "_method";
const ARGUMENTS: [&str; 5] = ["path", "query", "body", "headers", "credentials"];

/// A request that is ready to be sent. Its path and its query are encoded.
pub(crate) struct GatedRequest {
    method: Method,
    path: String,
    query: String,
    headers: HeaderMap,
    body: String,
}

impl GatedRequest {
    /// An error tells the agent what is wrong. A route can be called by name, so the arguments may be any.
    pub(crate) fn of(
        upstream: &Upstream,
        route: &Route,
        arguments: &Value,
    ) -> Result<Self, String> {
        let mut names = arguments.as_object().into_iter().flat_map(|given| given.keys());
        match names.find(|name| !ARGUMENTS.contains(&name.as_str())).map(String::as_str) {
            Some("omitted") => {
                return Err("the gate passes on only JSON and URL-encoded forms".into());
            }
            Some(name) => {
                return Err(format!("a route takes `path`, `query` and `body`, not `{name}`"));
            }
            None => {}
        }
        let path = route
            .path(&arguments["path"])
            .ok_or("a parameter of the path is missing, or is `.` or `..`")?;
        let meant = upstream
            .route(route.method.as_str(), &path)
            .and_then(|(found, _)| found.route.as_ref());
        if !meant.is_some_and(|meant| meant.is_like(route)) {
            return Err("that path belongs to another route".into());
        }
        let [query, body] = ["query", "body"].map(|part| &arguments[part]);
        if query.get(METHOD_OVERRIDE).or(body.get(METHOD_OVERRIDE)).is_some() {
            return Err(format!("`{METHOD_OVERRIDE}` is not passed on: use the method itself"));
        }
        // Servers differ in which of the two they would take.
        let mut parameters = query.as_object().into_iter().flatten();
        let differs = |(name, given): &(&String, &Value)| {
            body.get(name).is_some_and(|other| value::texts([*given]) != value::texts([other]))
        };
        if let Some((name, _)) = parameters.find(differs) {
            return Err(format!("`{name}` has one value in the query, and another in the body"));
        }
        let mut given = arguments["headers"].as_object().cloned().unwrap_or_default();
        given.retain(|name, _| PASSED_HEADERS.contains(&name.as_str()));
        let (mut headers, json) =
            (header_map(&given), HeaderValue::from_static("application/json"));
        let as_form = |part: &Value| match part {
            Value::Null => Ok(String::new()),
            _ => {
                encoded(part).ok_or("a query or a form holds only texts, numbers and lists of them")
            }
        };
        let kind = media_type(&headers);
        let body = match body {
            _ if body.is_null() || kind == FORM => as_form(body)?,
            _ => {
                // Only the type that the gate read, and no character set.
                let kind = HeaderValue::try_from(kind)
                    .ok()
                    .filter(|kind| kind.as_bytes().ends_with(b"json"));
                headers.insert(CONTENT_TYPE, kind.unwrap_or(json));
                body.to_string()
            }
        };
        if body.is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(&route.method) {
            headers.insert(CONTENT_LENGTH, HeaderValue::from(0));
        }
        Ok(Self { method: route.method.clone(), path, query: as_form(query)?, headers, body })
    }

    /// A refusal is an outage.
    pub(crate) async fn send(self, service: &HttpService) -> Result<HttpReply, Refusal> {
        let Self { method, path, query, mut headers, body } = self;
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("application/json"));
        let mut response =
            service.send(method, service.url(&path, &query)?, headers, body.into()).await?;
        let mut body = BodyCopy::default();
        while let Some(piece) = response.chunk().await.map_err(outage)? {
            body.push(&piece);
            if body.is_too_large() {
                return Err(
                    Code::TooLarge.because(format!("the reply was dropped: {}", too_large()))
                );
            }
        }
        let mut reply = plain_reply(response.status(), response.headers(), body.bytes());
        // A link from the root would lose the run's part of the URL.
        let origin = response.url().origin().ascii_serialization();
        for (name, start) in [("link", "<"), ("location", "")] {
            if let Some(given) = reply.headers.get_mut(name) {
                let (text, rooted) = (value::texts([&*given]).join(", "), format!("{start}/"));
                let absolute = |piece: &str| match piece.trim_start().strip_prefix(&rooted) {
                    Some(rest) if !rest.starts_with('/') => format!(" {start}{origin}/{rest}"),
                    _ => piece.to_owned(),
                };
                *given = text.split_inclusive(',').map(absolute).collect::<String>().trim().into();
            }
        }
        Ok(reply)
    }

    /// A request that was never recorded is the agent's mistake, and no outage.
    pub(crate) fn replay(self, replay: &Replay, run: &str) -> Result<HttpReply, Refusal> {
        let Self { method, path, query, headers, body } = self;
        let body = RequestBody::Whole(body.into());
        let mut key = Request::read(method.as_str(), &path, &query, &headers, &body).key();
        // The gate would add headers and credentials of its own, which a replay has none of.
        if let Some(parts) = key.as_object_mut() {
            parts.retain(|name, part| match name.as_str() {
                "headers" => false,
                "accept" => part != "*/*",
                "credentials" => part.as_object().is_some_and(|given| !given.is_empty()),
                _ => true,
            });
        }
        match replay.http.reply(&key, run) {
            Err(Refusal { code: Code::NotFound, message }) => {
                Ok(HttpReply { status: 404, body: Some(message), ..HttpReply::default() })
            }
            reply => reply,
        }
    }
}
