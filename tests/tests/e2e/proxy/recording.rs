//! `record --http` and `replay --listen`.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use asof_tests::{Command, Expect, Request, Signal, Value, asof, binary, eventually, json};

use super::shop::{Proxy, Shop, Wire, calls, page_steps, play};

/// Leaves out what belongs to the connection, and the boundary that a client draws for each form.
fn messages(shop: &Shop) -> Vec<Value> {
    let mut heard = shop.heard().items().to_vec();
    heard.retain(|request| !request["headers"]["content-type"].to_string().contains("boundary"));
    for request in &mut heard {
        let is_framing = |name: &str| {
            ["host", "connection", "content-length", "transfer-encoding"].contains(&name)
        };
        request["headers"].as_object_mut().unwrap().retain(|name, _| !is_framing(name));
    }
    heard
}

#[test]
fn a_client_gets_the_same_directly_recorded_and_replayed_with_the_service_gone() {
    let (alone, mut shop) = (Shop::new(), Shop::new());
    let recorder = shop.recorder(&[]);
    let direct = play("ordinary", &alone.url).json_lines();
    assert_ne!(direct[5]["sha256"], direct[7]["sha256"], "the refund shows");
    assert_eq!(play("ordinary", &recorder.url).json_lines(), direct);
    assert_eq!(messages(&shop), messages(&alone));
    recorder.stop().says(&["Seal: "]);
    asof(["verify", &shop.store()]).succeeds();
    assert_eq!(calls(&shop.store()).len(), direct.len());

    shop.close();
    let replay = Proxy::replay(&shop.store());
    assert_eq!(play("ordinary", &replay.url).json_lines(), direct);
    replay.get("/orders?q=a%20b&after=2&q=%C3%A9%26").ok();
    let unrecorded = replay.post("/orders/O-1/refund", &json!({"amount": 6}));
    assert_eq!(unrecorded.status, 404);
    assert!(
        unrecorded.message().ends_with(r#"POST /orders/O-1/refund, with the body {"amount":5}"#)
    );
    replay.stop();
    asof(["replay", &shop.store()]).output().exits(2).says(&["--listen"]);
}

#[test]
fn what_cannot_be_kept_still_passes_unchanged() {
    let shop = Shop::new();
    let recorder = shop.recorder(&[]);
    assert_eq!(
        play("extreme", &recorder.url).json_lines(),
        play("extreme", &shop.url).json_lines()
    );
    recorder.stop();
    let calls = calls(&shop.store());
    assert!(calls[0]["reply"]["body"].text().contains("Rope"));
    assert!(calls[1]["reply"]["omitted"].text().contains("content coding"));
    for part in
        [&calls[2]["reply"], &calls[3]["reply"], &calls[4]["arguments"], &calls[5]["arguments"]]
    {
        assert_eq!(part["omitted"], "it is larger than 16 MiB");
    }
    let missing = Proxy::replay(&shop.store()).get("/large");
    assert!(missing.status == 503 && missing.message().contains("larger than 16 MiB"));
}

#[test]
fn only_what_lies_under_the_given_url_is_reached() {
    let (shop, other) = (Shop::new(), Shop::new());
    let host = other.url.split('/').nth(2).unwrap();
    let record = asof(["record", "--http", &shop.url, "--store", &shop.store()]);
    let recorder = Proxy::of(record.env("http_proxy", format!("http://{host}")));
    let send = |request: &str| Wire::open(&recorder.url, request).rest();
    let dots = [
        "/..",
        "/a/../../b",
        "/%2e%2E/b",
        "/..%2Fb",
        "/..%5Cb",
        "/..;x/b",
        "/%252e%252e/b",
        "/./b",
    ];
    let others =
        [format!("GET {}/orders", other.url), format!("CONNECT {host}"), "OPTIONS *".into()];
    for request in dots.map(|path| format!("GET {path}")).iter().chain(&others) {
        let reply = send(request);
        assert!(reply.starts_with("HTTP/1.1 400"), "{request}: {reply}");
    }
    assert!(send(&format!("GET //{host}/x")).starts_with("HTTP/1.1 404"));
    let redirect = send("GET /orders/307");
    assert!(redirect.starts_with("HTTP/1.1 307") && redirect.contains("location: /api/moved"));
    let rebound = Request::get(&format!("{}/orders", recorder.url)).header("host", "shop.example");
    assert_eq!(rebound.send().code(), "forbidden");
    assert_eq!(
        shop.heard().each("request"),
        [&format!("GET /api//{host}/x"), "GET /api/orders/307"]
    );
    assert_eq!(other.heard(), json!([]));
}

#[test]
fn a_kill_loses_no_answered_request() {
    let (shop, answered) = (Shop::new(), AtomicUsize::new(0));
    let recorder = shop.recorder(&[]);
    let url = recorder.url.clone();
    let client = |client: usize| {
        let asked = (0..100_000).map(|n| format!("{client}-{n}"));
        let is_answered =
            |n: &String| Request::get(&format!("{url}/orders?n={n}")).try_send().is_ok();
        let count = |_: &String| _ = answered.fetch_add(1, Ordering::Relaxed);
        asked.take_while(is_answered).inspect(count).collect::<Vec<_>>()
    };
    let got = thread::scope(|scope| {
        let clients = [0, 1, 2, 3].map(|number| scope.spawn(move || client(number)));
        eventually("200 replies", || (answered.load(Ordering::Relaxed) >= 200).then_some(()));
        recorder.end(Signal::SIGKILL);
        clients.map(|client| client.join().unwrap()).concat()
    });
    let calls = calls(&shop.store());
    let stored: BTreeSet<_> =
        calls.iter().map(|call| call["arguments"]["query"]["n"].text()).collect();
    assert!(got.iter().all(|n| stored.contains(n.as_str())), "{} of {}", stored.len(), got.len());
    asof(["verify", &shop.store()]).succeeds();
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs prlimit")]
fn a_reply_that_cannot_be_stored_is_not_given() {
    let shop = Shop::new();
    let script = Command::new("sh").args(["-c", r#"trap "" XFSZ; exec "$@""#, "sh", binary()]);
    let recorder =
        Proxy::of(script.args(["record", "--http", &shop.url, "--store", &shop.store()]));
    recorder.get("/orders/O-1").ok();
    let size = std::fs::metadata(shop.store() + "-wal").unwrap().len();
    let limit = [format!("--pid={}", recorder.process.id()), format!("--fsize={size}")];
    Command::new("prlimit").args(limit).succeeds();
    assert!(!Wire::open(&recorder.url, "GET /orders/O-4").rest().contains("Rope"));
    recorder.process.wait().exits(3);
}

#[test]
fn an_outage_is_traced_and_replayed_as_one() {
    let mut shop = Shop::new();
    let impatient = shop.recorder(&["--timeout", "50ms"]);
    assert_eq!(impatient.get("/hang").status, 504);
    impatient.stop();
    let recorder = shop.recorder(&[]);
    shop.close();
    assert_eq!(recorder.get("/orders").status, 503);
    recorder.stop();
    assert!(calls(&shop.store()).iter().all(|call| call["outcome"]["outage"] == true));
    let replay = Proxy::replay(&shop.store());
    assert_eq!(
        [replay.get("/hang").code(), replay.get("/orders").code()],
        ["timeout", "unavailable"]
    );
}

#[test]
fn flags_that_do_not_go_together_are_refused() {
    let url = "http://127.0.0.1:1";
    for (flags, told) in [
        (&["--http", url, "--url", url][..], "cannot be used with"),
        (&["--http", url, "--", "true"], "cannot be used with"),
        (&["--listen", "0", "--", "true"], "only a recorder of --http listens"),
        (&["--http", "shop"], "not an http or https URL"),
        (&["--http", "${NO_SUCH_SHOP}"], "NO_SUCH_SHOP is not set"),
    ] {
        asof(["record"]).args(flags).output().exits(2).says(&[told]);
    }
}

#[test]
fn traces_reports_and_exports_show_requests_and_statuses() {
    let shop = Shop::new();
    let (recorder, store) = (shop.recorder(&[]), shop.store());
    for path in ["/orders?after=2&coding=gzip", "/files/a", "/orders/O-9"] {
        Wire::open(&recorder.url, &format!("GET {path}")).rest();
    }
    recorder.stop();
    asof(["trace", &store]).succeeds().says(&[
        &format!("a recording of {}, as ada", shop.url.split('/').nth(2).unwrap()),
        r#"GET /orders {"query":{"after":"2","coding":"gzip"}} -> 200 {"items":[{"id":"O-3""#,
        r#"GET /files/a -> 200 "(256 bytes that are not text)""#,
        r#"GET /orders/O-9 -> 404 {"error":"no such thing"}"#,
    ]);
    let export = |flags: &[&str]| asof(["trace", &store]).args(flags).succeeds().json();
    assert_eq!(export(&["--format", "jsonl", "--artifact", "O-9"])["tool"], "GET /orders/O-9");
    let step = &export(&["--format", "atif"])["steps"][1];
    assert_eq!(step["tool_calls"][0]["function_name"], "GET /orders");
    assert!(step["observation"]["results"][0]["content"].text().contains("Hovercraft"));
    let span = &export(&["--format", "otlp"])["resourceSpans"][0]["scopeSpans"][0]["spans"][3];
    for attribute in [
        json!({"key": "http.response.status_code", "value": {"intValue": "404"}}),
        json!({"key": "error.type", "value": {"stringValue": "404"}}),
    ] {
        assert!(span["attributes"].items().contains(&attribute), "{span}");
    }
    let steps = page_steps(&shop);
    assert_eq!(
        json!([steps[2]["title"], steps[2]["subject"], steps[2]["outcome"]]),
        json!(["GET /orders/O-9", "", "HTTP 404"])
    );
    assert!(steps[0]["reply"].text().contains(r#""item": "Hovercraft""#));
}
