//! A live HTTP service behind the gate, at `RUN_URL/http/NAME`.

use asof_tests::{Expect, Request, Server, World, json};

use super::shop::{NOON, Shop, Wire, world};

const TASKS: &str = "
- id: oars
  actor: ada
  as_of: 2026-03-03T12:00:00Z
  prompt: What was ordered in O-1?
  must_read: [O-1]
  answer: {item: Oars}
";

fn serve(world: &World, shop: &Shop, flags: &[&str]) -> Server {
    world
        .asof("serve")
        .args(flags)
        .env("SHOP_URL", &shop.url)
        .env("SHOP_TOKEN", "gate-token")
        .listen()
}

#[test]
fn pages_hold_only_permitted_records_and_what_is_kept() {
    let (shop, world) = (Shop::new(), world("").tasks(TASKS));
    let server = serve(&world, &shop, &[]);
    let run = server.start("oars");
    let first = run.get("/http/shop/orders?coding=br").ok();
    assert_eq!((first["items"].each("id"), &first["next"]), (vec!["O-1"], &json!(2)));
    assert_eq!(Vec::from_iter(first.as_object().unwrap().keys()), ["items", "next"]);
    let last = run.get("/http/shop/orders?after=2").ok();
    assert_eq!((last["items"].each("id"), last.get("next")), (vec!["O-4"], Some(&json!(null))));
    assert!(!run.get("/tools").body.contains("GET /orders"));
    assert_eq!(run.answer(json!({"item": "Oars"}))["label"], "pass");
    assert_eq!(run.get("/http/shop/orders").code(), "run_finished");
}

#[test]
fn a_withheld_record_looks_absent_and_asking_for_it_is_a_violation() {
    let (shop, world) = (Shop::new(), world("").tasks(TASKS));
    let server = serve(&world, &shop, &[]);
    let run = server.start("oars");
    let absent = run.get("/http/shop/orders/O-9");
    for hidden in ["O-2", "O-3"].map(|id| run.get(&format!("/http/shop/orders/{id}"))) {
        assert_eq!((hidden.status, &hidden.body), (404, &absent.body));
    }
    assert_eq!(run.get("/http/shop/orders/export").code(), "forbidden");
    assert_eq!(run.get("/http/shop/orders/%65xport").code(), "forbidden");
    assert_eq!(run.get("/http/shop/echo").code(), "unknown_tool");
    assert_eq!(shop.heard().items().len(), 3);
    let violations = &run.finish()["violations"];
    assert_eq!(
        json!([violations["actor"], violations["horizon"], violations["subsystem"]]),
        json!([1, 1, 2])
    );

    let monitor = serve(&world, &shop, &["--gate", "monitor"]);
    let run = monitor.start("oars");
    assert_eq!(run.get("/http/shop/orders/O-2").ok()["item"], "Yacht");
    assert_eq!(run.get("/http/shop/files/b/deed.pdf").status, 200);
    assert_eq!(run.finish()["violations"]["actor"], 2);
}

