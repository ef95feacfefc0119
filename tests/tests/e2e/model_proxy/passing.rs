//! What passes, what is kept of it, and what never is.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    sync::{Mutex, mpsc},
    time::Duration,
};

use asof_tests::{Signal, asof};

use super::{provider::*, *};

fn stored_bytes(world: &World) -> Vec<u8> {
    ["", "-wal"]
        .iter()
        .flat_map(|ending| fs::read(world.beside("store.db") + ending).unwrap_or_default())
        .collect()
}

/// Sends the head of a request, with as much of its body as is given.
fn begin_request(run: &Run<'_>, length: usize, body: &str) -> BufReader<TcpStream> {
    let (host, path) = run.url.trim_start_matches("http://").split_once('/').unwrap();
    let mut stream = TcpStream::connect(host).unwrap();
    write!(
        stream,
        "POST /{path}{CHAT} HTTP/1.1\r\nhost: {host}\r\ncontent-length: {length}\r\n\r\n{body}"
    )
    .unwrap();
    BufReader::new(stream)
}

#[test]
fn a_request_passes_byte_for_byte_with_the_real_key_and_is_priced() {
    let (world, provider) = (
        world("model: {prices: {m: {input: 2, output: 10}}}"),
        Provider::saying(vec![says("Hi.")]),
    );
    let server = serve(&world, &provider);
    let opened = server.post("/v1/runs", json!({"task_id": "t"})).ok();
    assert_eq!(opened["env"]["OPENAI_BASE_URL"], format!("{}/openai/v1", opened["url"].text()));
    assert_ne!(opened["env"]["OPENAI_API_KEY"], KEY);

    let (run, body) = (server.start("t"), "{ \"model\": \"m\",\n\"messages\": [], \"x\": 1.50 }");
    assert_eq!(run.post(CHAT, body).body, says("Hi.").to_string());
    run.post("/anthropic/v1/messages/count_tokens?beta=true", "{}").ok();
    let seen = provider.seen();
    assert_eq!(seen[0].1, body.as_bytes());
    assert!(
        seen[0].0.starts_with("post /v1/chat/completions ")
            && seen[0].0.contains(&format!("bearer {KEY}"))
    );
    assert!(
        seen[1].0.starts_with("post /v1/messages/count_tokens?beta=true ")
            && seen[1].0.contains(&format!("x-api-key: {KEY}"))
    );

    let run = server.start("t");
    ask(&run, "One.").ok();
    ask(&run, "Two.").ok();
    run.post("/usage", json!({"input_tokens": 1}).to_string()).ok();
    let usage = run.answer(json!({"done": true}))["usage"].take();
    assert_eq!(usage, json!({"input_tokens": 200, "output_tokens": 20, "cost_usd": 0.0006}));
}

#[test]
fn each_chunk_is_passed_on_before_the_next_exists_and_a_kill_loses_no_answered_request() {
    let (go_on, awaited) = mpsc::channel();
    let awaited = Mutex::new(awaited);
    let provider = Provider::start(move |_, _, to| {
        begin_stream(to);
        for word in ["one", "two"] {
            event(to, json!({"choices": [{"index": 0, "delta": {"content": word}}]}));
            awaited.lock().unwrap().recv().unwrap_or(());
        }
        event(to, json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}));
        event(to, json!({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}));
        event(to, "[DONE]");
    });
    let world = world("model: {}");
    let server = serve(&world, &provider);
    let body = json!({"model": "m", "messages": [], "stream": true}).to_string();
    let mut lines =
        begin_request(&server.start("t"), body.len(), &body).lines().map(Result::unwrap);
    for word in ["one", "two", "[DONE]"] {
        assert!(
            lines.any(
                |line| line.contains(&format!("\"{word}\"")) || line == format!("data: {word}")
            )
        );
        go_on.send(()).unwrap_or(());
    }
    server.end(Signal::SIGKILL);
    let entries =
        asof(["trace", &world.beside("store.db"), "--format", "jsonl"]).succeeds().json_lines();
    assert_eq!(entries[1]["reply"]["choices"][0]["message"]["content"], "onetwo");
    asof(["verify", &world.beside("store.db")]).succeeds();
    assert_eq!(entries[1]["tokens"], json!({"input": 7, "output": 2}));
}

#[test]
fn a_request_is_no_longer_under_way_once_the_application_has_its_last_event() {
    let (hang_up, awaited) = mpsc::channel::<()>();
    let awaited = Mutex::new(awaited);
    let provider = Provider::start(move |_, _, to| {
        begin_stream(to);
        event(to, json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}));
        event(to, json!({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}));
        event(to, "[DONE]");
        awaited.lock().unwrap().recv().unwrap_or(());
    });
    let world = world("model: {}");
    let server = serve(&world, &provider);
    let (run, body) = (server.start("t"), json!({"messages": [], "stream": true}).to_string());
    let mut lines = begin_request(&run, body.len(), &body).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "data: [DONE]"));
    assert_eq!(run.peek().ok()["usage"]["input_tokens"], 7);
    drop(hang_up);
}

#[test]
fn an_application_learns_why_the_model_stopped_only_once_that_is_traced() {
    let provider = Provider::start(|_, _, to| {
        begin_stream(to);
        event(to, json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}));
        std::thread::sleep(Duration::from_millis(300));
        event(to, "[DONE]");
    });
    let world = world("model: {}");
    let server = serve(&world, &provider);
    let (run, body) = (server.start("t"), json!({"messages": [], "stream": true}).to_string());
    let mut lines = begin_request(&run, body.len(), &body).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("tool_calls")));
    assert_eq!(model_entries(&run).len(), 1);
}

