//! A recording, served again as an MCP server.

mod server;

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{Actor, Instant};
use asof_sim_services::words;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::is_refusal;
use crate::{
    Database, StoreError,
    redact::REDACTED,
    trace::{Body, Entry},
};

/// Each list method, with the field that holds its items and the field that names an item.
const LISTS: [[&str; 3]; 4] = [
    ["tools/list", "tools", "name"],
    ["prompts/list", "prompts", "name"],
    ["resources/list", "resources", "uri"],
    ["resources/templates/list", "resourceTemplates", "uriTemplate"],
];

#[derive(Default)]
pub struct Replay {
    /// By field, the latest description of each item, in the order in which they were first listed.
    lists: BTreeMap<&'static str, Vec<Value>>,
    /// By method and name, in the order of the recording.
    recorded: BTreeMap<(String, String), Vec<Recorded>>,
    last_call: Option<(Actor, Instant)>,
    /// What the server told its clients of itself.
    instructions: Option<String>,
    /// Which of `initialize` and `server/discover` it answered.
    greetings: BTreeSet<String>,
    /// How often each request has been answered, by its first match.
    served: Mutex<BTreeMap<(String, String, usize), usize>>,
}

struct Recorded {
    arguments: Value,
    reply: Value,
}

impl Replay {
    /// Of one recording, or of all in the store. `None` if there is none.
    pub fn of(database: &Database, run: Option<&str>) -> Result<Option<Self>, StoreError> {
        let (mut replay, mut recordings) = (Self::default(), BTreeMap::new());
        for entry in database.scan(0) {
            let (_, Entry { run_id: Some(id), body, at, .. }) = entry? else { continue };
            match body {
                Body::Start(start)
                    if start.recorded.is_some() && run.is_none_or(|run| run == &*id) =>
                {
                    drop(recordings.insert(id, start.actor))
                }
                _ if !recordings.contains_key(&id) => {}
                Body::Call(call) => {
                    replay.last_call = recordings.get(&id).map(|actor| (actor.clone(), at));
                    replay.add("tools/call", &call.tool, call.arguments, call.reply.into_parsed());
                }
                Body::Exchange { method, params, reply } => {
                    replay.exchange(&method, &params, reply)
                }
                _ => {}
            }
        }
        let called: Vec<_> = replay
            .recorded
            .keys()
            .filter(|(method, _)| method == "tools/call")
            .map(|(_, tool)| tool.clone())
            .collect();
        // A client need not have asked for the list.
        if !replay.lists.contains_key("tools") {
            replay.lists.insert(
                "tools",
                called
                    .iter()
                    .map(|name| json!({"name": name, "inputSchema": {"type": "object"}}))
                    .collect(),
            );
        }
        Ok((!recordings.is_empty()).then_some(replay))
    }

    /// For whom the last tool call was made, and when.
    pub fn last_call(&self) -> Option<&(Actor, Instant)> {
        self.last_call.as_ref()
    }

    /// The tools, as their servers described them.
    pub fn tools(&self) -> &[Value] {
        self.list("tools")
    }

    /// The arguments and the reply of each call of a tool.
    pub fn calls(&self, tool: &str) -> impl Iterator<Item = (&Value, &Value)> {
        let calls = self.recorded.get(&("tools/call".to_owned(), tool.to_owned()));
        calls.into_iter().flatten().map(|call| (&call.arguments, &call.reply))
    }

    pub async fn serve(self) -> std::io::Result<()> {
        crate::transport::serve_on_stdio(server::Server::of(self)).await
    }

    fn list(&self, field: &str) -> &[Value] {
        self.lists.get(field).map_or(&[], Vec::as_slice)
    }

