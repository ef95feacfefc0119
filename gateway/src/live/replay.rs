//! A recording, served again as an MCP server.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{Actor, Instant};
use asof_sim_services::words;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ErrorCode, GetPromptRequestParams,
        GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult,
        ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerCapabilities,
        ServerConfig,
    },
    service::RequestContext,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    Code, Database, StoreError,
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
                    replay.add("tools/call", &call.tool, call.arguments, call.reply);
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
        self.lists.get("tools").map_or(&[], Vec::as_slice)
    }

    /// The arguments and the reply of each call of a tool.
    pub fn calls(&self, tool: &str) -> impl Iterator<Item = (&Value, &Value)> {
        let calls = self.recorded.get(&("tools/call".to_owned(), tool.to_owned()));
        calls.into_iter().flatten().map(|call| (&call.arguments, &call.reply))
    }

    pub async fn serve(self) -> std::io::Result<()> {
        crate::transport::serve_on_stdio(self).await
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
        } else if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
            self.add(
                method,
                name,
                params
                    .get("arguments")
                    .filter(|given| !given.is_null())
                    .cloned()
                    .unwrap_or(json!({})),
                reply,
            );
        }
    }

    fn add(&mut self, method: &str, name: &str, arguments: Value, reply: Value) {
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

    fn list<T: DeserializeOwned>(&self, field: &str) -> Result<T, ErrorData> {
        typed(
            &json!({field: self.lists.get(field).map_or(&[][..], Vec::as_slice), "ttlMs": 0, "cacheScope": "private"}),
        )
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

fn typed<T: DeserializeOwned>(reply: &Value) -> Result<T, ErrorData> {
    if let Some(error) = reply.get("error") {
        let unnumbered = || {
            ErrorData::internal_error(
                error["message"].as_str().unwrap_or_default().to_owned(),
                None,
            )
        };
        return Err(serde_json::from_value(error.clone()).unwrap_or_else(|_| unnumbered()));
    }
    // A recording of the earlier revision lacks this, and a client of the later one needs it.
    let mut reply = reply.clone();
    reply.as_object_mut().map(|fields| fields.entry("resultType").or_insert("complete".into()));
    serde_json::from_value(reply).map_err(|cause| {
        ErrorData::internal_error(format!("the recorded reply is not MCP: {cause}"), None)
    })
}

type Page = Option<PaginatedRequestParams>;
type Context = RequestContext<RoleServer>;

impl ServerHandler for Replay {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_tools()
                .enable_prompts()
                .enable_resources()
                .build(),
        )
        .with_server_info(Implementation::new("asof-replay", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        self.list("tools")
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        self.list("prompts")
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        self.list("resources")
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.list("resourceTemplates")
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(
            match self.reply(
                "tools/call",
                &request.name,
                &request.arguments.unwrap_or_default().into(),
            ) {
                // The recorder answered in the server's place.
                Ok(reply) if reply["error"]["code"].is_string() => {
                    CallToolResult::structured_error(reply.clone()).into()
                }
                Ok(reply) => typed::<CallToolResult>(reply)?.into(),
                Err(cause) => {
                    CallToolResult::structured_error(Code::NotFound.because(cause).body()).into()
                }
            },
        )
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let reply =
            self.reply("prompts/get", &request.name, &request.arguments.unwrap_or_default().into());
        typed::<GetPromptResult>(reply.map_err(never_recorded)?).map(Into::into)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let reply = self.reply("resources/read", &request.uri, &json!({}));
        typed::<ReadResourceResult>(reply.map_err(never_recorded)?).map(Into::into)
    }
}

fn never_recorded(cause: String) -> ErrorData {
    ErrorData::new(ErrorCode::INVALID_PARAMS, cause, None)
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
