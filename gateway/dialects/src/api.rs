//! The three APIs, behind one set of questions.

use asof_trace::Tokens;
use serde_json::Value;

use crate::{
    Part, Provider, chat, events, messages,
    part::{items, text},
    responses,
};

/// An API in which a model is given a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
}

/// A tool that a request offers to its model.
pub struct Tool<'a> {
    pub name: &'a str,
    /// The JSON Schema of its arguments, or `null`.
    pub schema: &'a Value,
}

impl Api {
    /// The one that a `POST` to this path speaks. The path may have a query.
    pub fn of(path: &str) -> Option<Self> {
        let path = path.split('?').next()?.trim_end_matches('/');
        let path = path.strip_prefix("/v1").unwrap_or(path);
        [Self::Chat, Self::Responses, Self::Messages]
            .into_iter()
            .find(|api| path == api.route().trim_start_matches("/v1"))
    }

    /// What its SDK adds to the base URL.
    pub fn route(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Messages => "/v1/messages",
        }
    }

    pub fn provider(self) -> Provider {
        if self == Self::Messages { Provider::Anthropic } else { Provider::OpenAi }
    }

    /// All that a request tells the model, in order. `None` if it is no request of this API.
    pub fn asked(self, request: &Value) -> Option<Vec<Part<'_>>> {
        match self {
            Self::Chat => chat::asked(request),
            Self::Responses => responses::asked(request),
            Self::Messages => messages::asked(request),
        }
    }

    /// `None` if it is no finished reply of this API.
    pub fn said(self, reply: &Value) -> Option<Vec<Part<'_>>> {
        match self {
            Self::Chat => chat::said(reply),
            Self::Responses => responses::said(reply),
            Self::Messages => messages::said(reply),
        }
    }

    /// The model's own words in a reply, without its reasoning and its calls.
    pub fn text(self, reply: &Value) -> String {
        let texts = self.said(reply).into_iter().flatten().filter_map(|part| match part {
            Part::Text { text, .. } => Some(text),
            _ => None,
        });
        Vec::from_iter(texts).join("\n")
    }

    /// The error in a body, which may have come under a status of success.
    pub fn failure(reply: &Value) -> Option<String> {
        let error = &reply["error"];
        let mut endings = items(&reply["choices"]).iter().map(|one| text(&one["finish_reason"]));
        match error {
            Value::String(message) => Some(message.clone()),
            Value::Object(_) => {
                Some(error["message"].as_str().map_or_else(|| error.to_string(), Into::into))
            }
            _ if reply["status"] == "failed"
                || endings.any(|why| matches!(why, "error" | "abort")) =>
            {
                Some("the reply ended in an error".into())
            }
            _ => None,
        }
    }

    pub fn tools(request: &Value) -> Vec<Tool<'_>> {
        fn read<'a>(tool: &'a Value, found: &mut Vec<Tool<'a>>) {
            // Chat Completions wraps each, and Responses may group them in a namespace.
            let own = [&tool["function"], &tool["custom"]].into_iter().find(|own| own.is_object());
            let own = own.unwrap_or(tool);
            let schema = own.get("input_schema").unwrap_or(&own["parameters"]);
            found.extend(own["name"].as_str().map(|name| Tool { name, schema }));
            items(&tool["tools"]).iter().for_each(|member| read(member, found));
        }
        let mut found = Vec::new();
        let all = [&request["tools"], &request["functions"]].into_iter().flat_map(items);
        all.for_each(|tool| read(tool, &mut found));
        found
    }

    /// A whole reply, as the event stream that would have given it.
    pub fn stream_of(self, reply: &Value) -> String {
        match self {
            Self::Chat => {
                let chunks = chat::chunks(reply).into_iter().map(|chunk| chunk.to_string());
                chunks.chain([chat::DONE.into()]).map(|data| format!("data: {data}\n\n")).collect()
            }
            Self::Responses => responses::events(reply).iter().map(events::named).collect(),
            Self::Messages => messages::events(reply).iter().map(events::named).collect(),
        }
    }
}

/// What a reply of any route says that it used.
pub fn tokens(reply: &Value) -> Option<Tokens> {
    let usage = &reply["usage"];
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let [input, output] = match usage.get("prompt_tokens") {
        Some(_) => ["prompt_tokens", "completion_tokens"],
        None => ["input_tokens", "output_tokens"],
    };
    let (given, output) = (usage[input].as_u64()?, count(&usage[output]));
    // Only Anthropic leaves the cached tokens out of the input.
    if reply["type"] == "message" {
        // It also counts apart what it took to compact the history.
        let compactions = iterations(reply).filter(|one| one["type"] == "compaction");
        let all = compactions.chain([usage]);
        let sum =
            |name: &str| all.clone().map(|one| count(&one[name])).fold(0, u64::saturating_add);
        let (cache_read, cache_write) =
            (sum("cache_read_input_tokens"), sum("cache_creation_input_tokens"));
        let input = sum(input).saturating_add(cache_read).saturating_add(cache_write);
        return Some(Tokens { input, cache_read, cache_write, output: sum("output_tokens") });
    }
    let details = &usage[format!("{input}_details")];
    let cached = ["cached_tokens", "cache_write_tokens"].map(|name| count(&details[name]));
    Some(Tokens { input: given, cache_read: cached[0], cache_write: cached[1], output })
}

/// Whether a further model, such as an advisor, worked on a reply. One count and one price then miss some.
pub fn had_other_model(reply: &Value) -> bool {
    iterations(reply)
        .any(|one| matches!(text(&one["type"]), "advisor_message" | "fallback_message"))
}

fn iterations(reply: &Value) -> std::slice::Iter<'_, Value> {
    items(&reply["usage"]["iterations"]).iter()
}
