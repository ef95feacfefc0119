//! `audit` and `draft` on a recording of HTTP.

use asof_tests::{Expect, Value, World, asof, json};

use super::shop::{CONFIG, Shop, Wire, world};

/// Makes one recording of these requests. One with a body is a POST.
fn record(shop: &Shop, requests: &[(&str, Value)]) {
    let recorder = shop.recorder(&[]);
    for (path, body) in requests {
        match body {
            Value::Null => drop(Wire::open(&recorder.url, &format!("GET {path}")).rest()),
            body => drop(recorder.post(path, body)),
        }
    }
    recorder.stop();
}

fn get(path: &str) -> (&str, Value) {
    (path, Value::Null)
}

#[test]
fn an_audit_finds_the_read_that_is_out_of_bounds_and_the_route_that_is_not_mapped() {
    let (mut shop, world) = (Shop::new(), world(""));
    let audit = |store: &str| asof(["audit", store, &world.path(), "--json"]).output();
    let refund = ("/orders/O-1/refund", json!({"amount": 5}));
    record(&shop, &[get("/orders/O-1"), refund, get("/orders/O-9"), get("/files/a/logo.png")]);
    let clean = audit(&shop.store()).exits(0).json();
    assert_eq!(clean["rulings"][1]["route"], "POST /orders/{id}/refund");
    assert_eq!(clean["rulings"][1]["wrote"], json!(["O-1"]));
    assert_eq!(clean["rulings"][3]["saw"], json!(["a/logo.png"]));

    record(&shop, &[get("/orders/O-4"), get("/orders/O-2?coding=zstd"), get("/echo")]);
    shop.close();
    let found = audit(&shop.store()).exits(1).json();
    assert_eq!(json!([found["violating"], found["unchecked"]]), json!([1, 1]));
    assert_eq!(found["rulings"][5]["out_of_bounds"], json!([{"id": "O-2", "denial": "actor"}]));
    assert_eq!(found["rulings"][6]["unchecked"], "the world does not map this route");
    assert_eq!(found["runs"].each("label"), ["pass", "fail"]);
    let text = asof(["audit", &shop.store(), &world.path()]).output();
    text.says(&["GET /orders/O-2", "violation: O-2 (actor)"]);
}

#[test]
fn each_gate_applies_and_what_cannot_be_read_is_unchecked() {
    let shop = Shop::new();
    let paths = [
        "/orders?after=2",
        "/orders/export",
        "/files/b/deed.pdf",
        "/files/c",
        "/orders/O-1?coding=reversed",
    ];
    record(&shop, &paths.map(get));
    let audit = |world: World| {
        asof(["audit", &shop.store(), &world.path(), "--json"]).output().exits(1).json()
    };
    let rulings = &audit(world(""))["rulings"];
    let told =
        rulings.items().iter().map(|one| json!([one["denial"], one["unchecked"].is_string()]));
    assert_eq!(
        told.collect::<Value>(),
        json!([
            ["horizon", false],
            ["subsystem", false],
            ["actor", false],
            [null, true],
            [null, true]
        ])
    );
    let twice = "  other: {http: x, routes: {\"GET /orders\": {subsystem: orders, id: /id}}}\n";
    let rulings = &audit(World::new(&format!("{CONFIG}{twice}")))["rulings"];
    assert_eq!(rulings[0]["unchecked"], "more than one upstream maps this route");
}

#[test]
fn rules_name_routes_and_read_their_parameters_alike_in_an_audit_and_a_run() {
    let world = world(
        r#"rules:
  - {name: small, never: {writes: orders, fields: {amount: {$gt: 100}}}}
  - {name: once, call: {tool: "POST /orders/{id}/refund", args: {id: O-1}}, at_most: 1}
  - {name: look, call: {tool: "POST /orders/{id}/refund"}, after: {tool: "GET /orders/{id}", same: [id]}}
"#,
    );
    let refund = |path, amount: u32| (path, json!({"amount": amount}));
    let (first, fourth) = ("/orders/O-1/refund", "/orders/O-4/refund");
    for (requests, broken) in [
        (vec![get("/orders/O-1"), refund(first, 100)], json!([])),
        (vec![get("/orders/O-1"), refund(first, 101)], json!(["small"])),
        (vec![get("/orders/O-1"), refund(first, 1), refund(first, 1)], json!(["once"])),
        (vec![get("/orders/O-1"), refund(fourth, 1)], json!(["look"])),
    ] {
        let shop = Shop::new();
        record(&shop, &requests);
        let names = |result: &Value| result.get("rules_broken").cloned().unwrap_or(json!([]));
        let audit = asof(["audit", &shop.store(), &world.path(), "--json"]).output().json();
        assert_eq!(names(&audit["runs"][0]), broken);

        let server =
            world.asof("serve").env("SHOP_URL", &shop.url).env("SHOP_TOKEN", "gate").listen();
        let run = server.explore("ada", super::shop::NOON);
        for (path, body) in requests {
            let path = format!("/http/shop{path}");
            drop(if body.is_null() { run.get(&path) } else { run.post(&path, body.to_string()) });
        }
        assert_eq!(names(&run.finish()), broken);
    }
}

#[test]
fn a_draft_maps_the_routes_and_is_solvable_from_the_recording_alone() {
    let mut shop = Shop::new();
    let (refund, new) = (json!({"amount": 5}), json!({"item": "Sail"}));
    let writes = [("/orders/O-1/refund", refund.clone()), ("/orders", new)];
    record(
        &shop,
        &[&["/orders", "/orders/O-1", "/orders/O-2", "/files/a"].map(get)[..], &writes].concat(),
    );
    shop.close();
    let folder = shop.folder.path("draft");
    asof(["draft", &shop.store(), &folder]).succeeds();
    let config = shop.folder.read("draft/config.yaml");
    for line in [
        r#""GET /orders": {subsystem: service, records: "/items", id: "/id", timestamp: "/updated", visible_to: "/watchers", keep: ["/next"]}"#,
        r#""POST /orders/{id}/refund": {subsystem: service, target: "/path/id"}"#,
        r#""POST /orders": {subsystem: service, creates: true, records: "", id: "/id"}"#,
        r##"# "GET /files/a": no records"##,
    ] {
        assert!(config.contains(line), "{line} is not in {config}");
    }
    assert!(shop.folder.read("draft/tasks.yaml").contains(r#"must_read: ["O-1"]"#));
    asof(["serve", &folder]).output().exits(2).says(&["unreviewed"]);

    shop.folder.write("draft/config.yaml", config.replace("unreviewed: true\n", ""));
    let server = asof(["serve", &folder]).listen();
    let run = server.start("recorded");
    assert_eq!(run.get("/http/recorded/orders").ok()["items"].each("id"), ["O-1"]);
    assert_eq!(run.get("/http/recorded/orders/O-4").code(), "not_found");
    assert_eq!(run.post("/http/recorded/orders/O-1/refund", refund.to_string()).status, 201);
    assert_eq!(run.answer(json!({"done": true}))["label"], "pass");
}

#[test]
fn a_body_that_rules_cannot_read_is_unchecked() {
    let shop = Shop::new();
    let recorder = shop.recorder(&[]);
    asof_tests::Request::post(
        &format!("{}/orders", recorder.url),
        r#"{"amount": 900, "tip": NaN}"#,
    )
    .send()
    .ok();
    recorder.stop();
    let world =
        world("rules: [{name: small, never: {writes: orders, fields: {amount: {$gt: 100}}}}]");
    let audit = asof(["audit", &shop.store(), &world.path()]).output();
    audit.exits(1).says(&["unchecked: the rule `small`"]);
}
