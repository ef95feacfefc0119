//! The seam between an HTTP API under a run's URL and the call path.
//!
//! An API turns a request into one call of one of its [routes](crate::Tool::route), and the reply or
//! the refusal into a response. All that lies between is the same as for any tool.

use asof_data::{Lazy, json};
use axum::{
    body::Bytes,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
};
use serde_json::{Map, Value};

use crate::{call::arguments::Arguments, call::reply::Reply};

/// An HTTP API that is served under each run's URL.
pub trait RestApi: Send + Sync {
    /// What a config calls it: `slack`, `jira`, or the name of its upstream or toolset.
    fn name(&self) -> &str;

    /// Where it lies under a run's URL, as its clients want it written: `slack/api/` or `jira`.
    fn base(&self) -> &str;

    /// Where it lies on the real service's host, with no `/` at its end.
    fn path_on_host(&self) -> &str {
        ""
    }

    /// The environment variable that gives an agent's process its URL.
    fn variable(&self) -> Option<&str> {
        None
    }

    /// The tool that a request calls, and its arguments. The backend and the trace get nothing else
    /// of the request. One that cannot be understood is a call too, so that it is traced.
    fn to_call(&self, request: &HttpRequest) -> (String, Arguments);

    /// The reply or the refusal of that call, in the form that the API's clients expect.
    fn to_response(
        &self,
        request: &HttpRequest,
        tool: &str,
        reply: Reply<Lazy<Value>>,
    ) -> HttpResponse;
}

/// Where an API that the config names is served.
pub struct ApiAddress {
    pub base: String,
    pub variable: String,
}

impl ApiAddress {
    pub fn of(name: &str) -> Self {
        let variable = format!("ASOF_HTTP_{}_URL", name.to_ascii_uppercase().replace('-', "_"));
        Self { base: format!("http/{name}"), variable }
    }

    /// An error is a hint.
    pub fn check_name(name: &str) -> Result<(), &'static str> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        (!name.is_empty() && name.chars().all(is_allowed))
            .then_some(())
            .ok_or("it is part of a URL, so use ASCII letters, digits, `_` and `-`")
    }
}

/// An extension of a request that came under a host's name: the API's URL there, for links in replies.
#[derive(Clone)]
pub struct ApiUrl(pub String);

/// A request to an API, as it arrived.
#[derive(Debug)]
pub struct HttpRequest {
    pub method: Method,
    /// What follows the API's base, not decoded. It starts with `/`.
    pub path: String,
    /// What follows the `?`, not decoded.
    pub query: String,
    pub headers: HeaderMap,
    /// `None` if it is larger than 1 MiB, or [has too many values](Self::has_too_many_values).
    pub body: Option<Bytes>,
    /// The API's URL as the client addressed it, with no `/` at its end. It may hold the run's secret.
    pub base_url: String,
}

impl HttpRequest {
    /// Whether a body with these headers holds more values than a request may, as JSON or as a form.
    pub fn has_too_many_values(body: &[u8], headers: &HeaderMap) -> bool {
        let is_json =
            headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
        let fields = || body.iter().filter(|byte| **byte == b'&').count();
        json::has_too_many_values(body) || (!is_json && fields() > json::MAX_VALUES)
    }

    /// The query's parameters and then the body's, as one object. A repeated name gives a list.
    pub fn arguments(&self, takes_forms: bool) -> Arguments {
        let Some(body) = &self.body else { return Arguments::TooLarge };
        let mut all = of_form(self.query.as_bytes());
        let kind = self.headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if takes_forms && !kind.is_some_and(|kind| kind.to_ascii_lowercase().contains("json")) {
            all.extend(of_form(body));
        } else {
            match Arguments::parse(body) {
                Arguments::Json(Value::Object(fields)) => all.extend(fields),
                Arguments::Json(Value::Null) => {}
                other => return other,
            }
        }
        Arguments::Json(all.into())
    }
}

fn of_form(form: &[u8]) -> Map<String, Value> {
    let mut fields = Map::new();
    for (name, value) in form_urlencoded::parse(form) {
        match fields.entry(name).or_insert(Value::Null) {
            first @ Value::Null => *first = value.into(),
            Value::Array(items) => items.push(value.into()),
            first => *first = vec![first.take(), value.into()].into(),
        }
    }
    fields
}

/// What an API answers.
#[derive(Debug)]
pub struct HttpResponse {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl HttpResponse {
    /// `body` is JSON text.
    pub fn json(status: StatusCode, body: String) -> Self {
        let json = HeaderValue::from_static("application/json; charset=utf-8");
        let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, json)]);
        Self { status, headers, body: body.into() }
    }
}

/// The rest of `path`, if it lies under `base`. Neither starts with `/`.
pub(crate) fn path_under<'p>(base: &str, path: &'p str) -> Option<&'p str> {
    match path.strip_prefix(base.trim_end_matches('/'))? {
        "" => Some("/"),
        rest => rest.starts_with('/').then_some(rest),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_ends_at_a_slash() {
        assert_eq!(path_under("slack/api/", "slack/api/auth.test"), Some("/auth.test"));
        assert_eq!(path_under("jira", "jira"), Some("/"));
        assert_eq!(path_under("http/shop/", "http/shop2/orders"), None);
    }
}
