//! Chat Completions, as OpenAI and the servers that imitate it speak it.

use asof_dialects::Api;
use asof_gateway::{Reply, ToolSpec};
use serde_json::{Map, Value, json};

use super::{
    LlmOptions,
    dialect::{
        AskedCall, Dialect, ModelTurn, SUBMIT, StopReason, ToolChoice, calls_in, replayable,
        reply_text,
    },
    error::ProviderError,
};

/// A conversation in the Chat Completions format.
pub(super) struct OpenAi {
    options: LlmOptions,
    messages: Vec<Value>,
    limit_name: &'static str,
    /// The output limit's other field name, to try if the first is rejected. Servers refuse both at
    /// once.
    fallback_limit_name: Option<&'static str>,
}

impl Dialect for OpenAi {
    fn new(options: &LlmOptions, system: &str) -> Self {
        let (limit_name, fallback) = match options.max_completion_tokens {
            Some(_) => ("max_completion_tokens", "max_tokens"),
            None => ("max_tokens", "max_completion_tokens"),
        };
        Self {
            options: options.clone(),
            messages: vec![json!({"role": "system", "content": system})],
            limit_name,
            fallback_limit_name: options.output_limit().and(Some(fallback)),
        }
    }

    fn request(&self, tools: &[ToolSpec], tool_choice: ToolChoice) -> Map<String, Value> {
        // llama.cpp ignores a `tool_choice` that names a function, and others any at all. Offering
        // one tool and requiring a call says the same to more servers.
        let offered =
            tools.iter().filter(|tool| tool_choice == ToolChoice::Any || tool.name == SUBMIT);
        let mut request = Map::new();
        request.insert("messages".into(), self.messages.clone().into());
        request.insert("tools".into(), offered.map(ToolSpec::for_openai).collect());
        request.insert(self.limit_name.into(), self.options.output_limit().into());
        if tool_choice == ToolChoice::SubmitForced {
            request.insert("tool_choice".into(), "required".into());
        }
        self.options.add_common_fields(&mut request);
        request
    }

    fn drop_rejected_field(&mut self, error: &ProviderError) -> bool {
        let fallback = self.fallback_limit_name.take_if(|_| error.rejects_field(self.limit_name));
        self.limit_name = fallback.unwrap_or(self.limit_name);
        fallback.is_some()
    }

    fn push_response(&mut self, response: &Value) -> Option<ModelTurn> {
        let choice = &response["choices"][0];
        let mut message = choice["message"].as_object()?.clone();
        let stop = match choice["finish_reason"].as_str() {
            Some("error" | "abort") => return None,
            Some("length") => StopReason::CutOffInCall,
            Some("content_filter") => StopReason::Final("the provider's filter stopped the model"),
            _ => StopReason::Complete,
        };
        let written = message.get("tool_calls").and_then(Value::as_array).into_iter().flatten();
        let read = calls_in(Api::Chat, response)?.into_iter().zip(written).enumerate();
        let (calls, kept): (Vec<_>, Vec<_>) = read
            .map(|(place, (call, written))| {
                kept_call(call, written, format!("call_{}_{place}", self.messages.len()))
            })
            .unzip();
        message.insert("tool_calls".into(), kept.into());

        // Servers use their own names for reasoning fields and want them back, so keep every other
        // field.
        let is_empty =
            |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
        message.retain(|name, value| name != "annotations" && !is_empty(value));
        message.insert("role".into(), "assistant".into());
        message.entry("content").or_insert(if calls.is_empty() { "".into() } else { Value::Null });
        self.messages.push(message.into());
        Some(ModelTurn { calls, stop })
    }

    fn push_tool_result(&mut self, call: &AskedCall, reply: &Reply) {
        let content = reply_text(reply);
        self.messages.push(json!({"role": "tool", "tool_call_id": call.id, "content": content}));
    }

    fn push_user(&mut self, text: &str) {
        // Many chat templates refuse two user messages in a row.
        let last = self.messages.last_mut().filter(|last| last["role"] == "user");
        match last.and_then(|last| last.get_mut("content")) {
            Some(Value::String(said)) => said.extend(["\n\n", text]),
            _ => self.messages.push(json!({"role": "user", "content": text})),
        }
    }
}

/// Returns the call to send to the gateway, and its JSON to keep in the conversation.
fn kept_call(call: AskedCall, written: &Value, fallback_id: String) -> (AskedCall, Value) {
    let AskedCall { id, tool, arguments } = call;
    let (id, replayed) = (if id.is_empty() { fallback_id } else { id }, replayable(&arguments));
    let mut kept = written.as_object().cloned().unwrap_or_default();
    kept.retain(|name, value| name != "index" && !value.is_null());
    kept.insert("id".into(), id.as_str().into());
    kept.insert("type".into(), "function".into());
    kept.insert("function".into(), json!({"name": tool, "arguments": replayed}));
    (AskedCall { id, tool, arguments }, kept.into())
}
