//! Replies that real services give, which the shop repeats as a request's `say` tells it to.

use asof_tests::{Expect, Request, Server, Value, World, asof, json};

use super::shop::{CONFIG, NOON, Proxy, Shop, world};

const THREAD: &str = "      \"POST /notes\": {subsystem: orders, creates: true, records: /items, id: /id, \
     timestamp: /updated, visible_to: /watchers}\n      \"POST /bare\": {subsystem: orders, creates: true, id: /id}\n";

/// The shop writes its own URL in place of `BASE`.
pub(super) fn say(path: &str, status: u16, body: &Value, headers: &[&str]) -> String {
    let script = json!([status, body, headers]).to_string();
    format!("{path}?say={}", String::from_iter(script.bytes().map(|byte| format!("{byte:02x}"))))
}

fn order(id: &str, updated: &str, watcher: &str) -> Value {
    json!({"id": id, "updated": updated, "watchers": [watcher], "item": format!("about {id}")})
}

fn serve(world: &World, shop: &Shop) -> Server {
    world.asof("serve").env("SHOP_URL", &shop.url).env("SHOP_TOKEN", "gate-token").listen()
}

fn audit(shop: &Shop, flags: &[&str]) -> asof_tests::Output {
    asof(["audit", &shop.store(), &world("").path()]).args(flags).output()
}

