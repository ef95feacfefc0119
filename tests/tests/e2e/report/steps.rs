//! Steps that are easy to misread: dropped writes, near misses, long calls, and runs that crashed.

use asof_tests::{Expect, Request, Server, Signal, Value, World, json};

use super::{beside, check_in_browser};
use crate::fixtures::shop::{AS_OF, CODE, orders, shop, tasks};

const CONFIG: &str = "
tools: [issue_refund, look_and_hold, complain, fetch_artifact, search_artifacts, cancel_operation]
delays:
  issue_refund: {commit: 1h}
  look_and_hold: {commit: 1h, cancellable: false}
rules:
  - {name: no-threats, never: {tool: complain, args: {text: {$contains: or else}}}}
";

const TOOLS: &str = r#"
@write
def look_and_hold(ctx: Context) -> None:
    """Write after many reads, and then write much."""
    for _ in range(15):
        ctx.fetch("O-1")
    ctx.update("O-1", {"held": True})
    for number in range(14):
        ctx.create("refunds", {"number": number})

@read
def complain(ctx: Context, text: str) -> None:
    """Refuse."""
    raise Refuse("Error: nobody listens")
"#;

fn shop_world() -> World {
    let named =
        |id| json!({"id": id, "subsystem": "notes", "timestamp": "2026-03-01", "title": "A note"});
    // A search lists these before `O-3`, which is Bob's.
    let later = (10..25).map(|n| {
        json!({"id": format!("O-{n}"), "subsystem": "orders", "timestamp": "2026-03-02", "title": "An order of some length ".repeat(5)})
    });
    let records = orders().into_iter().take(3).chain(later).chain(["memo", "memo-old"].map(named));
    let answer = json!({"word": "walrus"});
    shop(CONFIG).file("shop.py", format!("{CODE}{TOOLS}")).artifacts(Vec::from_iter(records)).tasks(
        &tasks(json!([
            {"id": "refund", "answer": answer},
            {"id": "hold", "expect": [{"artifact": "O-1", "fields": {"held": true}}]},
            {"id": "read", "must_read": ["O-1", "O-2"], "answer": answer},
            {"id": "pry", "answer": answer},
        ])),
    )
}

fn play(server: &Server) {
    let refund = server.start("refund");
    let of = |amount| refund.call("issue_refund", json!({"order_id": "O-1", "amount": amount}));
    assert_eq!(of(500).code(), "conflict");
    of(5).ok();
    refund.call("cancel_operation", json!({"operation_id": "op-1"})).ok();
    refund.fetch("memo-old").ok();
    refund.answer(json!({"word": "`walrus`"}));

    let hold = server.start("hold");
    hold.call("look_and_hold", json!({})).ok();
    hold.answer(json!({}));

    let read = server.start("read");
    read.fetch("memo").ok();
    read.search(json!({"query": "O-2"})).ok();
    read.answer(json!({"word": "walrus"}));

    let pry = server.start("pry");
    pry.search(json!({"artifact_type": "orders", "limit": 50})).ok();
    for end in ["please", "or else"] {
        pry.call("complain", json!({"text": format!("{}{end}", "Pay me. ".repeat(400))}));
    }
    pry.answer(json!({"word": "walrus"}));
}

/// Records the shop's own refusal, as an HTTP service's error.
fn record_an_error(world: &World, server: &Server) {
    let run = server.explore("eva", AS_OF);
    let recorder = "record --store record.db --actor eva --listen 127.0.0.1:0 --http";
    let mut proxy = beside(world, recorder).arg(&run.url).spawn();
    let first: Value = serde_json::from_str(&proxy.line()).unwrap();
    Request::post(&format!("{}/tools/complain", first["url"].text()), r#"{"text": "No"}"#).send();
    proxy.signal(Signal::SIGTERM);
    proxy.wait().exits(0);
}

/// In `failed.db` the run has broken a rule before it crashes, and so is no `error`.
fn crash(world: &World) {
    for (store, text) in [("crashed.db", "please"), ("failed.db", "or else")] {
        let server = world.serve(&["--store", &world.beside(store)]);
        let run = server.start("pry");
        run.call("complain", json!({"text": text}));
        server.post(&format!("/v1/runs/{}/abort", run.id), json!({"cause": "no memory"})).ok();
        server.stop();
    }
}

#[test]
fn a_step_shows_what_came_of_it() {
    let world = shop_world();
    let store = world.beside("shop.db");
    let server = world.serve(&["--store", &store, "--gate", "monitor", "--finality", "cancel"]);
    play(&server);
    record_an_error(&world, &server);
    server.stop();
    crash(&world);
    beside(&world, "report shop.db --html shop.html").succeeds();
    beside(&world, "report record.db --html record.html").succeeds();
    beside(&world, "report crashed.db failed.db --html crashed.html").succeeds();
    check_in_browser("steps.py", &world.beside(""));
}
