//! What `check` says of code that cannot load, and the code's part in a world.

use asof_tests::{Expect, World, json, repository};

use crate::fixtures::shop::{AS_OF, CODE, shop, tasks};

#[test]
fn check_names_the_file_and_the_cause() {
    let tool =
        |signature: &str| format!("from asof.tools import read\n@read\ndef f({signature}): ...");
    for (code, causes) in [
        ("import no_such_package".into(), ["shop.py", "no_such_package"]),
        ("\ndef f(:".into(), ["shop.py:2", "SyntaxError"]),
        (tool("size"), ["shop.py", "size"]),
        (tool("when: complex"), ["shop.py", "when"]),
        ("import os; os._exit(3)".into(), ["shop.py", "exit status: 3"]),
    ] {
        let said = shop("").file("shop.py", &code).asof("check").output().exits(2).stderr;
        assert!(causes.iter().all(|cause| said.contains(cause)), "{code}: {said}");
    }
    let said = shop("").asof("check").env("ASOF_PYTHON", "no-such-python").output().exits(2).stderr;
    assert!(said.contains("cannot start `no-such-python`") && said.contains("shop.py"), "{said}");
    let world =
        shop("").tasks(&tasks(json!([{"id": "t", "expect": [{"check": "books_balanse"}]}])));
    assert!(world.asof("check").output().exits(2).stderr.contains("did you mean `books_balance`?"));
}

#[test]
fn the_code_and_what_it_imports_from_the_world_are_part_of_the_digest() {
    let digest = |code: &str, helper: &str| {
        let world =
            shop("").file("shop.py", format!("import helper\n{code}")).file("helper.py", helper);
        let server = world.serve(&[]);
        server.explore("eva", AS_OF).trace()[0]["world"].text().to_owned()
    };
    let usual = digest(CODE, "A = 1\n");
    assert_eq!(usual, digest(&CODE.replace('\n', "\r\n"), "A = 1\r\n"));
    assert_ne!(usual, digest(&CODE.replace("amount > left", "amount >= left"), "A = 1\n"));
    assert_ne!(usual, digest(CODE, "A = 2\n"));
}

#[test]
fn a_toolset_in_javascript_speaks_the_same_protocol() {
    let config = "actors: {eva: support}\nroles: {support: {subsystems: [orders], write: [orders]}}\ntoolsets: {shop: {command: [node, toolset.js]}}";
    let world = World::new(config)
        .artifacts(json!([{"id": "O-1", "subsystem": "orders", "timestamp": "2026-03-01", "status": "open"}]))
        .file("toolset.js", std::fs::read(repository().join("examples/toolset.js")).unwrap());
    let server = world.serve(&[]);
    let (run, order) = (server.explore("eva", AS_OF), json!({"order_id": "O-1"}));
    run.call("cancel_order", order.clone()).ok();
    assert_eq!(run.call("cancel_order", order.clone()).code(), "conflict");
    assert_eq!(run.call("lookup_order", order).ok()["status"], "cancelled");
    assert_eq!(run.call("lookup_order", json!({"order_id": "O-2"})).code(), "not_found");
}
