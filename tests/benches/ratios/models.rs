//! asof against the LiteLLM proxy, which stores nothing, in front of the same fake model on loopback; and
//! how long asof holds a chunk of a stream.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use asof_tests::{Command, Expect, Value, World, eventually, json, python_with};

use crate::{
    comparison::Comparison,
    load::{CONNECTIONS, Load},
};

const ROUNDS: usize = 5;
/// In a round, for LiteLLM and for asof.
const REQUESTS: [usize; 2] = [64, 960];
const REQUEST_BYTES: usize = 50_000;
const CHUNKS: usize = 100;
const GAP: Duration = Duration::from_millis(10);
const KEY: &str = "sk-3f9c1e7a5b2d48f6a0c47e1b9d6c2a58e4f07b3d1c9a6e25";
const SAID: &str = "It is on its way.";
/// Without these, LiteLLM downloads each.
const LOCAL_LISTS: [&str; 5] = [
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
];

/// Each chunk's text is the time since this at which it was sent.
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub(crate) fn measure() -> Vec<Comparison> {
    let model = fake_model().expect("the model listens");
    let world = World::new("model: {max_requests: 1000000}\napp_tools: [look_up]")
        .tasks("- {id: t, prompt: Help., answer: {done: true}}");
    let serve = world.asof("serve").args(["--store", &world.beside("store.db")]);
    let server = serve.env("OPENAI_BASE_URL", &model).env("OPENAI_API_KEY", KEY).listen();
    let runs = Vec::from_iter((0..CONNECTIONS).map(|_| server.start("t")));
    let urls = Vec::from_iter(runs.iter().map(|run| run.env["OPENAI_BASE_URL"].text()));

    let free = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port");
    let route = json!({"model": "openai/m", "api_base": model, "api_key": KEY});
    let config = json!({"model_list": [{"model_name": "m", "litellm_params": route}]});
    let path = world.beside("litellm.yaml");
    std::fs::write(&path, config.to_string()).expect("the config is written");
    let litellm = Command::new(Path::new(&python_with("litellm")).with_file_name("litellm"))
        .args(["--config", &path, "--host", "127.0.0.1", "--port", &free.port().to_string()])
        .env("LITELLM_MASTER_KEY", KEY)
        .env("LITELLM_LOG", "ERROR");
    let keep_local = |all: Command, list| all.env(&format!("LITELLM_LOCAL_{list}"), "True");
    let mut litellm = LOCAL_LISTS.into_iter().fold(litellm, keep_local).spawn();
    eventually("LiteLLM to listen", || {
        assert!(!litellm.has_ended(), "{}", litellm.output().stderr);
        TcpStream::connect(free).ok()
    });

    let load = |urls: &[&str], count: usize| {
        let request = |number| {
            let conversation = number % CONNECTIONS;
            let url = format!("{}/chat/completions", urls[conversation % urls.len()]);
            (url, Some(chat(conversation, number)))
        };
        Load::of((0..count).map(request), SAID).with_bearer(KEY)
    };
    let [few, many] = REQUESTS;
    let (theirs, ours) = (load(&[&format!("http://{free}/v1")], few), load(&urls, many));
    let title = format!(
        "time of LiteLLM over asof for a request of {REQUEST_BYTES} bytes, on {CONNECTIONS} connections"
    );
    let requests =
        Comparison::of(&title, ROUNDS, || theirs.send(few), || ours.send(many)).each(REQUESTS);
    let counted = runs.iter().filter_map(|run| run.peek().ok()["usage"]["output_tokens"].as_u64());
    assert_eq!(counted.sum::<u64>(), ((ROUNDS + 1) * many) as u64);

    let title = "delay of a streamed chunk through asof, to the gap between chunks";
    let delays = delays(urls[0]).expect("a stream");
    assert_eq!(delays.len(), CHUNKS);
    let delays = delays.into_iter().map(|delay| [delay, GAP.as_secs_f64() * 1e3]);
    vec![requests, Comparison::of_figures(title, "ms", delays)]
}

