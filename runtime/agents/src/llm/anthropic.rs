//! Anthropic's Messages API.

use asof_dialects::Api;
use asof_gateway::{Reply, ToolSpec};
use reqwest::RequestBuilder;
use serde_json::{Map, Value, json};

use super::{
    LlmOptions,
    dialect::{
        AskedCall, Dialect, ModelTurn, SUBMIT, StopReason, ToolChoice, calls_in, reply_text,
    },
    error::ProviderError,
};

const VERSION: &str = "2026-10-21";
/// The last version that takes these fields.
const SAMPLING_VERSION: &str = "2023-06-01";
const SAMPLING: [&str; 3] = ["temperature", "top_p", "top_k"];
/// The API demands a limit. Thinking counts against it.
const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 8192;

/// A conversation in the Messages format.
pub(super) struct Anthropic {
    /// The fields that every request repeats.
    fixed: Map<String, Value>,
    messages: Vec<Value>,
}

impl Dialect for Anthropic {
    fn new(options: &LlmOptions, system: &str) -> Self {
        let mut fixed = Map::new();
        fixed.insert("system".into(), system.into());
        fixed.insert(
            "max_tokens".into(),
            options.output_limit().unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS).into(),
        );
        // Each request repeats the one before, which this API caches only when asked.
        fixed.insert("cache_control".into(), json!({"type": "ephemeral"}));
        options.add_common_fields(&mut fixed);
        Self { fixed, messages: Vec::new() }
    }

    fn headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        let samples = SAMPLING.iter().any(|name| self.fixed.contains_key(*name));
        let request =
            request.header("anthropic-version", if samples { SAMPLING_VERSION } else { VERSION });
        key.into_iter().fold(request, |request, key| request.header("x-api-key", key))
    }

    fn request(&self, tools: &[ToolSpec], tool_choice: ToolChoice) -> Map<String, Value> {
        let mut request = self.fixed.clone();
        request.insert("tools".into(), tools.iter().map(ToolSpec::for_anthropic).collect());
        request.insert("messages".into(), self.messages.clone().into());
        if tool_choice == ToolChoice::SubmitForced {
            request.insert("tool_choice".into(), json!({"type": "tool", "name": SUBMIT}));
        }
        request
    }

    fn drop_rejected_field(&mut self, error: &ProviderError) -> bool {
        error.rejects_field("cache_control") && self.fixed.remove("cache_control").is_some()
    }

    fn push_response(&mut self, response: &Value) -> Option<ModelTurn> {
        // Thinking blocks are signed, so they are sent back unchanged. The API may return blank
        // text blocks, but refuses them in a request.
        let mut blocks = response["content"].as_array()?.clone();
        blocks.retain(|block| !block["text"].as_str().is_some_and(|text| text.trim().is_empty()));
        let is_call = |block: &&Value| block["type"] == "tool_use";
        let calls = calls_in(Api::Messages, response)
            .filter(|all| all.iter().all(|call| !call.id.is_empty()))?;
        let stop = match response["stop_reason"].as_str() {
            Some("max_tokens") if blocks.last().as_ref().is_some_and(is_call) => {
                StopReason::CutOffInCall
            }
            Some("max_tokens") => StopReason::CutOffInText,
            Some("refusal") => StopReason::Final("the model declined the task"),
            Some("model_context_window_exceeded") => {
                StopReason::Final("the model's context window is full")
            }
            Some("schema_enforcement_failed") => {
                blocks.clear();
                StopReason::Discarded
            }
            _ => StopReason::Complete,
        };
        // The API refuses a turn that is empty, or that ends in mid-thought.
        let is_thought = |block: &mut Value| {
            matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking"))
        };
        while blocks.pop_if(is_thought).is_some() {}
        if !blocks.is_empty() {
            self.messages.push(json!({"role": "assistant", "content": blocks}));
        }
        Some(ModelTurn { calls, stop })
    }

    fn push_tool_result(&mut self, call: &AskedCall, reply: &Reply) {
        self.push_user_block(json!({
            "type": "tool_result",
            "tool_use_id": call.id,
            "content": reply_text(reply),
            "is_error": reply.is_err(),
        }));
    }

    fn push_user(&mut self, text: &str) {
        self.push_user_block(json!({"type": "text", "text": text}));
    }
}

impl Anthropic {
    /// The results of one turn's calls must share one message, ahead of any text.
    fn push_user_block(&mut self, block: Value) {
        let last = self.messages.last_mut().filter(|last| last["role"] == "user");
        match last.and_then(|last| last.get_mut("content")) {
            Some(Value::Array(blocks)) => blocks.push(block),
            _ => self.messages.push(json!({"role": "user", "content": [block]})),
        }
    }
}
