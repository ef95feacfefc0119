//! A recording, served again as an MCP server.

mod requests;
mod server;

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{Actor, Instant};
use asof_sim_services::words;
use requests::Requests;
use serde_json::{Value, json};

use super::is_refusal;
use crate::{
    Database, StoreError,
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
    /// Where each item stands in its list, by its name as JSON.
    places: BTreeMap<(&'static str, String), usize>,
    /// By method and name.
    recorded: BTreeMap<(String, String), Requests>,
    last_call: Option<(Actor, Instant)>,
    /// What the server told its clients of itself.
    instructions: Option<String>,
    /// Which of `initialize` and `server/discover` it answered.
    greetings: BTreeSet<String>,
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
        // A client need not have asked for the list.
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

    /// The tools, as their servers described them.
    pub fn tools(&self) -> &[Value] {
        self.list("tools")
    }

    /// The arguments and the reply of each call of a tool.
    pub fn calls(&self, tool: &str) -> impl Iterator<Item = (&Value, &Value)> {
        let calls = self.recorded.get(&("tools/call".to_owned(), tool.to_owned()));
        calls.into_iter().flat_map(|calls| &calls.all).map(|(arguments, reply)| (arguments, reply))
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
                let place =
                    *self.places.entry((field, item[key].to_string())).or_insert(list.len());
                match list.get_mut(place) {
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
                .add(arguments, reply);
        }
    }

    fn reply(&self, method: &str, name: &str, arguments: &Value) -> Result<&Value, String> {
        let requests = self.recorded.get(&(method.to_owned(), name.to_owned()));
        let reply = requests.and_then(|requests| requests.reply(arguments));
        reply.ok_or_else(|| self.nearest(method, name, arguments))
    }

    fn nearest(&self, method: &str, name: &str, arguments: &Value) -> String {
        let bag = |name: &str, arguments: &Value| {
            words(&format!("{name} {arguments}")).into_iter().collect::<BTreeSet<_>>()
        };
        let wanted = bag(name, arguments);
        let candidates = self.recorded.iter().filter(|((known, _), _)| known == method);
        let candidates = candidates.flat_map(|((_, known), requests)| {
            requests.all.iter().map(move |(given, _)| (known, given))
        });
        let nearest = candidates.min_by_key(|(known, given)| {
            (*known != name, bag(known, given).symmetric_difference(&wanted).count())
        });
        let nearest = nearest.map_or("none of its kind was".into(), |(known, given)| {
            format!("the nearest that was is {known} {given}")
        });
        super::excerpt(&format!("this request was never recorded; {nearest}"))
    }
}