/// A conversation of about 200 messages, with a last one that is this request's own.
fn chat(conversation: usize, number: usize) -> Value {
    let policy = "Look an order up before you speak of it, and promise no date of delivery. ";
    let mut messages = vec![json!({"role": "system", "content": policy.repeat(30)})];
    let (mut order, mut size) = (conversation * 1000, messages[0].to_string().len());
    while size < REQUEST_BYTES {
        order += 1;
        let call = json!({"name": "look_up", "arguments": json!({"order": order}).to_string()});
        let item = json!({"name": "Desk lamp, brass", "count": 2, "price": 39.5, "sku": order * 7});
        let found = json!({"order": order, "placed": "2026-03-02T09:30:00Z", "items": [item, item],
            "tracking": format!("https://parcels.example/track?id={order}")});
        let (id, asked) = (
            format!("call_{order:024}"),
            "I paid for it a week ago, and have heard nothing since.",
        );
        let said = "It left our warehouse on Monday, and is now with the carrier. ".repeat(3);
        let turn = [
            json!({"role": "user", "content": format!("Where is order {order}? {asked}")}),
            json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": call}]}),
            json!({"role": "tool", "tool_call_id": id, "content": found.to_string()}),
            json!({"role": "assistant", "content": format!("I have found order {order}.\n\n{said}")}),
        ];
        size += turn.iter().map(|message| message.to_string().len()).sum::<usize>();
        messages.extend(turn);
    }
    messages.push(json!({"role": "user", "content": format!("And parcel {number}?")}));
    let schema = json!({"type": "object", "properties": {"order": {"type": "integer"}}});
    let tool = json!({"type": "function", "function": {"name": "look_up", "parameters": schema}});
    json!({"model": "m", "messages": messages, "tools": [tool]})
}

/// In milliseconds, from the model's sending of each chunk to its arrival.
fn delays(base: &str) -> io::Result<Vec<f64>> {
    let (host, path) = base.trim_start_matches("http://").split_once('/').unwrap_or_default();
    let (mut peer, body) = (TcpStream::connect(host)?, json!({"messages": [], "stream": true}));
    let (body, headers) = (body.to_string(), format!("host: {host}\r\nconnection: close"));
    let head = format!("POST /{path}/chat/completions HTTP/1.1\r\n{headers}");
    peer.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    let delay = |line: String| {
        let arrived = EPOCH.elapsed().as_secs_f64();
        let chunk: Value = line.strip_prefix("data: ")?.parse().ok()?;
        let sent: f64 = chunk["choices"][0]["delta"]["content"].as_str()?.parse().ok()?;
        Some((arrived - sent) * 1e3)
    };
    Ok(BufReader::new(peer).lines().map_while(Result::ok).filter_map(delay).collect())
}

/// Gives its base URL.
fn fake_model() -> io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|peer| drop(thread::spawn(|| converse(peer))))
    });
    Ok(url)
}

fn converse(peer: TcpStream) -> io::Result<()> {
    peer.set_nodelay(true)?;
    let choice = json!({"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": SAID}});
    let usage = json!({"prompt_tokens": 12000, "completion_tokens": 1, "total_tokens": 12001});
    let reply = json!({"id": "r", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage});
    let (reply, head) = (reply.to_string(), "HTTP/1.1 200 OK\r\ncontent-type: application/json");
    let reply = format!("{head}\r\ncontent-length: {}\r\n\r\n{reply}", reply.len());
    let (mut peer, mut request) = (BufReader::new(peer), Vec::new());
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if peer.read_line(&mut head)? == 0 {
                return Ok(());
            }
        }
        let head = head.to_ascii_lowercase();
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        request.resize(length.unwrap_or(0), 0);
        peer.read_exact(&mut request)?;
        if request.ends_with(br#""stream":true}"#) {
            return stream(peer.get_mut());
        }
        peer.get_mut().write_all(reply.as_bytes())?;
    }
}

fn stream(peer: &mut TcpStream) -> io::Result<()> {
    peer.write_all(
        b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n",
    )?;
    for _ in 0..CHUNKS {
        thread::sleep(GAP);
        let delta = json!({"content": EPOCH.elapsed().as_secs_f64().to_string()});
        peer.write_all(format!("data: {}\n\n", json!({"choices": [{"delta": delta}]})).as_bytes())?;
    }
    peer.write_all(b"data: [DONE]\n\n")
}
