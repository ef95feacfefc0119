//! OpenAI's Responses API.

use asof_tests::{Value, json};

use super::{
    ANSWER, FETCH, KEY, Trial,
    mock::{Api, Move, Request, Verdict, Written, demand, list, only, tool_name},
    solves, then_solves,
};

pub(super) fn check(request: &Request) -> Verdict {
    let body = &request.body;
    demand(request.line == "POST /v1/responses HTTP/1.1", &request.line)?;
    demand(request.header("authorization") == Some(&format!("Bearer {KEY}")), "the key")?;
    only(body, &["model", "input", "tools", "tool_choice", "max_output_tokens", "store"])?;
    demand(body["store"] == false, "the world's records would be kept")?;
    for tool in list(&body["tools"], "tools")? {
        only(tool, &["type", "name", "description", "parameters", "strict"])?;
        demand(tool["type"] == "function" && tool["strict"] == false, "a tool's form")?;
        tool_name(&tool["name"])?;
    }
    let (mut unanswered, mut previous) = (Vec::new(), "");
    for item in list(&body["input"], "input")? {
        let kind = item["type"].as_str().unwrap_or("ours");
        match kind {
            "reasoning" => demand(item["encrypted_content"] == "sealed", "reasoning was changed")?,
            "function_call" | "message" => {
                demand(matches!(previous, "reasoning" | "function_call"), "reasoning is missing")?;
                unanswered.extend(item.get("call_id"));
            }
            "function_call_output" => {
                demand(item["output"].is_string(), "an output must be text")?;
                demand(item["call_id"] == *unanswered.remove(0), "replies out of order")?;
            }
            _ => demand(previous != "reasoning", "reasoning without its following item")?,
        }
        previous = kind;
    }
    demand(unanswered.is_empty(), "a call has no output")
}

pub(super) fn response(turn: usize, text: &str, calls: &[Written], cut_off: bool) -> Value {
    let reasoning = json!({"type": "reasoning", "id": format!("rs_{turn}"), "summary": [], "encrypted_content": "sealed"});
    let said = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
    let call = |(index, (name, arguments)): (usize, &Written)| json!({"type": "function_call", "call_id": format!("call_{turn}_{index}"), "name": name, "arguments": arguments});
    let output = [reasoning].into_iter().chain((!text.is_empty()).then_some(said));
    json!({
        "status": if cut_off { "incomplete" } else { "completed" },
        "incomplete_details": cut_off.then(|| json!({"reason": "max_output_tokens"})),
        "error": null,
        "output": output.chain(calls.iter().enumerate().map(call)).collect::<Value>(),
        "usage": {"input_tokens": 1000, "output_tokens": 50, "input_tokens_details": {"cached_tokens": 600}},
    })
}

#[test]
fn calls_are_carried_out_in_order_and_a_broken_one_is_refused() {
    let script = vec![
        Move::Says("Hm."),
        Move::CutOff(Vec::new()),
        Move::Calls(vec![("fetch_artifact", "{"), FETCH]),
        Move::CutOff(vec![ANSWER]),
        Move::Calls(vec![ANSWER]),
    ];
    let ended = Trial::new(Api::Responses, script).flags(&["--max-tokens", "99"]).ends("pass");
    let refused = ["fetch_artifact: invalid_arguments", "submit_answer: invalid_arguments"];
    assert_eq!(ended.steps(), [refused[0], "fetch_artifact", refused[1], "submit_answer"]);
    assert_eq!(ended.mock.requests()[0].body["max_output_tokens"], 99);
    let usage = &ended.result["usage"];
    assert_eq!([&usage["input_tokens"], &usage["output_tokens"]], [5000, 250]);
    ended.never_shows(KEY);
}

#[test]
fn the_last_step_forces_the_answer() {
    let ended = Trial::new(Api::Responses, solves()).flags(&["--max-steps", "2"]).ends("pass");
    let last = &ended.mock.requests()[1].body;
    assert_eq!([&last["tool_choice"], &last["tools"][0]["name"]], ["required", "submit_answer"]);
}

#[test]
fn a_response_that_failed_is_asked_for_again() {
    let failed = json!({"status": "failed", "output": [], "error": {"code": "server_error"}});
    let script = then_solves([Move::raw(200, failed).briefly()]);
    Trial::new(Api::Responses, script).ends("pass").logged("trying again");
}

#[test]
fn a_model_that_needs_this_api_is_pointed_to_it() {
    let refusal = Move::error(400, "Function tools are not supported here. Use /v1/responses.");
    Trial::new(Api::OpenAi, vec![refusal]).ends("error").logged("--provider openai-responses");
}
