//! The HTTP requests that recordings hold, and which of them answers a new one.

use std::collections::BTreeSet;

use asof_data::{text, value, words};
use asof_trace::{Call, Code, HttpReply, Refusal, RefusalBody};
use serde::Deserialize;
use serde_json::{Value, json};

use super::requests::RecordedRequests;
use crate::{credentials::is_secret_parameter, route::segments};

/// The recorded requests to HTTP services.
#[derive(Default)]
pub(crate) struct RecordedHttp(RecordedRequests);

/// A request that a service answered.
pub struct RecordedRequest<'a> {
    pub method: &'a str,
    /// Decoded.
    pub segments: Vec<String>,
    pub query: &'a Value,
    pub body: &'a Value,
    pub reply: HttpReply,
}

impl RecordedHttp {
    pub(super) fn add(&mut self, call: Call) {
        // What the recorder refused never reached the service.
        if call.outcome.refusal.is_none() || call.outcome.outage {
            let (method, path) = call.tool.split_once(' ').unwrap_or_default();
            self.0.add(key(method, path, call.arguments), call.reply.into_parsed());
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.all.is_empty()
    }

    pub(super) fn answered(&self) -> impl Iterator<Item = RecordedRequest<'_>> {
        self.0.all.iter().filter_map(|(key, reply)| {
            Some(RecordedRequest {
                method: key["method"].as_str()?,
                segments: value::texts([&key["path"]]).into_iter().map(Into::into).collect(),
                query: &key["query"],
                body: &key["body"],
                reply: read(reply).ok()?,
            })
        })
    }

    /// The recorded reply. An outage of the recording is a refusal, as is a request that it lacks.
    pub(crate) fn reply(
        &self,
        method: &str,
        path: &str,
        arguments: Value,
    ) -> Result<HttpReply, Refusal> {
        let wanted = key(method, path, arguments);
        let reply = read(self.0.reply(&wanted).ok_or_else(|| self.nearest(&wanted))?)?;
        match &reply.omitted {
            Some(cause) => Err(Code::Unavailable
                .because(format!("the recording lacks this reply's body: {cause}"))),
            None => Ok(reply),
        }
    }

    fn nearest(&self, wanted: &Value) -> Refusal {
        let word_set = |key: &Value| words(&key.to_string()).into_iter().collect::<BTreeSet<_>>();
        let (wanted_words, keys) = (word_set(wanted), self.0.all.iter().map(|(key, _)| key));
        let nearest = keys.min_by_key(|key| {
            (
                key["path"] != wanted["path"],
                word_set(key).symmetric_difference(&wanted_words).count(),
            )
        });
        let described = |key: &Value| {
            let [method, path] =
                ["method", "path"].map(|part| value::texts([&key[part]]).join("/"));
            let given = ["query", "body"].into_iter().filter(|part| !key[*part].is_null());
            let given: String =
                given.map(|part| format!(", with the {part} {}", key[part])).collect();
            format!("; the nearest that was is {method} /{path}{given}")
        };
        let message = format!(
            "this request was never recorded{}",
            nearest.map(described).unwrap_or_default()
        );
        Code::NotFound.because(text::clip(&message, 2000))
    }
}

/// What must agree between two requests. Headers need not, nor the credentials in a query, so a client
/// of a replay needs none.
fn key(method: &str, path: &str, mut arguments: Value) -> Value {
    let mut take = |part| arguments.get_mut(part).map(Value::take).unwrap_or_default();
    let (mut query, body, omitted) = (take("query"), take("body"), take("omitted"));
    if let Some(parameters) = query.as_object_mut() {
        parameters.retain(|name, _| !is_secret_parameter(name));
        if parameters.is_empty() {
            query = Value::Null;
        }
    }
    json!({"method": method, "path": segments(path), "query": query, "body": body, "omitted": omitted})
}

fn read(reply: &Value) -> Result<HttpReply, Refusal> {
    match RefusalBody::deserialize(reply) {
        Ok(RefusalBody { error }) => Err(error),
        Err(_) => HttpReply::deserialize(reply)
            .map_err(|_| Code::Unavailable.because("the recorded reply cannot be read")),
    }
}