#[test]
fn older_records_in_a_writes_reply_and_records_within_records_pass_the_gate() {
    let (shop, world) = (Shop::new(), world(THREAD));
    let server = serve(&world, &shop);
    let run = server.explore("ada", NOON);
    let [others, later, mut own] =
        [("N-1", "2026-03-01", "bo"), ("N-2", "2026-04-01", "ada"), ("N-3", "2026-05-01", "ada")]
            .map(|(id, updated, watcher)| order(id, updated, watcher));
    own["quotes"] = json!([others]);
    let thread = json!({"items": [others, later, own]});
    let reply = run.post(&say("/http/shop/notes", 201, &thread, &[]), r#"{"item": "about N-3"}"#);
    assert_eq!(reply.json["items"].each("id"), ["N-3"]);
    assert!(!reply.body.contains("N-1"), "{}", reply.body);
    for bare in [others, json!({"ok": true})] {
        assert_eq!(
            run.post(&say("/http/shop/bare", 200, &bare, &[]), "{}").ok(),
            json!({"accepted": true})
        );
    }
    assert_eq!(
        run.get(&say("/http/shop/orders", 200, &thread, &[])).ok()["items"].each("id"),
        ["N-3"]
    );
}

#[test]
fn the_gate_and_an_audit_agree_on_empty_results_and_on_writes_that_were_not_made() {
    let (shop, world) = (Shop::new(), world(""));
    let (server, recorder) = (serve(&world, &shop), shop.recorder(&[]));
    let run = server.explore("ada", NOON);
    for (status, body) in
        [(200, json!({})), (200, json!({"items": null, "total": 0})), (204, json!(""))]
    {
        let path = say("/orders", status, &body, &[]);
        assert_eq!(run.get(&format!("/http/shop{path}")).status, status);
        recorder.get(&path);
    }
    run.get("/http/shop/orders/O-1").ok();
    recorder.get("/orders/O-1").ok();
    for (status, body, headers, code) in [
        (403, json!({}), &[][..], "not_found"),
        (403, json!({}), &["X-RateLimit-Remaining: 0"], "unavailable"),
        (200, json!({"ok": false, "error": "already_refunded"}), &[], "invalid_arguments"),
        (500, json!({}), &[], "unavailable"),
    ] {
        let path = say("/orders/O-1/refund", status, &body, headers);
        assert_eq!(run.post(&format!("/http/shop{path}"), "{}").code(), code);
        recorder.post(&path, &json!({}));
    }
    recorder.stop();
    let told =
        audit(&shop, &[]).exits(0).says(&["tried to write O-1", "answered 403", "answered 500"]);
    assert!(!told.mentions("wrote") && !told.mentions("did not answer"));

    // The write may have moved the record's time, so this is neither shown nor a violation.
    let moved = say("/http/shop/orders/O-1", 200, &order("O-1", "2099-01-01", "ada"), &[]);
    assert_eq!(run.get(&moved).code(), "unavailable");
    assert_eq!(run.finish()["violations"]["horizon"], 0);
}

#[test]
fn absolute_links_lead_back_through_the_gate_the_recorder_and_a_replay() {
    let (mut shop, world) = (Shop::new(), world(""));
    let page = json!({"items": [], "next": "BASE/orders?after=1"});
    let first = say("/orders", 200, &page, &["Link: <BASE/orders?after=1>; rel=next"]);
    let link = |base: &str| format!("<{base}/orders?after=1>; rel=next");

    let server = serve(&world, &shop);
    let run = server.explore("ada", NOON);
    let gated = run.get(&format!("/http/shop{first}"));
    assert_eq!(gated.headers["link"], link(&format!("{}/http/shop", run.url)));
    assert_eq!(Request::get(gated.json["next"].text()).send().ok()["items"], json!([]));

    let recorder = shop.recorder(&[]);
    let recorded = recorder.get(&first);
    assert_eq!(recorded.headers["link"], link(&recorder.url));
    assert!(recorded.json["next"].text().starts_with(&shop.url));
    audit(&shop, &[]).exits(1).says(&["outside the recording"]);
    recorder.get("/orders?after=1").ok();
    recorder.stop();
    assert_eq!(audit(&shop, &["--json"]).json()["unchecked"], 0);

    shop.close();
    let replay = Proxy::replay(&shop.store());
    let replayed = replay.get(&first);
    assert_eq!(replayed.headers["link"], link(&replay.url));
    assert_eq!(
        Request::get(replayed.json["next"].text()).send().ok()["items"].each("id"),
        ["O-2", "O-3"]
    );
}

#[test]
fn an_audit_reads_all_of_a_reply() {
    let shop = Shop::new();
    let recorder = shop.recorder(&[]);
    let hidden = order("O-2", "2026-03-01", "bo");
    for (status, body) in [
        (200, json!({"items": [], "related": [hidden]})),
        (409, json!({"conflicts_with": hidden})),
        (200, json!({"items": [], "people": [{"name": "Bo", "pay": 90}]})),
        (200, json!({"items": [], "summary": "Bo has ordered a yacht"})),
        (404, json!({"message": "Did you mean O-7?"})),
        (404, json!({"message": "There is no such page."})),
    ] {
        recorder.get(&say("/orders", status, &body, &[]));
    }
    recorder.stop();
    let found = audit(&shop, &["--json"]).exits(1).json();
    let told = found["rulings"]
        .items()
        .iter()
        .map(|one| json!([one["denial"], one["unchecked"].is_string()]));
    assert_eq!(
        told.collect::<Value>(),
        json!([
            ["actor", false],
            ["actor", false],
            [null, true],
            [null, true],
            [null, true],
            [null, false]
        ])
    );
}

#[test]
fn an_audit_and_a_draft_name_each_actor_and_each_service() {
    let (shop, other) = (Shop::new(), Shop::new());
    for (actor, service) in [("ada", &shop), ("bo", &other), ("cy", &shop)] {
        let recorder = Proxy::of(asof([
            "record",
            "--http",
            &service.url,
            "--actor",
            actor,
            "--store",
            &shop.store(),
        ]));
        recorder.get("/orders/O-3").ok();
        recorder.stop();
    }
    shop.recorder(&[]).stop();
    audit(&shop, &["--actor", "bo"])
        .says(&["recorded as ada, held to bo", "created or changed after the as-of time"]);
    assert_eq!(audit(&shop, &["--json"]).json()["runs"][3]["label"], Value::Null);
    let names = [&shop, &other]
        .map(|one| format!("a recording of {},", one.url.split('/').nth(2).unwrap()));
    asof(["trace", &shop.store()]).succeeds().says(&[&names[0], &names[1]]);
    assert!(Proxy::replay(&shop.store()).get("/orders/O-3").message().contains("--run"));
    asof(["draft", &shop.store(), &shop.folder.path("draft")]).succeeds();
    assert!(
        shop.folder
            .read("draft/config.yaml")
            .contains("\"ada\": user\n  \"bo\": user\n  \"cy\": user\n")
    );
}

#[test]
fn a_file_is_withheld_from_a_role_that_may_not_see_all_of_its_record() {
    let shop = Shop::new();
    let config = CONFIG.replace(
        "intern: {subsystems: [files]}",
        "intern: {subsystems: [files], hide: {files: [pay]}}",
    );
    let file = json!({"id": "a", "subsystem": "files", "timestamp": "2026-01-01", "pay": 90});
    let world = World::new(&config).artifacts(json!([file]));
    let server = serve(&world, &shop);
    let status = |actor| server.explore(actor, NOON).get("/http/shop/files/a").status;
    assert_eq!(["ada", "cy"].map(status), [200, 404]);
}

#[test]
fn the_page_of_an_audit_says_only_what_is_so() {
    let (shop, world) = (Shop::new(), world(""));
    let page = |name: &str| {
        let (store, page) = (shop.store(), shop.folder.path(name));
        asof(["audit", &store, &world.path(), "--html", &page]).output().exits(1)
    };
    shop.recorder(&[]).stop();
    let recorder = shop.recorder(&[]);
    recorder.get("/echo");
    page("unchecked.html");
    for path in ["/orders/O-1", "/orders/O-3", "/orders/500"] {
        recorder.get(path);
    }
    recorder.post(&say("/orders/O-1/refund", 403, &json!({}), &[]), &json!({}));
    recorder.stop();
    page("audit.html");
    asof(["report", &shop.store(), "--html", &shop.folder.path("record.html")]).output();
    crate::report::check_in_browser("audits.py", shop.folder.root());
}
