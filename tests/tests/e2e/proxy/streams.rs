//! Replies that take their time. The shop sends the rest of one only once the client has its start.

use asof_tests::{Expect, Signal, asof, eventually, json};

use super::shop::{Proxy, Shop, Wire, calls, world};

const LAST_CHUNK: &str = "\r\n0\r\n\r\n";

#[test]
fn a_stream_passes_as_it_comes_and_is_stored_before_its_end() {
    let shop = Shop::new();
    let recorder = shop.recorder(&[]);
    for (path, start, end) in
        [("/events", "SECRET-event", LAST_CHUNK), ("/orders/O-2?slow=1", "{\"id\"", "}")]
    {
        let mut wire = Wire::open(&recorder.url, &format!("GET {path}"));
        wire.until(start);
        shop.release();
        assert!(wire.rest().ends_with(end));
    }
    recorder.end(Signal::SIGKILL);
    let events = "data: {\"n\":1,\"token\":\"[redacted]\"}\n\ndata: done\n\n";
    assert_eq!(Proxy::replay(&shop.store()).get("/events").body, events);
    let audit =
        asof(["audit", &shop.store(), &world("").path(), "--json"]).output().exits(1).json();
    assert_eq!(audit["rulings"].each("tool"), ["GET /events", "GET /orders/O-2"]);
    assert_eq!(audit["rulings"][1]["denial"], "actor");
    let steps = super::shop::page_steps(&shop);
    assert_eq!(steps.each("at"), audit["rulings"].each("at"));
}

#[test]
fn a_stream_that_a_kill_cuts_is_unchecked() {
    let shop = Shop::new();
    let recorder = shop.recorder(&[]);
    let mut wire = Wire::open(&recorder.url, "GET /orders/O-2?slow=1");
    wire.until("{\"id\"");
    recorder.end(Signal::SIGKILL);
    let audit = asof(["audit", &shop.store(), &world("").path()]).output();
    audit.exits(1).says(&["GET /orders/O-2", "unchecked: the recording ends within"]);
}

#[test]
fn a_reply_that_breaks_off_is_traced_and_never_looks_whole() {
    let shop = Shop::new();
    let recorder = shop.recorder(&[]);
    let begin = |request, start| {
        let mut wire = Wire::open(&recorder.url, request);
        wire.until(start);
        wire
    };
    let cut = begin("GET /cut", "half");
    shop.release();
    assert!(cut.rest().contains("content-length: 9"));
    drop(begin("GET /events?left", "\n\n"));
    eventually("the call of the client that left", || {
        (calls(&shop.store()).len() == 2).then_some(())
    });
    let open = begin("GET /events", "\n\n");
    recorder.stop();
    assert!(!open.rest().ends_with(LAST_CHUNK));
    let told =
        |call: &asof_tests::Value| json!([call["reply"]["broke_off"], call["outcome"]["outage"]]);
    let told: Vec<_> = calls(&shop.store()).iter().map(told).collect();
    assert_eq!(json!(told), json!([[true, true], [true, null], [true, true]]));
    let replay = Proxy::replay(&shop.store());
    let replayed = Wire::open(&replay.url, "GET /events").rest();
    assert!(replayed.contains("data: {") && !replayed.ends_with(LAST_CHUNK), "{replayed}");
}
