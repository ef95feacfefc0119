//! Credentials pass between the client and the service, and never reach the store.

use std::fs;

use asof_tests::{Expect, Request, Signal, asof};

use super::shop::{NOON, Proxy, Shop, calls, play, world};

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
    let login = |secret| serde_json::json!({"client_secret": secret, "card": "SECRET-card"});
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