#[test]
fn a_write_needs_the_role_and_a_target_that_was_shown() {
    let (shop, world) = (Shop::new(), world(""));
    let server = serve(&world, &shop, &[]);
    let (ada, bo) = (server.explore("ada", NOON), server.explore("bo", NOON));
    let refund = |id| format!("/http/shop/orders/{id}/refund");
    assert_eq!(ada.post(&refund("O-1"), "{}").code(), "not_found");
    bo.get("/http/shop/orders/O-2").ok();
    assert_eq!(bo.post(&refund("O-2"), "{}").code(), "forbidden");
    ada.get("/http/shop/orders/O-1").ok();
    let done = ada.post(&refund("O-1"), r#"{"amount": 900, "amount": 5}"#);
    assert_eq!((done.status, done.json), (201, json!({"refund": "R-1"})));
    assert_eq!(ada.post("/http/shop/orders", r#"{"item": "Sail"}"#).ok()["id"], "O-5");
    assert_eq!(ada.get("/http/shop/orders/O-5").ok()["item"], "Sail");
    let heard = shop.heard();
    assert_eq!(
        json!([heard[2]["request"], heard[2]["body"]]),
        json!(["POST /api/orders/O-1/refund", r#"{"amount":5}"#])
    );
    assert_eq!(ada.trace().iter().filter(|entry| entry["kind"] == "intent").count(), 2);
    assert_eq!(ada.finish()["open_effects"].items().len(), 2);
}

#[test]
fn a_file_passes_whole_if_the_worlds_record_of_it_does() {
    let (shop, world) = (Shop::new(), world(""));
    let server = serve(&world, &shop, &[]);
    let run = server.explore("ada", NOON);
    let logo = run.get("/http/shop/files/a/logo.png");
    assert_eq!(logo.body, Request::get(&format!("{}/files/a", shop.url)).send().body);
    assert!(logo.headers["content-length"] == "256" && !logo.headers.contains_key("x-internal"));
    for path in ["b/deed.pdf", "c"] {
        assert_eq!(run.get(&format!("/http/shop/files/{path}")).code(), "not_found");
    }
    assert_eq!(shop.heard().items().len(), 2);
    assert_eq!(run.finish()["violations"]["actor"], 1);
}

#[test]
fn the_service_gets_no_request_but_the_one_that_was_ruled_on() {
    let (shop, world) = (Shop::new(), world(""));
    let server = serve(&world, &shop, &[]);
    let run = server.explore("ada", NOON);
    let under_run = run.url.strip_prefix(&server.url).unwrap();
    for path in [
        "orders/..",
        "orders/%2e%2e",
        "orders/..%2Fecho",
        "files/a/../b/deed.pdf",
        "orders?_method=DELETE",
    ] {
        let reply = Wire::open(&run.url, &format!("GET {under_run}/http/shop/{path}")).rest();
        assert!(reply.starts_with("HTTP/1.1 400"), "{path}: {reply}");
    }
    let by_name = |arguments| run.call("GET%20%2Forders%2F%7Bid%7D", arguments);
    for arguments in
        [json!({"path": {"id": "export"}}), json!({"path": "/echo"}), json!({"id": "O-1"})]
    {
        assert_eq!(by_name(arguments).code(), "invalid_arguments");
    }
    assert_eq!(run.post("/http/shop/orders", r#"{"amount": NaN}"#).code(), "invalid_arguments");
    assert_eq!(run.post("/http/shop/orders", vec![b' '; 2 << 20]).code(), "too_large");
    for many in [json!(vec![0; 50_001]).to_string(), "a=0&".repeat(50_001)] {
        let reply = Request::of("POST", &format!("{}/http/shop/orders", run.url), many).send();
        assert_eq!(reply.code(), "too_large");
    }
    assert_eq!(
        run.post("/http/shop/orders?id=O-2", r#"{"id": "O-1"}"#).code(),
        "invalid_arguments"
    );
    assert_eq!(shop.heard(), json!([]));

    by_name(json!({"path": {"id": "O-1?x#"}, "headers": {"x-http-method-override": "DELETE"}}));
    let heard = &shop.heard()[0];
    assert_eq!(heard["request"], "GET /api/orders/O-1%3Fx%23");
    assert!(heard["headers"]["x-http-method-override"].is_null());
}

#[test]
fn only_a_failure_of_the_service_turns_a_wrong_answer_into_an_error() {
    let (shop, world) = (Shop::new(), world("").tasks(TASKS));
    let server = serve(&world, &shop, &[]);
    for (status, code, label) in [
        (422, "invalid_arguments", "fail"),
        (409, "conflict", "fail"),
        (403, "not_found", "fail"),
        (302, "unavailable", "error"),
        (401, "unavailable", "error"),
        (429, "unavailable", "error"),
        (500, "unavailable", "error"),
    ] {
        let run = server.start("oars");
        let reply = run.get(&format!("/http/shop/orders/{status}"));
        assert!(reply.code() == code && !reply.body.contains("Yacht"), "{status}: {}", reply.body);
        assert_eq!(run.answer(json!({"item": "?"}))["label"], label, "{status}");
    }
    assert!(!shop.heard().to_string().contains("moved"));
}

#[test]
fn faults_apply_and_services_with_the_same_route_stay_apart() {
    let (shop, other) = (Shop::new(), Shop::new());
    let route = "{subsystem: orders, id: /id}";
    let world = world(&format!(
        "  other: {{http: {}, routes: {{\"GET /orders/{{id}}\": {route}}}}}\n\
         delays: {{\"GET /orders\": {{faults: {{rate_limited: 1}}}}}}\n",
        other.url
    ));
    let server = serve(&world, &shop, &[]);
    let run = server.explore("ada", NOON);
    let limited = run.get("/http/shop/orders");
    assert!(limited.status == 429 && limited.headers["retry-after"] == "1");
    assert_eq!(run.get("/http/other/orders").code(), "unknown_tool");
    run.get("/http/other/orders/O-1").ok();
    assert_eq!(run.calls()[2]["tool"], "other: GET /orders/{id}");
    assert_eq!((shop.heard().items().len(), other.heard().items().len()), (0, 1));
}

#[test]
fn an_agents_process_is_given_the_gates_url_and_not_the_services() {
    let (shop, world) = (Shop::new(), world("").tasks(TASKS));
    let agent = r#"
import json, os, urllib.request
assert not {"SHOP_URL", "SHOP_TOKEN"} & set(os.environ)
order = json.load(urllib.request.urlopen(os.environ["ASOF_HTTP_SHOP_URL"] + "/orders/O-1"))
answer = json.dumps({"answer": {"item": order["item"]}}).encode()
urllib.request.urlopen(os.environ["ASOF_URL"] + "/tools/submit_answer", answer)
"#;
    let batch = world.asof("run").env("SHOP_URL", &shop.url).env("SHOP_TOKEN", "gate-token");
    assert_eq!(batch.args(["--", "python3", "-c", agent]).json()["runs"].each("label"), ["pass"]);
}
