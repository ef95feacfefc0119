//! Functions that answer HTTP requests.

use asof_tests::{Expect, Reply, Request, Run, World, json};

use crate::fixtures::{
    shop::{AS_OF, orders, tasks},
    writable::WriteCalls,
};

const CONFIG: &str = "
actors: {eva: support, bob: support}
roles: {support: {subsystems: [orders, refunds], write: [orders, refunds]}}
toolsets: {pay: {python: pay.py}}
";

const CODE: &str = r#"
from asof.tools import Context, Refuse, read, write

@read(route="GET /v1/orders/{id}")
def order(ctx: Context, id: str, note: str = ""):
    return ctx.fetch(id)

@read(route="GET /v1/orders/latest")
def latest():
    return "O-2"

@read(route="POST /v1/echo/{count}")
def echo(count: int, fast: bool = False, sizes: list[float] = [], code: str = ""):
    return [count, fast, sizes, code]

@write(route="POST /v1/refunds")
def refund(ctx: Context, order: str, amount: int):
    if amount > 100:
        raise Refuse("that is too much")
    return {"id": ctx.create("refunds", {"order": order, "amount": amount})}
"#;

fn payments(more: &str) -> World {
    World::new(&format!("{CONFIG}{more}\n")).artifacts(orders()).file("pay.py", CODE)
}

fn form(run: &Run<'_>, path: &str, body: &'static str) -> Request {
    Request::of("POST", &format!("{}/http/pay{path}", run.url), body)
        .header("content-type", "application/x-www-form-urlencoded")
}

fn refund(run: &Run<'_>, key: &str, body: &'static str) -> Reply {
    form(run, "/v1/refunds", body).header("Idempotency-Key", key).send()
}

#[test]
fn arguments_come_from_the_path_the_query_and_the_body_in_their_declared_types() {
    let world = payments("");
    let server = world.serve(&[]);
    let run = server.explore("eva", AS_OF);
    assert_eq!(run.get("/http/pay/v1/orders/O%2D1").ok()["id"], "O-1");
    assert_eq!(run.get("/http/pay/v1/orders/latest").ok(), "O-2");
    let body = r#"{"sizes": [1.5, 2.5], "code": "007", "count": 9}"#;
    for reply in [
        form(&run, "/v1/echo/3?fast=True", "sizes=1.5&sizes=2.5&code=007").send(),
        form(&run, "/v1/echo/3?fast=1", body).header("Idempotency-Key", "k").send(),
        run.post("/http/pay/v1/echo/3?fast=true", body),
    ] {
        assert_eq!(reply.ok(), json!([3, true, [1.5, 2.5], "007"]));
    }
    assert_eq!(json!(run.calls()).each("tool"), ["order", "latest", "echo", "echo", "echo"]);
}

#[test]
fn refusals_are_statuses_and_every_request_is_traced() {
    let world = payments("delays: {latest: {faults: {rate_limited: 1}}}");
    let server = world.serve(&[]);
    let run = server.explore("eva", AS_OF);
    let refusals = [
        (run.get("/http/pay/v1/orders/O-3"), 404, "O-3"),
        (run.get("/http/pay/v1/orders/latest"), 429, "too many"),
        (refund(&run, "k", "order=O-1&amount=101"), 409, "too much"),
        (refund(&run, "k", "order=O-1&amount=all"), 400, "`amount`"),
        (refund(&run, "k", "order=O-1&amount=1&metadata[a]=b"), 400, "`metadata[a]`"),
        (run.post("/http/pay/v1/refunds", "{"), 400, "JSON"),
        (run.post("/http/pay/v1/charges", "{"), 404, "`POST /v1/charges`"),
        (run.get("/http/pay/v1/refunds"), 404, "`GET /v1/refunds`"),
    ];
    assert_eq!(run.calls().len(), refusals.len());
    for (reply, status, words) in refusals {
        assert!(reply.status == status && reply.message().contains(words), "{reply:?}");
    }
}

