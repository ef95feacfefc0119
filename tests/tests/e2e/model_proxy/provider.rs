//! A provider on loopback that answers with whatever bytes a test gives it.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use asof_tests::{Value, json};

/// A request's head, in lower case, and its body.
pub(crate) type Seen = (String, Vec<u8>);

/// Stops listening on drop.
pub(crate) struct Provider {
    pub(crate) url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Provider {
    /// `answer` gets the number of each request, its body, and the connection, which is closed after it.
    pub(crate) fn start(
        answer: impl Fn(usize, &Value, &mut TcpStream) + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, seen) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let (weak, answer) = (Arc::downgrade(&seen), Arc::new(answer));
        thread::spawn(move || {
            for (mut stream, seen) in
                listener.incoming().flatten().map_while(|one| Some((one, weak.upgrade()?)))
            {
                let answer = answer.clone();
                thread::spawn(move || {
                    let request = read(&stream);
                    let body = serde_json::from_slice(&request.1).unwrap_or_default();
                    let mut all = seen.lock().unwrap();
                    all.push(request);
                    let number = all.len() - 1;
                    drop(all);
                    drop(seen);
                    answer(number, &body, &mut stream);
                });
            }
        });
        Self { url, seen }
    }

    /// Gives these replies in turn, and then the last again.
    pub(crate) fn saying(replies: Vec<Value>) -> Self {
        Self::start(move |number, _, to| send(to, 200, &replies[number.min(replies.len() - 1)]))
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.seen = Arc::default();
        drop(TcpStream::connect(self.url.trim_start_matches("http://")));
    }
}

fn read(stream: &TcpStream) -> Seen {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = Vec::from_iter(lines).join("\n").to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    drop(reader.read_exact(&mut body));
    (head, body)
}

pub(crate) fn send(to: &mut TcpStream, status: u16, body: &Value) {
    let body = body.to_string();
    let head = format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    drop(to.write_all(format!("{head}\r\n\r\n{body}").as_bytes()));
}

pub(crate) fn begin_stream(to: &mut TcpStream) {
    drop(to.write_all(
        b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n",
    ));
}

pub(crate) fn event(to: &mut TcpStream, data: impl std::fmt::Display) {
    drop(to.write_all(format!("data: {data}\n\n").as_bytes()));
}

/// A reply of Chat Completions that used 100 tokens in, and 10 out.
pub(crate) fn chat(message: impl serde::Serialize) -> Value {
    json!({"id": "chatcmpl-1", "object": "chat.completion", "created": 1_772_452_800, "model": "m-1",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}})
}

pub(crate) fn says(text: &str) -> Value {
    chat(json!({"role": "assistant", "content": text}))
}

/// Each call is an id, a name and its arguments.
pub(crate) fn calls(all: &[(&str, &str, Value)]) -> Value {
    let call = |(id, name, arguments): &(_, _, Value)| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
    chat(
        json!({"role": "assistant", "content": null, "tool_calls": Value::from_iter(all.iter().map(call))}),
    )
}