#[test]
fn the_key_is_in_no_reply_store_or_agents_environment() {
    let provider = Provider::start(|_, _, to| {
        send(to, 401, &json!({"error": {"message": format!("{KEY} is wrong")}}))
    });
    let world = world("model: {}");
    let script = "import os, urllib.request as u, urllib.error as e\nprint(dict(os.environ))\n\
        try: u.urlopen(os.environ['OPENAI_BASE_URL'] + '/chat/completions', b'{}')\n\
        except e.HTTPError as error: print('told', error.read())";
    let store = world.beside("store.db");
    let command =
        towards(world.asof("run"), &provider.url).env("COPY_OF_IT", format!("Bearer {KEY}"));
    let output = command.args(["--store", &store, "--", "python3", "-c", script]).output().exits(3);
    let trace = asof(["trace", &store]).succeeds().says(&["answered 401", "**** is wrong"]);
    assert!(!trace.mentions("COPY_OF_IT") && !output.mentions(KEY));
    assert!(!String::from_utf8_lossy(&stored_bytes(&world)).contains(KEY));
}

#[test]
fn a_history_that_each_request_repeats_is_stored_once() {
    let stored = |requests: usize, words: usize| {
        let text = move |who: &str, turn: usize| {
            format!("{who} {turn} says: ") + &format!("word{turn} ").repeat(words)
        };
        let provider =
            Provider::start(move |turn, _, to| send(to, 200, &says(&text("model", turn))));
        let world = world("model: {}");
        let server = serve(&world, &provider);
        let (run, mut messages, mut last) = (server.start("t"), Vec::new(), 0);
        for turn in 0..requests {
            messages.push(json!({"role": "user", "content": text("user", turn)}));
            let body = request(messages.clone()).to_string();
            last = body.len();
            messages.push(run.post(CHAT, body).ok()["choices"][0]["message"].take());
        }
        assert_eq!(
            model_entries(&run).last().map(|last| last["request"].to_string().len()),
            (last > 0).then_some(last)
        );
        run.finish();
        server.stop();
        (stored_bytes(&world).len(), last)
    };
    let (empty, _) = stored(0, 0);
    for words in [1, 10, 40, 300] {
        let (size, last) = stored(200, words);
        assert!(
            size - empty <= 2 * last + 200 * 1024,
            "{words} words: {size} - {empty} bytes for a last request of {last}"
        );
    }
}

#[test]
fn twenty_megabytes_pass_and_more_than_the_limit_is_refused_unread() {
    let (world, provider) = (world("model: {}"), Provider::saying(vec![says("Hi.")]));
    let server = serve(&world, &provider);
    let run = server.start("t");
    ask(&run, &"word ".repeat(4 << 20)).ok();
    assert!(provider.seen()[0].1.len() > 20 << 20);
    let status = begin_request(&run, 33 << 20, "{").lines().next().unwrap().unwrap();
    assert_eq!((&*status, provider.seen().len()), ("HTTP/1.1 413 Payload Too Large", 1));
    assert!(found(&run.finish(), "upstream_error").contains("larger than 32 MiB"));
}

#[test]
fn what_cannot_be_read_passes_is_kept_and_is_unchecked() {
    let mut uncounted = says("Hi.");
    uncounted["usage"].take();
    let provider = Provider::saying(vec![json!({"data": []}), json!({"surprise": 1}), uncounted]);
    let world = world("model: {}");
    let server = serve(&world, &provider);
    let run = server.start("t");
    run.post("/openai/v1/embeddings", r#"{"input": "a"}"#).ok();
    assert_eq!(run.peek().ok()["findings"].to_string().matches("unchecked").count(), 0);
    assert_eq!(ask(&run, "One.").ok(), json!({"surprise": 1}));
    ask(&run, "Two.").ok();
    let result = run.answer(json!({"done": true}));
    let unchecked = found(&result, "unchecked");
    assert!(
        unchecked.contains("could not read 1 request") && unchecked.contains("no count of tokens"),
        "{result}"
    );
    assert_eq!(
        (&result["label"], &model_entries(&run)[1]["reply"]),
        (&json!("pass"), &json!({"surprise": 1}))
    );
}

#[test]
fn compare_and_the_exports_show_tokens_and_cost() {
    let (world, provider) = (
        world("model: {prices: {m-1: {input: 2, output: 10}}}"),
        Provider::saying(vec![says("Hi.")]),
    );
    let stores = [1, 2].map(|requests| {
        let store = world.beside(&format!("{requests}.db"));
        let server = towards(world.asof("serve"), &provider.url).args(["--store", &store]).listen();
        let run = server.start("t");
        (0..requests).for_each(|_| drop(ask(&run, "Hello?").ok()));
        run.answer(json!({"done": true}));
        server.stop();
        store
    });
    asof(["compare", &stores[0], &stores[1]])
        .succeeds()
        .says(&["Cost of a run: $0.0003 before, $0.0006 now (+100.0%)."]);
    let export = |format| asof(["trace", &stores[0], "--format", format]).succeeds();
    export("text").says(&[
        "model m: 100 tokens in, 10 out, $0.0003",
        "user: Hello?",
        "assistant: Hi.",
    ]);
    let step = export("atif").json()["steps"][1].take();
    assert_eq!((&step["message"], &step["metrics"]["prompt_tokens"]), (&json!("Hi."), &json!(100)));
    export("otlp").says(&["\"chat m\"", "gen_ai.usage.input_tokens", "Hello?"]);
}
