//! A lean HTTP/1.1 client, so that the machine's time goes to the server.

use std::{
    rc::Rc,
    sync::atomic::{AtomicUsize, Ordering},
};

use asof_tests::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    task::{JoinSet, LocalSet},
};

pub(crate) const CONNECTIONS: usize = 32;

/// Requests to one server, each ready to be sent.
pub(crate) struct Load {
    host: String,
    requests: Rc<[Vec<u8>]>,
    /// Every reply must hold this, or a refusal could pass for speed.
    expected: &'static str,
}

impl Load {
    /// Each request is a URL, and a body if it is a POST.
    pub(crate) fn of(
        requests: impl IntoIterator<Item = (String, Option<Value>)>,
        expected: &'static str,
    ) -> Self {
        let mut host = String::new();
        let requests = requests.into_iter().map(|(url, body)| {
            let (authority, path) = url.trim_start_matches("http://").split_once('/').expect("a path");
            authority.clone_into(&mut host);
            let (method, body) = body.map_or(("GET", String::new()), |body| ("POST", body.to_string()));
            let headers = "Content-Type: application/json\r\nAccept: application/json, text/event-stream";
            let length = body.len();
            format!("{method} /{path} HTTP/1.1\r\nHost: {host}\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}").into_bytes()
        });
        let requests = requests.collect();
        Self { host, requests, expected }
    }

    pub(crate) fn with_bearer(self, token: &str) -> Self {
        let header = format!("\r\nAuthorization: Bearer {token}\r\n");
        let add = |request| String::from_utf8_lossy(request).replacen("\r\n", &header, 1).into();
        Self { requests: self.requests.iter().map(Vec::as_slice).map(add).collect(), ..self }
    }

    /// Sends `count` of the requests, in turn, over all the connections.
    pub(crate) fn send(&self, count: usize) {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_io().build().expect("a runtime");
        let sent = Rc::new(AtomicUsize::new(0));
        LocalSet::new().block_on(&runtime, async {
            let mut connections = JoinSet::new();
            for _ in 0..CONNECTIONS {
                let (requests, sent, expected) =
                    (self.requests.clone(), sent.clone(), self.expected);
                let mut stream = TcpStream::connect(&self.host).await.expect("a connection");
                stream.set_nodelay(true).expect("a socket");
                connections.spawn_local(async move {
                    let mut reply = Vec::new();
                    while let Some(number) =
                        Some(sent.fetch_add(1, Ordering::Relaxed)).filter(|number| *number < count)
                    {
                        exchange(&mut stream, &requests[number % requests.len()], &mut reply).await;
                        let reply = str::from_utf8(&reply).expect("text");
                        assert!(
                            reply.starts_with("HTTP/1.1 200") && reply.contains(expected),
                            "{reply}"
                        );
                    }
                });
            }
            connections.join_all().await;
        });
    }
}

async fn exchange(stream: &mut TcpStream, request: &[u8], reply: &mut Vec<u8>) {
    stream.write_all(request).await.expect("a request is sent");
    reply.clear();
    reply.reserve(16 << 10);
    while length_of(reply).is_none_or(|length| reply.len() < length) {
        assert!(stream.read_buf(reply).await.expect("a reply") > 0, "the server hung up");
    }
}

/// The length of the whole reply, once its head is there.
fn length_of(reply: &[u8]) -> Option<usize> {
    let end = reply.windows(4).position(|bytes| bytes == b"\r\n\r\n")?;
    let head = str::from_utf8(&reply[..end]).ok()?;
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length: ")).expect("a length");
    Some(end + 4 + length.parse::<usize>().ok()?)
}
