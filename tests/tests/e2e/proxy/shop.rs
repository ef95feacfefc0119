//! The REST service of `shop.py`, a proxy in front of it, and a world that maps its routes.
//!
//! Ada may see O-1 and O-4. O-2 is for Bo alone, and O-3 is from the future.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::LazyLock,
    time::Duration,
};

use asof_tests::{
    Command, Expect, Output, Process, Reply, Request, Scratch, Signal, Value, World, asof, json,
    python_with, repository,
};

pub(super) const NOON: &str = "2026-03-03T12:00:00Z";

static PYTHON: LazyLock<String> = LazyLock::new(|| python_with("shop"));

pub(super) const CONFIG: &str = r#"
actors: {ada: clerk, bo: owner, cy: intern}
roles:
  clerk: {subsystems: [orders, files], write: [orders]}
  owner: {subsystems: [orders, files, books]}
  intern: {subsystems: [files]}
upstreams:
  shop:
    http: "${SHOP_URL}"
    headers: {Authorization: "Bearer ${SHOP_TOKEN}"}
    routes:
      "GET /orders": {subsystem: orders, records: /items, id: /id, timestamp: /updated, visible_to: /watchers, keep: [/next]}
      "GET /orders/{id}": {subsystem: orders, id: /id, timestamp: /updated, visible_to: /watchers}
      "GET /orders/export": {subsystem: books, id: /id}
      "POST /orders": {subsystem: orders, creates: true, id: /id}
      "POST /orders/{id}/refund": {subsystem: orders, target: /path/id, keep: /refund}
      "GET /files/{*name}": {reads: /path/name}
"#;

/// `more` is further lines of the config.
pub(super) fn world(more: &str) -> World {
    let file = |id, reader| json!({"id": id, "subsystem": "files", "timestamp": "2026-01-01", "visible_to": [reader]});
    World::new(&format!("{CONFIG}{more}"))
        .artifacts(json!([file("a/logo.png", "ada"), file("b/deed.pdf", "bo")]))
}

fn python(script: &str) -> Command {
    Command::new(&*PYTHON).arg(repository().join("tests/python/live").join(script))
}

/// One of the sessions of `shop_client.py`.
pub(super) fn play(session: &str, url: &str) -> Output {
    python("shop_client.py").args([session, url]).succeeds()
}

pub(super) fn calls(store: &str) -> Vec<Value> {
    let mut entries = asof(["trace", store, "--format", "jsonl"]).succeeds().json_lines();
    entries.retain(|entry| entry["kind"] == "call");
    entries
}

/// The steps of the first run on the page of the shop's recording.
pub(super) fn page_steps(shop: &Shop) -> Value {
    asof(["report", &shop.store(), "--html", &shop.folder.path("report.html")]).output();
    let page = shop.folder.read("report.html");
    let (block, _) = page.split_once(r#"class="block">"#).unwrap().1.split_once('<').unwrap();
    let unpack = "import base64, sys, zlib; print(zlib.decompress(base64.b64decode(sys.argv[1]), -15).decode())";
    Command::new("python3").args(["-c", unpack, block]).succeeds().json()["steps"].take()
}

/// Killed on drop.
pub(super) struct Shop {
    pub(super) url: String,
    pub(super) process: Process,
    pub(super) folder: Scratch,
}

impl Shop {
    pub(super) fn new() -> Self {
        let folder = Scratch::new();
        let mut process = python("shop.py").arg(folder.root()).spawn();
        Self { url: format!("http://127.0.0.1:{}/api", process.line()), process, folder }
    }

    pub(super) fn store(&self) -> String {
        self.folder.path("record.db")
    }

    pub(super) fn recorder(&self, flags: &[&str]) -> Proxy {
        let record =
            asof(["record", "--http", &self.url, "--listen", "127.0.0.1:0", "--actor", "ada"]);
        Proxy::of(record.args(["--store", &self.store()]).args(flags))
    }

    /// Each request that has reached it.
    pub(super) fn heard(&self) -> Value {
        self.folder
            .read("heard")
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .collect()
    }

    /// Lets one slow reply go on.
    pub(super) fn release(&self) {
        Request::get(&format!("{}/release", self.url)).send().ok();
    }

    pub(super) fn close(&mut self) {
        self.process.signal(Signal::SIGKILL);
        asof_tests::eventually("the shop to end", || self.process.has_ended().then_some(()));
    }
}

/// A recorder or a replay.
pub(crate) struct Proxy {
    pub(super) url: String,
    pub(super) process: Process,
}

impl Proxy {
    pub(super) fn of(command: Command) -> Self {
        let mut process = command.spawn();
        let first: Value = serde_json::from_str(&process.line()).unwrap();
        Self { url: first["url"].text().into(), process }
    }

    pub(crate) fn replay(store: &str) -> Self {
        Self::of(asof(["replay", store, "--listen", "127.0.0.1:0"]))
    }

    pub(crate) fn get(&self, path: &str) -> Reply {
        Request::get(&format!("{}{path}", self.url)).send()
    }

    pub(super) fn post(&self, path: &str, body: &Value) -> Reply {
        Request::post(&format!("{}{path}", self.url), body.to_string()).send()
    }

    pub(super) fn end(mut self, signal: Signal) -> Output {
        self.process.signal(signal);
        self.process.wait()
    }

    pub(super) fn stop(self) -> Output {
        self.end(Signal::SIGTERM).exits(0)
    }
}

/// A request by hand, whose reply is read as it comes.
pub(super) struct Wire {
    stream: TcpStream,
    pub(super) read: String,
}

impl Wire {
    /// `request` is a method and a target, which goes as it is written.
    pub(super) fn open(url: &str, request: &str) -> Self {
        let host = url.split('/').nth(2).unwrap();
        let mut stream = TcpStream::connect(host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(300))).unwrap();
        write!(stream, "{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        Self { stream, read: String::new() }
    }

    #[track_caller]
    pub(super) fn until(&mut self, text: &str) {
        while !self.read.contains(text) {
            assert!(self.read_more(), "expected `{text}`, got {}", self.read);
        }
    }

    /// All of the reply, once the server has hung up.
    pub(super) fn rest(mut self) -> String {
        while self.read_more() {}
        self.read
    }

    fn read_more(&mut self) -> bool {
        let mut piece = [0; 4096];
        let length = self.stream.read(&mut piece).unwrap_or(0);
        self.read += &String::from_utf8_lossy(&piece[..length]);
        length > 0
    }
}
