use asof_trace::Tokens;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{Api, Part, Price, Stream, had_other_model, tokens};

const ARGUMENTS: [&str; 2] = [r#"{"order":1042}"#, r#"{"to":"zoë"}"#];

/// In each API: a thought, a sentence, two calls at once, and 100 tokens in, of which 60 were cached.
fn replies() -> [(Api, Value); 3] {
    let [first, second] = ARGUMENTS;
    let function = |id, name, arguments| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    let item = |id, name, arguments| json!({"type": "function_call", "id": "fc", "call_id": id, "name": name, "arguments": arguments});
    let block = |id, name, input: &str| json!({"type": "tool_use", "id": id, "name": name, "input": input.parse::<Value>().unwrap()});
    let chat = json!({"id": "r", "object": "chat.completion", "choices": [{"index": 0, "logprobs": null, "finish_reason": "tool_calls",
        "message": {"role": "assistant", "reasoning_content": "Hm.", "content": "On it.",
            "tool_calls": [function("a", "refund", first), function("b", "mail", second)]}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}}});
    let responses = json!({"id": "r", "status": "completed", "error": null, "output": [
        {"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "Hm."}], "encrypted_content": "x"},
        {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": "On it."}]},
        item("a", "refund", first), item("b", "mail", second)],
        "usage": {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 60}}});
    let messages = json!({"id": "r", "type": "message", "role": "assistant", "stop_reason": "tool_use", "content": [
        {"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": "On it."},
        block("a", "refund", first), block("b", "mail", second)],
        "usage": {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 7}});
    [(Api::Chat, chat), (Api::Responses, responses), (Api::Messages, messages)]
}

fn streamed(api: Api, events: &[Value]) -> (Value, bool) {
    let mut stream = Stream::new(api);
    events.iter().for_each(|event| stream.push(format!("data: {event}\n\n").as_bytes()));
    stream.finish().unwrap()
}

fn calls(api: Api, reply: &Value) -> Vec<String> {
    let calls = api.said(reply).unwrap().into_iter().filter_map(|part| match part {
        Part::Call(call) => Some(format!("{} {} {}", call.id, call.name, call.arguments)),
        _ => None,
    });
    calls.collect()
}

#[test]
fn the_same_reply_reads_alike_in_every_api() {
    for (api, reply) in replies() {
        assert_eq!(api.said(&reply).unwrap()[0], Part::Reasoning("Hm."), "{api:?}");
        assert_eq!(api.text(&reply), "On it.");
        assert_eq!(calls(api, &reply), [r#"a refund {"order":1042}"#, r#"b mail {"to":"zoë"}"#]);
        let used = tokens(&reply).unwrap();
        assert_eq!(used, Tokens { input: 100, cache_read: 60, cache_write: 0, output: 7 });
        let price = Price { input: 1e6, output: 1e7, cache_read: Some(1e5), cache_write: None };
        assert_eq!(price.of(used), 40.0 + 6.0 + 70.0);
        assert_eq!(Api::failure(&reply), None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(24), ..ProptestConfig::with_cases(60) })]

    #[test]
    fn a_stream_adds_up_to_its_reply_however_it_is_cut(size in 1..200_usize, ending in "\n|\r\n|\r") {
        for (api, reply) in replies() {
            let (text, mut stream) = (api.stream_of(&reply).replace('\n', &ending), Stream::new(api));
            text.as_bytes().chunks(size).for_each(|piece| stream.push(piece));
            prop_assert!(stream.has_ended());
            prop_assert_eq!(stream.finish(), Some((reply, true)));
        }
    }

    #[test]
    fn half_a_stream_is_never_whole(share in 0.0..0.5_f64) {
        for (api, reply) in replies() {
            let (text, mut stream) = (api.stream_of(&reply), Stream::new(api));
            stream.push(&text.as_bytes()[..(text.len() as f64 * share) as usize]);
            prop_assert!(!stream.has_ended());
            prop_assert!(stream.finish().is_none_or(|(_, is_whole)| !is_whole));
        }
    }
}

#[test]
fn interleaved_calls_of_a_chat_stream_are_joined_by_their_index() {
    let call = |index, id: Value, name: Value, arguments| {
        json!({"choices": [{"index": 0, "delta": {"role": "assistant",
            "tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}}]})
    };
    let events = [
        call(0, json!("a"), json!("add"), "{\"n\":1"),
        call(1, json!("b"), json!("add"), "{\"n\":"),
        call(0, json!("a"), json!("add"), "1"),
        call(1, Value::Null, Value::Null, "2}"),
        call(0, Value::Null, Value::Null, "}"),
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}),
    ];
    let (reply, is_whole) = streamed(Api::Chat, &events);
    assert_eq!(calls(Api::Chat, &reply), [r#"a add {"n":11}"#, r#"b add {"n":2}"#]);
    assert_eq!((is_whole, tokens(&reply)), (true, None));
}

#[test]
fn a_message_delta_replaces_only_the_counts_that_it_gives() {
    let usage = json!({"input_tokens": 9, "cache_creation_input_tokens": 3, "output_tokens": 1});
    let events = [
        json!({"type": "message_start", "message": {"type": "message", "content": [], "usage": usage}}),
        json!({"type": "ping"}),
        json!({"type": "message_delta", "delta": {}, "usage": {"input_tokens": null, "output_tokens": 5}}),
        json!({"type": "message_stop"}),
    ];
    let (reply, _) = streamed(Api::Messages, &events);
    assert_eq!(
        tokens(&reply),
        Some(Tokens { input: 12, cache_read: 0, cache_write: 3, output: 5 })
    );
}

#[test]
fn an_error_in_the_middle_of_a_stream_is_a_failure() {
    let failed = json!({"status": "failed", "output": [], "error": {"message": "Overloaded"}});
    for (api, event) in [
        (Api::Chat, json!({"error": {"message": "Overloaded"}})),
        (Api::Responses, json!({"type": "error", "code": "server_error", "message": "Overloaded"})),
        (Api::Responses, json!({"type": "response.failed", "response": failed})),
        (
            Api::Messages,
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ),
    ] {
        assert_eq!(
            Api::failure(&streamed(api, &[event]).0).as_deref(),
            Some("Overloaded"),
            "{api:?}"
        );
    }
}

#[test]
fn results_and_tools_are_found_in_every_form_of_request() {
    let schema = json!({"properties": {"order": {}}});
    let requests = [
        (
            "/chat/completions",
            json!({"tools": [{"type": "function", "function": {"name": "refund", "parameters": schema}}],
            "messages": [{"role": "tool", "tool_call_id": "a", "content": "done"}]}),
        ),
        (
            "/responses?x=1",
            json!({"previous_response_id": "r", "input": [{"type": "function_call_output", "call_id": "a", "output": "done"}],
            "tools": [{"type": "namespace", "tools": [{"type": "function", "name": "refund", "parameters": schema}]}]}),
        ),
        (
            "/v1/messages?beta=true",
            json!({"tools": [{"name": "refund", "input_schema": schema}], "messages": [{"role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "done"}]}]}]}),
        ),
    ];
    for (path, request) in requests {
        let parts = Api::of(path).unwrap().asked(&request).unwrap();
        let [Part::Result { id: "a", content, is_error: false }] = parts[..] else {
            panic!("{parts:?}")
        };
        assert_eq!(Part::result_text(content), "done");
        let tools = Api::tools(&request);
        assert_eq!((tools[0].name, tools[0].schema), ("refund", &schema));
    }
    assert_eq!(Api::of("/threads/t/messages").or(Api::of("/v1/messages/count_tokens")), None);
}

/// The events of the stream that a reply is replayed as.
fn replayed(api: Api, reply: &Value) -> Vec<Value> {
    let text = api.stream_of(reply);
    text.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect()
}

#[test]
fn a_block_that_closes_as_incomplete_is_no_call() {
    let start = |block| json!({"type": "content_block_start", "index": 0, "content_block": block});
    let cut = [
        json!({"type": "message_start", "message": {"model": "first", "content": [], "usage": {}}}),
        start(json!({"type": "tool_use", "id": "a", "name": "refund", "input": {}})),
        json!({"type": "content_block_delta", "index": 0, "delta": {"partial_json": "{\"or"}}),
        json!({"type": "content_block_stop", "index": 0, "incomplete": true}),
    ];
    let (reply, _) = streamed(Api::Messages, &cut);
    assert_eq!(calls(Api::Messages, &reply), [""; 0]);
    let left_out = json!({"type": "incomplete_tool_use", "name": "refund", "tool_use_id": "a", "partial_json": "{\"or"});
    assert_eq!(reply["incomplete_content"], json!([left_out]));
    let (again, _) = streamed(Api::Messages, &replayed(Api::Messages, &reply));
    assert_eq!(again["incomplete_content"], reply["incomplete_content"]);

    // Another model takes over, and its blocks go on from the same index.
    let fallback = [
        start(json!({"type": "fallback", "to": {"model": "second"}})),
        json!({"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "content_block_delta", "index": 1, "delta": {"text": "No."}}),
    ];
    let (reply, _) = streamed(Api::Messages, &[&cut[..], &fallback].concat());
    assert_eq!(Api::Messages.text(&reply), "No.");
    assert_eq!((&reply["model"], &reply["incomplete_content"]), (&json!("second"), &json!([])));
}

#[test]
fn a_compaction_is_counted_and_an_advisor_is_noticed() {
    let reply = |kind: &str| {
        let own = json!({"type": "message", "input_tokens": 10, "output_tokens": 1});
        let other = json!({"type": kind, "input_tokens": 200, "cache_read_input_tokens": 3000, "output_tokens": 20});
        json!({"type": "message", "usage": {"input_tokens": 10, "output_tokens": 1, "iterations": [other, own]}})
    };
    let counted = Tokens { input: 3210, cache_read: 3000, cache_write: 0, output: 21 };
    assert_eq!(tokens(&reply("compaction")), Some(counted));
    assert!(had_other_model(&reply("advisor_message")) && !had_other_model(&reply("compaction")));
}

#[test]
fn a_replayed_stream_has_what_clients_take_only_from_its_events() {
    let field = |api, reply: Value, kind: &str, pointer: &str| {
        let event = replayed(api, &reply).into_iter().find(|event| event["type"] == kind).unwrap();
        event.pointer(pointer).unwrap().clone()
    };
    let thought = json!({"output": [{"type": "reasoning", "content": [{"text": "Hm."}]}]});
    assert_eq!(field(Api::Responses, thought, "response.reasoning_text.delta", "/delta"), "Hm.");
    let cited =
        json!({"output": [{"type": "message", "content": [{"text": "So.", "annotations": [7]}]}]});
    let added = "response.output_text.annotation.added";
    assert_eq!(field(Api::Responses, cited, added, "/annotation"), 7);
    let refused = json!({"content": [], "stop_details": {"type": "refusal"}});
    assert_eq!(
        field(Api::Messages, refused, "message_delta", "/delta/stop_details/type"),
        "refusal"
    );
}
