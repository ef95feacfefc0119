//! `asof record` against `mcp-proxy`, which stores nothing, in front of the same echo server; and
//! a recorder's memory as its calls add up.

use std::{
    cell::RefCell,
    env,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Child, ChildStdout, Command, Stdio},
    thread,
};

use asof_tests::{Request, Scratch, Value, asof, binary, eventually, json, python_with};

use crate::{company::memory_of, comparison::Comparison};

/// Makes this program the echo server, on stdio.
pub(crate) const ECHO: &str = "--echo";
const ROUNDS: usize = 9;
const CALLS: usize = 800;
const IN_FLIGHT: usize = 8;
/// The calls after which memory is read.
const EARLY: usize = 40_000;
const LATE: usize = 400_000;

pub(crate) fn measure() -> Vec<Comparison> {
    let mut comparisons = compare().expect("both proxies serve");
    comparisons.push(memory().expect("the recorder serves"));
    comparisons
}

/// Every call has a text and a credential of its own, so nothing that is kept for each can hide.
/// The credential is long, since a short one takes a slow hash.
fn memory() -> io::Result<Comparison> {
    let (scratch, this) = (Scratch::new(), env::current_exe()?.display().to_string());
    let store = scratch.path("record.db");
    let client = Client::of(binary(), &["record", "--store", &store, "--", &this, ECHO])?;
    let novel = |id: usize| {
        let mut call = call(id);
        call["params"]["arguments"] =
            json!({"text": format!("ahoy {id}"), "token": format!("key-{id:032}")});
        call
    };
    let [early, late] = [EARLY, LATE - EARLY].map(|calls| {
        pipeline(&client, calls, novel);
        memory_of(client.borrow().child.id(), "VmRSS") / 1e6
    });
    let title = format!("a recorder's memory after {LATE} calls, to that after {EARLY}");
    Ok(Comparison::of_figures(&title, "MB", [[late, early]]))
}

fn compare() -> io::Result<Vec<Comparison>> {
    let (python, scratch) = (python_with("proxy"), Scratch::new());
    let (store, this) = (scratch.path("record.db"), env::current_exe()?.display().to_string());
    let proxy = ["-m", "mcp_proxy", "--log-level", "ERROR"];
    let record = |upstream: &[&str]| {
        Client::of(binary(), &[&["record", "--store", &store], upstream].concat())
    };
    let title = |setting| {
        format!(
            "time of mcp-proxy over asof record, {CALLS} calls, {IN_FLIGHT} in flight, {setting}"
        )
    };

    let url = echo_over_http()?;
    let theirs =
        Client::of(&python, &[&proxy[..], &["--transport", "streamablehttp", &url]].concat())?;
    let ours = record(&["--url", &url])?;
    let alike = Comparison::of(
        &title("both from stdio to HTTP"),
        ROUNDS,
        || round(&theirs),
        || round(&ours),
    );

    // In front of a stdio server, mcp-proxy serves only HTTP, and asof only stdio.
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
    let serving = asof_tests::Command::new(&python).args(proxy).args([
        "--host",
        "127.0.0.1",
        "--port",
        &port,
    ]);
    let _serving = serving.args(["--", &this, ECHO]).spawn();
    let (theirs, ours) =
        (over_http(format!("http://127.0.0.1:{port}/mcp")), record(&["--", &this, ECHO])?);
    let unlike =
        Comparison::of(&title("from HTTP and from stdio to stdio"), ROUNDS, theirs, || {
            round(&ours)
        });

    let stored = asof(["trace", &store, "--tool", "echo", "--format", "jsonl"]).succeeds();
    assert_eq!(stored.stdout.lines().count(), 2 * (ROUNDS + 1) * CALLS);
    Ok(vec![alike, unlike])
}

