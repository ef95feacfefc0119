//! Guesses the routes of recorded HTTP requests, by telling the ids in their paths from fixed text.

use std::collections::{BTreeMap, BTreeSet};

use asof_live::{RecordedRequest, Replay};
use asof_trace::ReplyKind;
use serde_json::{Map, Value, json};

use super::{guess::ToolGuess, shape::ReplyShape};

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

pub(super) fn guess_routes(replay: &Replay) -> Vec<ToolGuess> {
    let requests = || replay.http.answered().filter(|request| METHODS.contains(&request.method));
    let shapes = requests().filter_map(|request| ReplyShape::of(&[request.reply.json()?]));
    let ids: BTreeSet<_> = shapes.flat_map(|shape| shape.ids).collect();
    let mut routes: BTreeMap<_, (Vec<_>, Vec<_>)> = BTreeMap::new();
    for RecordedRequest { method, segments, query, body, reply } in requests() {
        let (path, parameters) = template(&segments, &ids);
        let (arguments, payloads) = routes.entry((path, method)).or_default();
        if ReplyKind::of_http(&reply, query) == ReplyKind::Answered {
            arguments.push(json!({"path": parameters, "query": query, "body": body}));
            payloads.extend(reply.json());
        }
    }
    let guess = |((path, method), (arguments, payloads)): ((String, _), (_, Vec<_>))| {
        ToolGuess::of_route(method, &path, arguments, &payloads)
    };
    routes.into_iter().map(guess).collect()
}

/// The path with a parameter for each segment that seems to be an id, and the values of those. The last
/// is called `id`, and comes first, since a write most likely changes that record.
fn template(segments: &[String], ids: &BTreeSet<String>) -> (String, Map<String, Value>) {
    let (mut written, mut parameters) = (Vec::new(), Map::new());
    for (at, segment) in segments.iter().enumerate().rev() {
        let stem = segment.strip_suffix(".json").unwrap_or(segment);
        let is_number = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
        let is_version = stem.strip_prefix('v').is_some_and(is_number)
            || (is_number(stem) && segments[..at].last().is_none_or(|before| before == "api"));
        let is_plain = stem.chars().all(|c| c.is_ascii_alphabetic() || "-_.".contains(c));
        if is_version || (is_plain && (at == 0 || !ids.contains(stem))) {
            written.push(segment.clone());
            continue;
        }
        let name = match parameters.len() {
            0 => "id".into(),
            others => format!("id{}", others + 1),
        };
        written.push(format!("{{{name}}}{}", &segment[stem.len()..]));
        parameters.insert(name, stem.into());
    }
    (written.iter().rev().map(|segment| format!("/{segment}")).collect(), parameters)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_become_parameters_and_versions_do_not() {
        let ids = BTreeSet::from(["ada".to_owned(), "2".to_owned()]);
        for (path, route) in [
            ("rest/api/2/issue/OPS-7", "/rest/api/2/issue/{id}"),
            ("v1/users/ada/orders/2.json", "/v1/users/{id2}/orders/{id}.json"),
            ("files/a b/", "/files/{id}/"),
            ("api/chat.postMessage", "/api/chat.postMessage"),
            ("", "/"),
        ] {
            let segments: Vec<_> = path.split('/').map(String::from).collect();
            assert_eq!(template(&segments, &ids).0, route);
        }
    }
}
