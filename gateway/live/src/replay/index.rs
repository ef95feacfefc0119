//! What recordings hold, indexed by request.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{text, words};
use asof_policies::{Actor, Instant};
use asof_store::{Database, StoreError};
use asof_trace::{Body, Code, Entry, mcp_result};
use serde_json::{Value, json};

use super::{
    http_index::{RecordedHttp, RecordedRequest},
    requests::RecordedRequests,
};

/// Each list method, with the field that holds its items and the field that names an item.
const LIST_METHODS: [[&str; 3]; 4] = [
    ["tools/list", "tools", "name"],
    ["prompts/list", "prompts", "name"],
    ["resources/list", "resources", "uri"],
    ["resources/templates/list", "resourceTemplates", "uriTemplate"],
];

/// The requests and replies of one or more recordings, indexed so that they can be served again.
#[derive(Default)]
pub struct Replay {
    /// By field, the latest description of each item, in the order in which they were first listed.
    lists: BTreeMap<&'static str, Vec<Value>>,
    /// Where each item stands in its list, by its name as JSON.
    positions: BTreeMap<(&'static str, String), usize>,
    /// By method and name.
    recorded: BTreeMap<(String, String), RecordedRequests>,
    pub(crate) http: RecordedHttp,
    last_call: Option<(Actor, Instant)>,
    /// The `instructions` that the server gave in its handshake.
    pub(super) instructions: Option<String>,
    /// Which of `initialize` and `server/discover` it answered.
    pub(super) handshakes: BTreeSet<String>,
}

impl Replay {
    /// Loads the recording `run`, or all those in the store. `None` if there is none.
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
                    if call.is_http() {
                        replay.http.add(*call);
                        continue;
                    }
                    let mut reply = call.reply.into_parsed();
                    // An HTTP status showed this outage, and a replay has none.
                    if call.outcome.outage && !mcp_result::is_outage(&reply) {
                        reply = Code::Unavailable.because(reply.to_string()).body();
                    }
                    replay.add("tools/call", &call.tool, call.arguments, reply);
                }
                Body::Exchange { method, params, reply } => {
                    replay.exchange(&method, &params, reply)
                }
                _ => {}
            }
        }
        // If the client never listed the tools, derive the list from its calls.
        replay.lists.entry("tools").or_insert_with(|| {
            let called = replay.recorded.keys().filter(|(method, _)| method == "tools/call");
            called
                .map(|(_, name)| json!({"name": name, "inputSchema": {"type": "object"}}))
                .collect()
        });
        Ok((!recordings.is_empty()).then_some(replay))
    }

    /// For whom the last tool call was made, and when.
    pub fn last_call(&self) -> Option<&(Actor, Instant)> {
        self.last_call.as_ref()
    }

    /// Whether it holds HTTP requests.
    pub fn has_http(&self) -> bool {
        !self.http.is_empty()
    }

    /// Whether it holds anything that an MCP client could ask for.
    pub fn has_mcp(&self) -> bool {
        !(self.recorded.is_empty() && self.lists.values().all(Vec::is_empty))
    }

    /// The HTTP requests that a service answered.
    pub fn http_requests(&self) -> impl Iterator<Item = RecordedRequest<'_>> {
        self.http.answered()
    }

    /// The tools, as their servers described them.
    pub fn tools(&self) -> &[Value] {
        self.list("tools")
    }

    /// The arguments and the reply of each call of a tool.
    pub fn calls(&self, tool: &str) -> impl Iterator<Item = (&Value, &Value)> {
        let calls = self.recorded.get(&("tools/call".to_owned(), tool.to_owned()));
        calls.into_iter().flat_map(|calls| &calls.all).map(|(arguments, reply)| (arguments, reply))
    }

    pub(super) fn list(&self, field: &str) -> &[Value] {
        self.lists.get(field).map_or(&[], Vec::as_slice)
    }

    fn exchange(&mut self, method: &str, params: &Value, reply: Value) {
        if let Some([_, field, key]) = LIST_METHODS.iter().find(|[known, ..]| *known == method) {
            for item in reply[field].as_array().into_iter().flatten() {
                let list = self.lists.entry(field).or_default();
                let position =
                    *self.positions.entry((field, item[key].to_string())).or_insert(list.len());
                match list.get_mut(position) {
                    Some(known) => known.clone_from(item),
                    None => list.push(item.clone()),
                }
            }
        } else if matches!(method, "initialize" | "server/discover")
            && !mcp_result::is_error(&reply)
        {
            self.handshakes.insert(method.to_owned());
            self.instructions = reply["instructions"].as_str().map(Into::into);
        } else if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            self.add(method, name, params["arguments"].clone(), reply);
        }
    }

    fn add(&mut self, method: &str, name: &str, arguments: Value, reply: Value) {
        let arguments = if arguments.is_null() { json!({}) } else { arguments };
        // A request for more input is not the final reply, which a later entry holds.
        if reply["resultType"] != "input_required" {
            self.recorded
                .entry((method.to_owned(), name.to_owned()))
                .or_default()
                .add(arguments, reply);
        }
    }

    pub(super) fn reply(
        &self,
        method: &str,
        name: &str,
        arguments: &Value,
    ) -> Result<&Value, String> {
        let requests = self.recorded.get(&(method.to_owned(), name.to_owned()));
        let reply = requests.and_then(|requests| requests.reply(arguments));
        reply.ok_or_else(|| self.nearest(method, name, arguments))
    }

    /// The error message for a request that was never recorded, naming the most similar one that
    /// was.
    fn nearest(&self, method: &str, name: &str, arguments: &Value) -> String {
        let word_set = |name: &str, arguments: &Value| {
            words(&format!("{name} {arguments}")).into_iter().collect::<BTreeSet<_>>()
        };
        let wanted = word_set(name, arguments);
        let candidates = self.recorded.iter().filter(|((known, _), _)| known == method);
        let candidates = candidates.flat_map(|((_, known), requests)| {
            requests.all.iter().map(move |(given, _)| (known, given))
        });
        let nearest = candidates.min_by_key(|(known, given)| {
            (*known != name, word_set(known, given).symmetric_difference(&wanted).count())
        });
        let nearest = nearest.map_or("none of its kind was".into(), |(known, given)| {
            format!("the nearest that was is {known} {given}")
        });
        text::clip(&format!("this request was never recorded; {nearest}"), 2000)
    }
}