    fn exchange(&mut self, method: &str, params: &Value, reply: Value) {
        if let Some([_, field, key]) = LISTS.iter().find(|[known, ..]| *known == method) {
            for item in reply[field].as_array().into_iter().flatten() {
                let list = self.lists.entry(field).or_default();
                match list.iter_mut().find(|known| known[key] == item[key]) {
                    Some(known) => known.clone_from(item),
                    None => list.push(item.clone()),
                }
            }
        } else if matches!(method, "initialize" | "server/discover") && !is_refusal(&reply) {
            self.greetings.insert(method.to_owned());
            self.instructions = reply["instructions"].as_str().map(Into::into);
        } else if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            self.add(method, name, params["arguments"].clone(), reply);
        }
    }

    fn add(&mut self, method: &str, name: &str, arguments: Value, reply: Value) {
        let arguments = if arguments.is_null() { json!({}) } else { arguments };
        // That was only a step towards the reply, which the next entry has.
        if reply["resultType"] != "input_required" {
            self.recorded
                .entry((method.to_owned(), name.to_owned()))
                .or_default()
                .push(Recorded { arguments, reply });
        }
    }

    /// A request that was recorded several times gets those replies in turn, and then the last again.
    fn reply(&self, method: &str, name: &str, arguments: &Value) -> Result<&Value, String> {
        let all = self.recorded.get(&(method.to_owned(), name.to_owned())).into_iter().flatten();
        let matching: Vec<_> =
            all.enumerate().filter(|(_, recorded)| fits(&recorded.arguments, arguments)).collect();
        let (first, _) = matching.first().ok_or_else(|| self.nearest(method, name, arguments))?;
        let mut served = self.served.lock();
        let times = served.entry((method.to_owned(), name.to_owned(), *first)).or_default();
        *times += 1;
        Ok(&matching[(*times).min(matching.len()) - 1].1.reply)
    }

    fn nearest(&self, method: &str, name: &str, arguments: &Value) -> String {
        let bag = |name: &str, arguments: &Value| {
            words(&format!("{name} {arguments}")).into_iter().collect::<BTreeSet<_>>()
        };
        let wanted = bag(name, arguments);
        let candidates = self.recorded.iter().filter(|((known, _), _)| known == method);
        let candidates = candidates
            .flat_map(|((_, known), all)| all.iter().map(move |one| (known, &one.arguments)));
        let nearest = candidates.min_by_key(|(known, given)| {
            (*known != name, bag(known, given).symmetric_difference(&wanted).count())
        });
        let nearest = nearest.map_or("none of its kind was".into(), |(known, given)| {
            format!("the nearest that was is {known} {given}")
        });
        super::excerpt(&format!("this request was never recorded; {nearest}"))
    }
}

/// What was redacted in the recording matches anything.
fn fits(recorded: &Value, given: &Value) -> bool {
    match (recorded, given) {
        (Value::String(text), _) if text == REDACTED => true,
        (Value::String(recorded), Value::String(given)) => match recorded.split_once(REDACTED) {
            None => recorded == given,
            Some((start, rest)) => {
                let (inner, end) = rest.rsplit_once(REDACTED).unwrap_or(("", rest));
                let between = given.strip_prefix(start).and_then(|given| given.strip_suffix(end));
                between
                    .and_then(|between| {
                        inner
                            .split(REDACTED)
                            .try_fold(between, |left, piece| Some(left.split_once(piece)?.1))
                    })
                    .is_some()
            }
        },
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| fits(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| fits(a, b)))
        }
        _ => recorded == given,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_redacted_may_differ() {
        for (recorded, given, fit) in [
            (json!({"a": 1, "key": "[redacted]"}), json!({"key": {"x": 2}, "a": 1}), true),
            (json!({"a": 1}), json!({"a": 1, "b": 2}), false),
            (json!("t=[redacted]&u=[redacted]&v"), json!("t=abc&u=def&v"), true),
            (json!("t=[redacted]&u=[redacted]&v"), json!("t=abc&w=def&v"), false),
            (json!("ab[redacted]bc"), json!("abc"), false),
        ] {
            assert_eq!(fits(&recorded, &given), fit, "{recorded} and {given}");
        }
    }
}
