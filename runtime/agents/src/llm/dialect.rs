//! What the loop needs of an API: a conversation, kept in that API's own form.

use asof_dialects::{Api, Part, ToolCall};
use asof_gateway::{Reply, ToolSpec};
use reqwest::RequestBuilder;
use serde_json::{Map, Value, json};

use super::{LlmOptions, error::ProviderError};

pub(super) const SUBMIT: &str = "submit_answer";

/// A conversation with a model, and the way one API writes its requests and responses. The
/// defaults are OpenAI's.
pub(super) trait Dialect {
    fn new(options: &LlmOptions, system: &str) -> Self;

    fn headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        key.into_iter().fold(request, RequestBuilder::bearer_auth)
    }

    fn request(&self, tools: &[ToolSpec], tool_choice: ToolChoice) -> Map<String, Value>;

    /// Stops sending an optional field that the server has rejected, and returns whether it did.
    /// Each field is dropped at most once, so retrying while this returns true terminates.
    fn drop_rejected_field(&mut self, _: &ProviderError) -> bool {
        false
    }

    /// Adds the model's response to the conversation. Returns `None`, and changes nothing, if the
    /// JSON is not a model's response.
    fn push_response(&mut self, response: &Value) -> Option<ModelTurn>;

    /// Adds the gateway's reply to one of the model's calls.
    fn push_tool_result(&mut self, call: &AskedCall, reply: &Reply);

    /// Adds text from the user's side.
    fn push_user(&mut self, text: &str);
}

/// Which tools the model may call in its next response.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ToolChoice {
    Any,
    /// The model must call `submit_answer`.
    SubmitForced,
    /// It is only asked to, since the server refuses to force a call.
    SubmitAsked,
}

/// One response of the model.
pub(super) struct ModelTurn {
    pub(super) calls: Vec<AskedCall>,
    pub(super) stop: StopReason,
}

/// Why the model stopped generating.
pub(super) enum StopReason {
    Complete,
    /// The output limit was reached after the last call, if any.
    CutOffInText,
    /// The output limit may have been reached within the last call.
    CutOffInCall,
    /// The server marked the response as invalid, so it is left out of the conversation.
    Discarded,
    /// The conversation cannot go on, and this turn's calls do not count.
    Final(&'static str),
}

/// A tool call as the model wrote it.
pub(super) struct AskedCall {
    pub(super) id: String,
    pub(super) tool: String,
    /// As the model wrote them.
    pub(super) arguments: String,
}

impl AskedCall {
    /// Makes the arguments invalid JSON, so that the gateway refuses the call. Some servers close
    /// the brackets of a truncated call or drop its arguments, and a partial write must not be
    /// executed.
    pub(super) fn mark_cut_off(&mut self) {
        self.arguments.push_str(" [cut off at the output limit]");
    }
}

pub(super) fn reply_text(reply: &Reply) -> String {
    match reply {
        Ok(reply) => reply.to_string(),
        Err(refusal) => refusal.body().to_string(),
    }
}

impl From<&ToolCall<'_>> for AskedCall {
    /// A call with no name still has to reach the gateway, to be traced and refused.
    fn from(ToolCall { id, name, arguments }: &ToolCall<'_>) -> Self {
        let tool = if matches!(*name, "" | "." | "..") { "unnamed" } else { name };
        Self { id: (*id).into(), tool: tool.into(), arguments: arguments.to_string() }
    }
}

/// The calls in a response, in order.
pub(super) fn calls_in(api: Api, response: &Value) -> Option<Vec<AskedCall>> {
    let parts = api.said(response)?;
    Some(
        parts
            .iter()
            .filter_map(|part| if let Part::Call(call) = part { Some(call.into()) } else { None })
            .collect(),
    )
}

/// llama.cpp and vLLM parse the arguments of past calls, and one that is not an object would make
/// them refuse every later request.
pub(super) fn replayable(arguments: &str) -> String {
    match asof_data::json::parse::<Map<String, Value>>(arguments) {
        Ok(_) => arguments.into(),
        Err(_) if arguments.trim().is_empty() => "{}".into(),
        Err(_) => json!({"malformed_arguments": arguments}).to_string(),
    }
}
