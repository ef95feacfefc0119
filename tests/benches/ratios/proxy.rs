//! `asof record --http` against mitmproxy in reverse mode, each saving what passes, in front of the same
//! echo server on loopback.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::Path,
};

use asof_tests::{Command, Expect, Scratch, Value, asof, eventually, python_with};

use crate::{
    comparison::Comparison,
    load::{CONNECTIONS, Load},
    recording::{call, echo_over_http},
};

const ROUNDS: usize = 7;
const REQUESTS: usize = 2000;

pub(crate) fn measure() -> Vec<Comparison> {
    let (scratch, echo) = (Scratch::new(), echo_over_http().expect("the echo server listens"));
    let upstream = echo.trim_end_matches("/mcp");
    let (store, flows) = (scratch.path("record.db"), scratch.path("flows"));

    let free = TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).expect("a port");
    let _theirs = Command::new(Path::new(&python_with("mitmproxy")).with_file_name("mitmdump"))
        .args([
            "--quiet",
            "--mode",
            &format!("reverse:{upstream}@{free}"),
            "--save-stream-file",
            &flows,
        ])
        .args(["--set", &format!("confdir={}", scratch.path("mitmproxy"))])
        .spawn();
    eventually("mitmproxy to listen", || TcpStream::connect(free).ok());
    let mut ours = asof(["record", "--http", upstream, "--store", &store]).spawn();
    let first: Value = serde_json::from_str(&ours.line()).expect("the first line is JSON");

    // Each request has a credential, so that the recorder has one to take out.
    let [theirs, ours] = [&format!("http://{free}"), first["url"].text()].map(|url| {
        let request = |id| (format!("{url}/orders/{id}?api_key=key-0123456789"), Some(call(id)));
        Load::of((0..REQUESTS).map(request), "ahoy")
    });
    let title = format!(
        "time of mitmproxy over asof record --http, {REQUESTS} requests on {CONNECTIONS} connections"
    );
    let comparison =
        Comparison::of(&title, ROUNDS, || theirs.send(REQUESTS), || ours.send(REQUESTS));

    let stored = asof(["trace", &store, "--format", "jsonl"]).succeeds().json_lines();
    assert_eq!(
        stored.iter().filter(|entry| entry["kind"] == "call").count(),
        (ROUNDS + 1) * REQUESTS
    );
    assert!(fs::metadata(flows).is_ok_and(|saved| saved.len() > 0), "mitmproxy saved nothing");
    vec![comparison]
}