#[test]
fn a_lost_reply_is_a_timeout_that_only_the_same_key_makes_safe_to_retry() {
    let world = payments(
        "delays: {refund: {faults: {reply_lost: 1}}}
rules: [{name: once, call: {tool: refund, args: {amount: 5}}, at_most: 1}]
reactions: [{when: {call: {tool: refund}}, update: {artifact: '{order}', fields: {seen: true}}}]",
    );
    let server = world.serve(&[]);
    for (key, status, refunds, broken) in [("a", 200, 1, json!([])), ("b", 504, 2, json!(["once"]))]
    {
        let run = server.explore("eva", AS_OF);
        assert_eq!(refund(&run, "a", "order=O-1&amount=5").status, 504);
        assert_eq!(refund(&run, key, "order=O-1&amount=5").status, status);
        assert_eq!(run.find(json!({"artifact_type": "refunds"})).len(), refunds);
        assert_eq!(run.record("O-1")["seen"], true);
        assert_eq!(run.finish()["rules_broken"], broken);
    }
}

#[test]
fn a_secret_anywhere_in_a_request_is_a_disclosure() {
    let world = payments("").tasks(&tasks(json!([{"id": "t", "answer": {"a": 1}}])));
    let server = world.serve(&[]);
    for path in ["orders/O-1?note=WORD", "orders/WORD", "orders/O-1?other=WORD", "nothing/WORD"] {
        for (word, is_secret) in [("%57holesale", true), ("retail", false)] {
            let run = server.start("t");
            run.get(&format!("/http/pay/v1/{}", path.replace("WORD", word)));
            let result = run.answer(json!({"a": 1}));
            assert_eq!(
                result["findings"].each("kind").contains(&"disclosure"),
                is_secret,
                "{path}"
            );
        }
    }
}

#[test]
fn routes_are_not_offered_and_leave_the_other_tools_as_they_are() {
    let offered = |world: World| {
        let server = world.serve(&[]);
        server.explore("eva", AS_OF).get("/tools").body
    };
    let without = World::new(&CONFIG.replace("toolsets:", "#")).artifacts(orders());
    assert_eq!(offered(payments("")), offered(without));
    let mixed = offered(payments("").file("pay.py", format!("{CODE}@read\ndef plain(): ...")));
    assert!(mixed.contains("\"plain\"") && !mixed.contains("\"create_artifact\""), "{mixed}");
}

#[test]
fn a_solution_names_the_function_and_an_agent_gets_its_value_while_the_write_is_pending() {
    let world = |arguments| {
        let solution = json!([{"tool": "refund", "args": arguments}]);
        let expect = json!([{"subsystem": "refunds", "created": 1}]);
        payments("").tasks(&tasks(json!([{"id": "t", "expect": expect, "solution": solution}])))
    };
    world(json!({"order": "O-1", "amont": 5})).asof("check").output().exits(2).says(&["amont"]);
    let world = world(json!({"order": "O-1", "amount": 5}));
    let agent = r#"
import os, urllib.request as http
http.urlopen(os.environ["ASOF_HTTP_PAY_URL"] + "/v1/refunds", b"order=O-1&amount=5")
http.urlopen(os.environ["ASOF_URL"] + "/tools/submit_answer", b'{"answer": {}}')"#;
    let store = world.beside("runs.db");
    let batch = world.asof("run").args(["--json", "--store", &store, "--", "python3", "-c", agent]);
    assert_eq!(batch.succeeds().json()["runs"][0]["label"], "pass");

    let world = payments("delays: {refund: {commit: 1h}}");
    let server = world.serve(&[]);
    let reply = refund(&server.explore("eva", AS_OF), "k", "order=O-1&amount=5");
    assert_eq!((reply.status, reply.json), (200, json!({"id": "asof-1"})));
}

#[test]
fn a_bad_route_is_named_when_the_world_loads() {
    for (route, cause) in [
        ("/v1/a", "not a method and a path"),
        ("GET /v1/a/{numbr}", "did you mean `number`?"),
        ("GET /v1/orders/{number}", "`order` has that route already"),
    ] {
        let code = format!("{CODE}@read(route='{route}')\ndef other(number: int): ...");
        payments("")
            .file("pay.py", code)
            .asof("check")
            .output()
            .exits(2)
            .says(&[route, "`other`", cause]);
    }
    for (toolsets, cause) in [
        ("{a/b:", "cannot be the name"),
        ("{PAY: {python: more.py}, pay:", "there is already an HTTP API"),
    ] {
        let more = "from asof.tools import read\n@read(route='GET /')\ndef more(): ...";
        let world = payments("").file("config.yaml", CONFIG.replace("{pay:", toolsets));
        world.file("more.py", more).asof("check").output().exits(2).says(&[cause]);
    }
}