fn hello() -> [Value; 2] {
    let client = json!({"name": "benchmark", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    [
        json!({"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": params}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
    ]
}

pub(crate) fn call(id: usize) -> Value {
    let params = json!({"name": "echo", "arguments": {"text": "ahoy"}});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

struct Client {
    child: Child,
    replies: BufReader<ChildStdout>,
    sent: usize,
}

impl Client {
    fn of(program: &str, arguments: &[&str]) -> io::Result<RefCell<Self>> {
        let mut command = Command::new(program);
        command.args(arguments).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn()?;
        let replies = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let (mut client, [initialize, initialized]) = (Self { child, replies, sent: 0 }, hello());
        client.send(&initialize)?;
        client.receive()?;
        client.send(&initialized)?;
        Ok(client.into())
    }

    fn send(&mut self, message: &Value) -> io::Result<()> {
        let stdin = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        stdin.write_all(format!("{message}\n").as_bytes())
    }

    fn receive(&mut self) -> io::Result<String> {
        let mut line = String::new();
        self.replies.read_line(&mut line).map(|_| line)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // That closes its stdin first.
        drop(self.child.wait());
    }
}

fn round(client: &RefCell<Client>) {
    pipeline(client, CALLS, call);
}

fn pipeline(client: &RefCell<Client>, calls: usize, call: impl Fn(usize) -> Value) {
    let client = &mut *client.borrow_mut();
    for step in 0..calls + IN_FLIGHT {
        if step >= IN_FLIGHT {
            assert!(client.receive().is_ok_and(|reply| reply.contains("ahoy")));
        }
        if step < calls {
            client.sent += 1;
            assert!(client.send(&call(client.sent)).is_ok());
        }
    }
}

/// Opens a session, and gives a round of calls in it.
fn over_http(url: String) -> impl Fn() {
    let post = move |message: &Value| {
        Request::post(&url, message.to_string())
            .header("accept", "application/json, text/event-stream")
    };
    let [initialize, initialized] = hello();
    let session = eventually("mcp-proxy to listen", || {
        let reply = post(&initialize).try_send().ok()?;
        Some(reply.headers.get("mcp-session-id")?.to_str().ok()?.to_owned())
    });
    let send = move |message: &Value| post(message).header("mcp-session-id", &session).send().body;
    send(&initialized);
    move || {
        let calls = |first| {
            (first..CALLS)
                .step_by(IN_FLIGHT)
                .for_each(|id| assert!(send(&call(id)).contains("ahoy")))
        };
        thread::scope(|scope| {
            (0..IN_FLIGHT).for_each(|first| drop(scope.spawn(move || calls(first))))
        });
    }
}

fn answer(request: &[u8]) -> Option<String> {
    let request: Value = serde_json::from_slice(request).ok()?;
    let result = match request["method"].as_str()? {
        "initialize" => {
            let server = json!({"name": "echo", "version": "1"});
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": server})
        }
        "tools/list" => json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}),
        _ => json!({"content": [{"type": "text", "text": request["params"]["arguments"]["text"]}]}),
    };
    Some(format!("{}\n", json!({"jsonrpc": "2.0", "id": request.get("id")?, "result": result})))
}

pub(crate) fn echo_over_stdio() {
    let requests = io::stdin().lines().map_while(Result::ok);
    requests.filter_map(|line| answer(line.as_bytes())).for_each(|reply| print!("{reply}"));
}

/// Gives its URL.
pub(crate) fn echo_over_http() -> io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/mcp", listener.local_addr()?);
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|peer| drop(thread::spawn(|| converse(peer))))
    });
    Ok(url)
}

fn converse(peer: TcpStream) -> io::Result<()> {
    peer.set_nodelay(true)?;
    let mut peer = BufReader::new(peer);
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
        let mut request = vec![0; length.unwrap_or(0)];
        peer.read_exact(&mut request)?;
        let (status, body) = match answer(&request) {
            Some(body) => ("200 OK", body),
            None if head.starts_with("post") => ("202 Accepted", String::new()),
            None => ("405 Method Not Allowed", String::new()),
        };
        let headers = format!("content-type: application/json\r\ncontent-length: {}", body.len());
        peer.get_mut()
            .write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes())?;
    }
}
