//! Credentials pass between the client and the service, and never reach the store.

use std::fs;

use asof_tests::{Expect, Request, Signal, Value, asof, json};

use super::{
    scripted::say,
    shop::{NOON, Proxy, Shop, Wire, calls, play, world},
};

const KEY: &str = "x7Kq9SECRET2LmW4vT8b";

#[track_caller]
fn assert_holds_no_secret(store: &str) {
    for file in [store.to_owned(), format!("{store}-wal")] {
        let bytes = fs::read(file).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        // The second is `ada:SECRET` in Base64.
        let found = ["SECRET", "YWRhOlNFQ1JF"].into_iter().find_map(|secret| text.find(secret));
        assert_eq!(found.map(|at| text[text.floor_char_boundary(at.saturating_sub(200))..at + 9].to_owned()), None);
    }
}

#[test]
fn a_clients_credentials_and_their_echoes_stay_out_of_a_recording() {
    let mut shop = Shop::new();
    let recorder = shop.recorder(&["--redact", "/card"]);
    let echoed = ["SECRET/token+1", "SECRET-cookie", "SECRET-header", "SECRET query/1"];
    play("secretive", &recorder.url).says(&echoed);
    assert!(!recorder.end(Signal::SIGKILL).mentions("SECRET"));
    assert_holds_no_secret(&shop.store());
    let calls = calls(&shop.store());
    assert_eq!(calls[0]["arguments"]["body"]["user"], "ada");
    assert_eq!(calls[0]["reply"]["headers"]["set-cookie"], "sid=[redacted]; Path=/");
    assert!(calls[4]["reply"]["body"].text().contains("python-requests"));
    assert!(calls.iter().all(|call| call["reply"]["base64"].is_null()));

    shop.close();
    let replay = Proxy::replay(&shop.store());
    let login = |secret| json!({"client_secret": secret, "card": "SECRET-card"});
    let login = |secret| {
        let request = Request::post(&format!("{}/login", replay.url), login(secret).to_string());
        request.header("cookie", "sid=another").send()
    };
    assert_eq!(login("SECRET-json").ok()["access_token"], "[redacted]");
    assert_eq!(login("another").code(), "not_found");
}

#[test]
fn the_recorders_own_credentials_are_added_and_not_stored() {
    let shop = Shop::new();
    let url = shop.url.replace("//", "//ada:${PASS}@") + "?sig=SECRET-base";
    let record =
        asof(["record", "--http", &url, "--header", "X-Till: ${TILL}", "--store", &shop.store()]);
    let recorder = Proxy::of(record.env("PASS", "SECRET-pass").env("TILL", "SECRET-till"));
    Request::get(&format!("{}/echo?a=1", recorder.url)).header("x-till", "mine").send().ok();
    assert!(!recorder.stop().mentions("SECRET"));
    let heard = &shop.heard()[0];
    assert_eq!(heard["request"], "GET /api/echo?a=1&sig=SECRET-base");
    assert_eq!(heard["headers"]["x-till"], "SECRET-till");
    assert_eq!(heard["headers"]["authorization"], "Basic YWRhOlNFQ1JFVC1wYXNz");
    assert_holds_no_secret(&shop.store());
}

#[test]
fn a_gated_run_neither_stores_credentials_nor_shows_the_gates() {
    let shop = Shop::new();
    let world = world("      \"GET /echo\": {subsystem: orders, id: /said/2}\n");
    let serve = world.asof("serve").args(["--store", &shop.store()]);
    let server = serve.env("SHOP_URL", &shop.url).env("SHOP_TOKEN", "SECRET-gate").listen();
    let run = server.explore("ada", NOON);
    for path in
        ["echo?token=SECRET-query", "nothing?key=SECRET-key", "orders/500?sig=SECRET-signed"]
    {
        let request = Request::get(&format!("{}/http/shop/{path}", run.url));
        let reply = request
            .header("cookie", "sid=SECRET-cookie")
            .header("authorization", "SECRET-own")
            .send();
        assert!(!reply.body.contains("SECRET-gate"), "{}", reply.body);
    }
    let heard = &shop.heard()[0]["headers"];
    assert!(heard["authorization"] == "Bearer SECRET-gate" && heard["cookie"].is_null());
    assert!(!server.stop().mentions("SECRET"));
    assert_holds_no_secret(&shop.store());
}

