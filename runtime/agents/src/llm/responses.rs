//! OpenAI's Responses API, with the whole conversation in each request and nothing stored there.

use asof_dialects::Api;
use asof_gateway::{Reply, ToolSpec};
use serde_json::{Map, Value, json};

use super::{
    LlmOptions,
    dialect::{
        AskedCall, Dialect, ModelTurn, SUBMIT, StopReason, ToolChoice, calls_in, replayable,
        reply_text,
    },
};

/// A conversation in the Responses format.
pub(super) struct Responses {
    options: LlmOptions,
    input: Vec<Value>,
}

impl Dialect for Responses {
    fn new(options: &LlmOptions, system: &str) -> Self {
        let input = vec![json!({"role": "system", "content": system})];
        Self { options: options.clone(), input }
    }

    fn request(&self, tools: &[ToolSpec], tool_choice: ToolChoice) -> Map<String, Value> {
        let offered =
            tools.iter().filter(|tool| tool_choice == ToolChoice::Any || tool.name == SUBMIT);
        // A strict tool has no optional argument.
        let tool = |ToolSpec { name, description, input_schema, .. }: &ToolSpec| {
            json!({"type": "function", "name": name, "description": description,
                   "parameters": input_schema, "strict": false})
        };
        let mut request = Map::new();
        request.insert("input".into(), self.input.clone().into());
        request.insert("tools".into(), offered.map(tool).collect());
        request.insert("max_output_tokens".into(), self.options.output_limit().into());
        request.insert("store".into(), false.into());
        if tool_choice == ToolChoice::SubmitForced {
            request.insert("tool_choice".into(), "required".into());
        }
        self.options.add_common_fields(&mut request);
        request
    }

    fn push_response(&mut self, response: &Value) -> Option<ModelTurn> {
        let mut items = response["output"].as_array()?.clone();
        let reason = response["incomplete_details"]["reason"].as_str();
        let stop = match (response["status"].as_str()?, reason) {
            ("completed", _) => StopReason::Complete,
            ("incomplete", Some("content_filter")) => {
                StopReason::Final("the provider's filter stopped the model")
            }
            ("incomplete", _) if items.last().is_some_and(is_call) => StopReason::CutOffInCall,
            ("incomplete", _) => StopReason::CutOffInText,
            _ => return None,
        };
        // The API accepts a reasoning item in a request only together with the item that followed
        // it.
        while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
        let calls = calls_in(Api::Responses, response)
            .filter(|all| all.iter().all(|call| !call.id.is_empty()))?;
        for (item, call) in items.iter_mut().filter(|item| is_call(item)).zip(&calls) {
            item["arguments"] = replayable(&call.arguments).into();
        }
        self.input.extend(items);
        Some(ModelTurn { calls, stop })
    }

    fn push_tool_result(&mut self, call: &AskedCall, reply: &Reply) {
        let output = reply_text(reply);
        self.input
            .push(json!({"type": "function_call_output", "call_id": call.id, "output": output}));
    }

    fn push_user(&mut self, text: &str) {
        self.input.push(json!({"role": "user", "content": text}));
    }
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}
