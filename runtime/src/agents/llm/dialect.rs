//! What the loop needs of an API: a conversation, kept in that API's own form.

use asof_gateway::{Reply, ToolSpec};
use reqwest::RequestBuilder;
use serde_json::{Map, Value, json};

use super::{Options, rejection::Rejection, tokens::Tokens};

pub(super) const SUBMIT: &str = "submit_answer";

pub(super) trait Dialect {
    const KEY_VARIABLE: &str;
    const URL_VARIABLE: &str;
    const DEFAULT_URL: &str;

    fn new(options: &Options, system: &str, tools: &[ToolSpec]) -> Self;

    /// The path of the route, given the base URL's, which has no closing slash.
    fn path(base: &str) -> String;

    fn headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder;

    fn request(&self, step: Step) -> Map<String, Value>;

    /// Stops sending a field that the server has refused, if the loop can do without. Each field
    /// gives way once, so asking again while this returns true comes to an end.
    fn give_way(&mut self, rejection: &Rejection, step: Step) -> bool;

    /// Adds the model's turn to the conversation; `None`, and no change, if this is not one.
    fn hear(&mut self, response: &Value) -> Option<Turn>;

    fn reply(&mut self, call: &Call, reply: &Reply);

    fn say(&mut self, text: &str);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Free,
    /// The model must answer.
    Last,
}

pub(super) struct Turn {
    pub(super) calls: Vec<Call>,
    pub(super) stop: Stop,
    pub(super) tokens: Option<Tokens>,
}

pub(super) enum Stop {
    Complete,
    /// The output limit was reached after the last call, if any.
    InText,
    /// The output limit may have been reached within the last call.
    InCall,
    /// The server disowns the turn, so the conversation goes on without it.
    Void,
    /// The conversation cannot go on, and this turn's calls do not count.
    Final(&'static str),
}

pub(super) struct Call {
    pub(super) id: String,
    pub(super) tool: String,
    /// As the model wrote them.
    pub(super) arguments: String,
}

impl Call {
    /// Servers close the brackets of a call that was cut off, or drop its arguments. Half a write
    /// must not pass for a whole one, so the text is made what it is: not JSON.
    pub(super) fn mark_cut_off(&mut self) {
        self.arguments.push_str(" [cut off at the output limit]");
    }
}

pub(super) fn text_of(reply: &Reply) -> String {
    match reply {
        Ok(reply) => reply.to_string(),
        Err(refusal) => refusal.body().to_string(),
    }
}

/// A call with no name still has to reach the gateway, to be traced and refused.
pub(super) fn tool_named(name: &Value) -> String {
    name.as_str().filter(|name| !matches!(*name, "" | "." | "..")).unwrap_or("unnamed").to_owned()
}

/// llama.cpp and vLLM parse the arguments of past calls, and one that is not an object would make
/// them refuse every later request.
pub(super) fn replayable(arguments: &str) -> String {
    match serde_json::from_str::<Map<String, Value>>(arguments) {
        Ok(_) => arguments.into(),
        Err(_) if arguments.trim().is_empty() => "{}".into(),
        Err(_) => json!({"malformed_arguments": arguments}).to_string(),
    }
}
