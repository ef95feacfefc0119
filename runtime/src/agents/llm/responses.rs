//! OpenAI's Responses API, with the whole conversation in each request and nothing stored there.

use asof_gateway::{Reply, ToolSpec};
use reqwest::RequestBuilder;
use serde_json::{Map, Value, json};

use super::{
    Options,
    dialect::{Call, Dialect, SUBMIT, Step, Stop, Turn, replayable, text_of, tool_named},
    openai::OpenAi,
    rejection::Rejection,
    tokens::Tokens,
};

pub(super) struct Responses {
    options: Options,
    tools: Vec<ToolSpec>,
    input: Vec<Value>,
    can_force: bool,
}

impl Dialect for Responses {
    const KEY_VARIABLE: &str = OpenAi::KEY_VARIABLE;
    const URL_VARIABLE: &str = OpenAi::URL_VARIABLE;
    const DEFAULT_URL: &str = OpenAi::DEFAULT_URL;

    fn new(options: &Options, system: &str, tools: &[ToolSpec]) -> Self {
        let input = vec![json!({"role": "system", "content": system})];
        Self { options: options.clone(), tools: tools.to_vec(), input, can_force: true }
    }

    fn path(base: &str) -> String {
        format!("{}/responses", if base.is_empty() { "/v1" } else { base })
    }

    fn headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        key.into_iter().fold(request, RequestBuilder::bearer_auth)
    }

    fn request(&self, step: Step) -> Map<String, Value> {
        let offered = self.tools.iter().filter(|tool| step == Step::Free || tool.name == SUBMIT);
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
        if step == Step::Last && self.can_force {
            request.insert("tool_choice".into(), "required".into());
        }
        self.options.complete(&mut request);
        request
    }

    fn give_way(&mut self, rejection: &Rejection, step: Step) -> bool {
        step == Step::Last && rejection.is_of_forcing() && std::mem::take(&mut self.can_force)
    }

    fn hear(&mut self, response: &Value) -> Option<Turn> {
        let mut items = response["output"].as_array()?.clone();
        let reason = response["incomplete_details"]["reason"].as_str();
        let stop = match (response["status"].as_str()?, reason) {
            ("completed", _) => Stop::Complete,
            ("incomplete", Some("content_filter")) => {
                Stop::Final("the provider's filter stopped the model")
            }
            ("incomplete", _) if items.last().is_some_and(is_call) => Stop::InCall,
            ("incomplete", _) => Stop::InText,
            _ => return None,
        };
        // Reasoning is taken back only together with the item that it led to.
        while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
        let mut calls = Vec::new();
        for item in items.iter_mut().filter(|item| is_call(item)) {
            let (id, tool) = (item["call_id"].as_str()?.to_owned(), tool_named(&item["name"]));
            let arguments = item["arguments"].as_str().unwrap_or_default().to_owned();
            item["arguments"] = replayable(&arguments).into();
            calls.push(Call { id, tool, arguments });
        }
        self.input.extend(items);
        let tokens = Tokens::of_openai(&response["usage"], "input_tokens", "output_tokens");
        Some(Turn { calls, stop, tokens })
    }

    fn reply(&mut self, call: &Call, reply: &Reply) {
        let output = text_of(reply);
        self.input
            .push(json!({"type": "function_call_output", "call_id": call.id, "output": output}));
    }

    fn say(&mut self, text: &str) {
        self.input.push(json!({"role": "user", "content": text}));
    }
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}
