//! The HTTP requests that recordings hold, and which of them answers a new one.

use std::collections::BTreeSet;

use asof_data::{text, value, words};
use asof_trace::{Call, Code, HttpReply, Refusal, RefusalBody};
use serde::Deserialize;
use serde_json::Value;

use super::requests::{REQUEST, Recorded, RecordedRequests};
use crate::http::{Links, Request};

/// The parts of a key that releases up to 0.2 did not store.
const NEWER_PARTS: [&str; 3] = ["credentials", "headers", "uploads"];

/// The recorded requests to HTTP services.
#[derive(Default)]
pub struct RecordedHttp {
    pub(super) requests: RecordedRequests,
    /// To each service that a reply links to.
    pub(crate) links: Vec<Links>,
}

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
    /// `recorded` makes an item of a key and a reply.
    pub(super) fn add(&mut self, call: Call, recorded: impl FnOnce(Value, Value) -> Recorded) {
        // What the recorder refused never reached the service.
        if call.outcome.refusal.is_some() && !call.outcome.outage {
            return;
        }
        let mut key = Request::stored(&call).key();
        let is_old = call.live().is_some_and(|live| live.fingerprints.is_none());
        if let Some(parts) = key.as_object_mut().filter(|_| is_old) {
            parts.retain(|name, _| !NEWER_PARTS.contains(&name.as_str()));
        }
        let reply = call.reply.into_parsed();
        let base = reply["base"]
            .as_str()
            .filter(|base| self.links.iter().all(|known| known.base != *base));
        self.links.extend(base.and_then(Links::to));
        self.requests.add(recorded(key, reply));
    }

    /// The requests that a service answered.
    pub fn answered(&self) -> impl Iterator<Item = RecordedRequest<'_>> {
        self.requests.all.iter().filter_map(|Recorded { key, reply, .. }| {
            let key = &key[REQUEST];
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
    pub(crate) fn reply(&self, key: &Value, run: &str) -> Result<HttpReply, Refusal> {
        let reply = read(self.requests.reply(key, run)?.ok_or_else(|| self.nearest(key))?)?;
        match &reply.omitted {
            Some(cause) => Err(Code::Unavailable
                .because(format!("the recording lacks this reply's body: {cause}"))),
            None => Ok(reply),
        }
    }

    fn nearest(&self, wanted: &Value) -> Refusal {
        let word_set = |key: &Value| words(&key.to_string()).into_iter().collect::<BTreeSet<_>>();
        let (wanted_words, keys) = (word_set(wanted), self.requests.all.iter().map(|one| &one.key));
        let nearest = keys.min_by_key(|key| {
            let differs = |pointer| key.pointer(pointer) != wanted.pointer(pointer);
            (
                differs("/request/path"),
                differs("/request"),
                word_set(key).symmetric_difference(&wanted_words).count(),
            )
        });
        let described = |whole: &Value| {
            let key = &whole[REQUEST];
            let [method, path] =
                ["method", "path"].map(|part| value::texts([&key[part]]).join("/"));
            let given = ["query", "body"].into_iter().filter(|part| !key[*part].is_null());
            let given: String =
                given.map(|part| format!(", with the {part} {}", key[part])).collect();
            let others = whole.as_object().into_iter().flatten().filter(|(name, part)| {
                *name != REQUEST
                    && *key == wanted[REQUEST]
                    && wanted.get(name).is_some_and(|given| given != *part)
            });
            let others: String =
                others.map(|(name, part)| format!(", with the {name} {part}")).collect();
            format!("; the nearest that was is {method} /{path}{given}{others}")
        };
        let message = format!(
            "this request was never recorded{}",
            nearest.map(described).unwrap_or_default()
        );
        Code::NotFound.because(text::clip(&message, 2000))
    }
}

fn read(reply: &Value) -> Result<HttpReply, Refusal> {
    match RefusalBody::deserialize(reply) {
        Ok(RefusalBody { error }) => Err(error),
        Err(_) => HttpReply::deserialize(reply)
            .map_err(|_| Code::Unavailable.because("the recorded reply cannot be read")),
    }
}
