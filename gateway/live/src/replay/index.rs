//! What recordings hold, indexed by request.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use asof_data::{text, words};
use asof_policies::{Actor, Instant};
use asof_store::{Database, StoreError};
use asof_trace::{Body, Code, Entry, Refusal, ReplyKind, mcp_result};
use serde_json::{Value, json};

use super::{
    fingerprint::Fingerprinter,
    http_index::RecordedHttp,
    requests::{REQUEST, Recorded, RecordedRequests},
};

/// Each list method, with the field that holds its items and the field that names an item.
const LIST_METHODS: [[&str; 3]; 4] = [
    ["tools/list", "tools", "name"],
    ["prompts/list", "prompts", "name"],
    ["resources/list", "resources", "uri"],
    ["resources/templates/list", "resourceTemplates", "uriTemplate"],
];

/// What must agree between two MCP requests of one method and name. Only a resource has a `uri`.
pub(crate) fn mcp_key(uri: &Value, arguments: &Value) -> Value {
    match (uri, arguments) {
        (Value::Null, Value::Null) => json!({REQUEST: {}}),
        (Value::Null, given) | (given, _) => json!({REQUEST: given}),
    }
}

/// The requests and replies of one or more recordings, indexed so that they can be served again.
#[derive(Default)]
pub struct Replay {
    /// By field, the latest description of each item, in the order in which they were first listed.
    lists: BTreeMap<&'static str, Vec<Value>>,
    /// Where each item stands in its list, by its name as JSON.
    positions: BTreeMap<(&'static str, String), usize>,
    /// By method and name.
    recorded: BTreeMap<(String, String), RecordedRequests>,
    pub http: RecordedHttp,
    /// All for whom a call was made.
    pub actors: BTreeSet<Actor>,
    /// For whom the last tool call was made, and when.
    pub last_call: Option<(Actor, Instant)>,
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
                    let recording = Arc::new(Fingerprinter::new(&id));
                    recordings.insert(id, (start, recording));
                }
                _ if !recordings.contains_key(&id) => {}
                Body::Call(call) => {
                    let (start, recording) = &recordings[&id];
                    replay.actors.insert(start.actor.clone());
                    replay.last_call = Some((start.actor.clone(), at));
                    let fingerprints = call.live().and_then(|live| live.fingerprints.clone());
                    // Two services may get the same request. Older stores name them without their ports.
                    let server = start.recorded.as_ref().filter(|_| fingerprints.is_some());
                    let recorded = |mut key: Value, reply| {
                        key["server"] = json!(server);
                        Recorded { key, fingerprints, recording: recording.clone(), reply }
                    };
                    if call.is_http() {
                        replay.http.add(*call, recorded);
                        continue;
                    }
                    let mut reply = call.reply.into_parsed();
                    // An HTTP status showed this outage, and a replay has none.
                    if call.outcome.outage
                        && ReplyKind::of_mcp(&reply, &call.arguments) != ReplyKind::Outage
                    {
                        reply = Code::Unavailable.because(reply.to_string()).body();
                    }
                    let key = mcp_key(&Value::Null, &call.arguments);
                    replay.add("tools/call", &call.tool, recorded(key, reply));
                }
                Body::Exchange { method, params, reply } => {
                    replay.exchange(&method, &params, reply, &recordings[&id].1)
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

    /// Whether it holds HTTP requests.
    pub fn has_http(&self) -> bool {
        !self.http.requests.all.is_empty()
    }

    /// Whether it holds anything that an MCP client could ask for.
    pub fn has_mcp(&self) -> bool {
        !(self.recorded.is_empty() && self.lists.values().all(Vec::is_empty))
    }

    /// The tools, as their servers described them.
    pub fn tools(&self) -> &[Value] {
        self.list("tools")
    }

    /// The arguments and the reply of each call of a tool.
    pub fn calls(&self, tool: &str) -> impl Iterator<Item = (&Value, &Value)> {
        let calls = self.recorded.get(&("tools/call".to_owned(), tool.to_owned()));
        calls.into_iter().flat_map(|calls| &calls.all).map(|call| (&call.key[REQUEST], &call.reply))
    }

    pub(super) fn list(&self, field: &str) -> &[Value] {
        self.lists.get(field).map_or(&[], Vec::as_slice)
    }

    fn exchange(
        &mut self,
        method: &str,
        params: &Value,
        reply: Value,
        recording: &Arc<Fingerprinter>,
    ) {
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
        } else if matches!(method, "prompts/get" | "resources/read") {
            let key = mcp_key(&params["uri"], &params["arguments"]);
            let fingerprints = serde_json::from_value(params["fingerprints"].clone()).ok();
            let recorded = Recorded { key, fingerprints, recording: recording.clone(), reply };
            self.add(method, params["name"].as_str().unwrap_or_default(), recorded);
        }
    }

    fn add(&mut self, method: &str, name: &str, recorded: Recorded) {
        // A request for more input is not the final reply, which a later entry holds.
        if recorded.reply["resultType"] != "input_required" {
            self.recorded.entry((method.to_owned(), name.to_owned())).or_default().add(recorded);
        }
    }

    pub(super) fn reply(
        &self,
        method: &str,
        name: &str,
        key: &Value,
        run: &str,
    ) -> Result<&Value, Refusal> {
        let requests = self.recorded.get(&(method.to_owned(), name.to_owned()));
        let reply = requests.map_or(Ok(None), |requests| requests.reply(key, run))?;
        reply.ok_or_else(|| Code::NotFound.because(self.nearest(method, name, &key[REQUEST])))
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
            requests.all.iter().map(move |one| (known, &one.key[REQUEST]))
        });
        let nearest = candidates.min_by_key(|(known, given)| {
            (*known != name, word_set(known, given).symmetric_difference(&wanted).count())
        });
        let nearest = nearest.map_or("none of its kind was".into(), |(known, given)| {
            format!("the nearest that was is {}", format!("{known} {given}").trim_start())
        });
        text::clip(&format!("this request was never recorded; {nearest}"), 2000)
    }
}
