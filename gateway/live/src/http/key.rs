//! What must agree between two HTTP requests for a replay to give one the other's reply.

use asof_data::value;
use asof_gateway::route::segments;
use asof_store::{is_secret_header, is_secret_parameter};
use serde_json::{Map, Value, json};

use super::request::{HttpArguments, Request};

const CONDITIONS: [&str; 6] =
    ["if-match", "if-modified-since", "if-none-match", "if-range", "if-unmodified-since", "range"];
/// A header with one of these words tells of the client, the transport or one attempt, and not of what
/// is asked for.
const INCIDENTAL_WORDS: &str = "agent attempt b3 baggage cache content correlation datadog date dnt \
    encoding forwarded idempotency invocation nonce origin pragma priority referer request requested \
    requestid retry sdk sec span stainless telemetry time timeout timestamp trace traceid traceparent \
    tracestate via";

impl Request {
    /// Its parts are `request`, `accept` and `conditions`, which every release has stored, and
    /// `credentials`, `headers` and `uploads`.
    pub(crate) fn key(&self) -> Value {
        let HttpArguments { query, body, omitted, files, headers } = &self.arguments;
        let (credentials, query): (Map<_, _>, Map<_, _>) =
            query.clone().into_iter().partition(|(name, _)| is_secret_parameter(name));
        let (mut accept, mut conditions, mut others) = ("*/*".to_owned(), Map::new(), Map::new());
        for (name, given) in headers {
            let is_incidental = |word| INCIDENTAL_WORDS.split(' ').any(|known| known == word);
            match name.as_str() {
                "accept" => accept = value::texts([given]).join(",").replace(' ', ""),
                "accept-language" if given == "*" => {}
                _ if CONDITIONS.contains(&name.as_str()) => {
                    drop(conditions.insert(name.clone(), given.clone()))
                }
                _ if name.split('-').any(is_incidental) || is_secret_header(name) => {}
                _ => drop(others.insert(name.clone(), given.clone())),
            }
        }
        let query = Some(query).filter(|query| !query.is_empty());
        json!({
            "request": {"method": self.method, "path": segments(&self.path), "query": query, "body": body, "omitted": omitted},
            "accept": accept,
            "conditions": conditions,
            "credentials": credentials,
            "headers": others,
            "uploads": {"files": files, "digest": self.digest},
        })
    }
}