#[test]
fn a_key_in_a_path_is_not_stored_and_still_tells_requests_apart() {
    let mut shop = Shop::new();
    let recorder = shop.recorder(&[]);
    let missing = |key: &str| format!("/bot123:{key}1/getMe");
    assert_eq!(recorder.get(&missing(KEY)).status, 404);
    for (n, status, field) in [(2, 200, "topic"), (3, 404, "id")] {
        let (key, path) = (format!("{n}{KEY}"), format!("/hooks/{n}{KEY}"));
        let body = json!({field: key, "url": format!("BASE{path}")});
        let reply = recorder.get(&say(&path, status, &body, &[&format!("Location: BASE{path}")]));
        assert_eq!(reply.json[field], key);
    }
    let mut stream = Wire::open(&recorder.url, &format!("GET /events/4{KEY}"));
    stream.until("data:");
    assert!(!recorder.end(Signal::SIGKILL).mentions("SECRET"));
    assert_holds_no_secret(&shop.store());
    assert_eq!(calls(&shop.store())[0]["tool"], "GET /bot123:[redacted]/getMe");

    shop.close();
    let replay = Proxy::replay(&shop.store());
    assert_eq!(replay.get(&missing(KEY)).json["error"], "no such thing");
    assert_eq!(replay.get(&missing("a1b2c3d4e5f6a7b8")).code(), "not_found");
}

#[test]
fn a_key_in_the_path_of_the_base_url_is_not_stored_and_links_still_lead_back() {
    let mut shop = Shop::new();
    let (url, next) = (format!("{}/{KEY}", shop.url), format!("BASE/{KEY}/orders?after=1"));
    let path = say("/orders", 200, &json!({"items": [], "next": next}), &[]);
    let link = |base: &str| format!("{base}/orders?after=1");

    let (world, gated) = (world(""), shop.folder.path("gated.db"));
    let serve = world.asof("serve").args(["--store", &gated]);
    let server = serve.env("SHOP_URL", &url).env("SHOP_TOKEN", "gate-token").listen();
    let run = server.explore("ada", NOON);
    let base = format!("{}/http/shop", run.url);
    assert_eq!(run.get(&format!("/http/shop{path}")).ok()["next"], link(&base));
    let echo = say("/http/shop/orders", 200, &json!({"items": [], "next": KEY}), &[]);
    assert_eq!(run.get(&echo).ok()["next"], "[redacted]");
    assert!(!server.stop().mentions("SECRET"));
    assert_holds_no_secret(&gated);

    let recorder = Proxy::of(asof(["record", "--http", &url, "--store", &shop.store()]));
    recorder.get(&path).ok();
    assert!(!recorder.stop().mentions("SECRET"));
    assert_holds_no_secret(&shop.store());
    shop.close();
    let replay = Proxy::replay(&shop.store());
    assert_eq!(replay.get(&path).ok()["next"], link(&replay.url));
}

#[test]
fn an_id_that_the_service_shows_stays_and_an_audit_does_not_guess_at_another() {
    let [shown, unshown, fixed] =
        [1, 2, 3].map(|n| format!("{n}f0c9a1e-77b2-4d3c-9e41-0a6b8c2d7f13"));
    let (shop, world) = (
        Shop::new(),
        world(&format!("      \"GET /orders/{fixed}\": {{subsystem: books, id: /id}}\n")),
    );
    let recorder = shop.recorder(&[]);
    for (id, updated) in [(&shown, "2026-03-01"), (&unshown, "2099-01-01")] {
        let order = json!({"id": id, "updated": updated, "watchers": ["ada"]});
        let read = || recorder.get(&say(&format!("/orders/{id}"), 200, &order, &[])).ok();
        let refund = say(&format!("/orders/{id}/refund"), 200, &json!({}), &[]);
        if *id == shown {
            read();
        }
        recorder.post(&refund, &json!({})).ok();
        read();
    }
    recorder.get(&say(&format!("/files/{KEY}"), 403, &json!({}), &[]));
    recorder.get(&format!("/orders/{fixed}"));
    recorder.stop();
    let found = asof(["audit", &shop.store(), &world.path(), "--json"]).output().exits(1).json();
    let rulings = found["rulings"].items().iter();
    let told = rulings.map(|one| json!([one["tool"], one["unchecked"].is_string()]));
    assert_eq!(
        told.collect::<Value>(),
        json!([
            [format!("GET /orders/{shown}"), false],
            [format!("POST /orders/{shown}/refund"), false],
            [format!("GET /orders/{shown}"), false],
            ["POST /orders/[redacted]/refund", true],
            [format!("GET /orders/{unshown}"), true],
            ["GET /files/[redacted]", true],
            ["GET /orders/[redacted]", true],
        ])
    );
    assert_eq!(found["violating"], 0);
}
