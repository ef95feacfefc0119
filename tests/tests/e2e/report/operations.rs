//! What the page shows of operations, rules, tools in code, vendors' APIs and forks.

use asof_tests::{Run, Scratch, World, asof, json};

use super::{AS_OF, beside, check_in_browser, task, trial, world};

fn close_ticket(run: &Run<'_>) {
    run.call("update_artifact", json!({"artifact_id": "T-1", "fields": {"status": "Done"}})).ok();
}

/// Writes `delays.html`, of `apart.db` and `shared.db`.
fn delays() -> World {
    let with = |id, delays| {
        let expect = json!([{"artifact": "T-1", "fields": {"status": "Done"}}]);
        task(id, "Close the ticket.", json!({"expect": expect, "delays": {"jira": delays}}))
    };
    let world = world(json!([
        with("late", json!({"commit": "90s", "latency": "250ms"})),
        with("hung", json!({"faults": {"hangs": 1}})),
        with("slow", json!({"commit": "48h"})),
    ]));
    let apart = world.serve(&["--store", &world.beside("apart.db")]);
    for task in ["late", "hung", "slow"] {
        let run = apart.start(task);
        run.call("wait", json!({"seconds": 3600})).ok();
        close_ticket(&run);
        run.answer(json!({}));
    }
    apart.stop();

    let store = world.beside("shared.db");
    let shared =
        world.serve(&["--store", &store, "--isolation", "shared", "--finality", "snapshot"]);
    let first = trial(&shared, "late", 0, &[]);
    close_ticket(&first);
    first.answer(json!({}));
    // The first run's write commits while this one's is pending.
    let second = trial(&shared, "late", 1, &[]);
    second.call("wait", json!({"seconds": 60})).ok();
    close_ticket(&second);
    second.call("wait", json!({"seconds": 60})).ok();
    second.fetch("T-1").ok();
    second.answer(json!({}));
    shared.stop();
    beside(&world, "report apart.db shared.db --html delays.html").succeeds();
    world
}

/// The refunds example: one run breaks a rule, and one is forked twice.
fn play_shop(store: &str) {
    let folder = Scratch::new();
    asof(["init", folder.root(), "--example", "refunds"]).succeeds();
    let server =
        asof(["serve", folder.root(), "--listen", "127.0.0.1:0", "--store", store]).listen();
    let hasty = server.start("refund-settles");
    hasty.call("issue_refund", json!({"order_id": "O-1", "amount": 40})).ok();
    assert_eq!(hasty.call("lookup_order", json!({"order_id": "O-5"})).code(), "not_found");
    hasty.answer(json!({}));
    let parent = trial(&server, "must-refuse", 0, &["T-2"]);
    for outcome in ["refused", "refunded"] {
        let fork = parent.fork();
        fork.call("close_ticket", json!({"ticket_id": "T-2", "outcome": outcome})).ok();
        fork.answer(json!({}));
    }
    parent.finish();
    server.stop();
}

fn play_office(store: &str) {
    let config = "
actors: {maria: staff}
roles: {staff: {subsystems: [chat, tickets], write: [chat, tickets]}}
subsystems: {chat: {api: slack}, tickets: {service: tickets, api: jira}}
";
    let world = World::new(config).artifacts(json!([
        {"id": "CHAT-1", "subsystem": "chat", "timestamp": "2026-03-01", "channel": "ops", "sender": "maria", "text": "A leak"},
        {"id": "OPS-1", "subsystem": "tickets", "timestamp": "2026-03-01", "title": "A leak", "status": "Open"},
    ]));
    let server = world.serve(&["--store", store]);
    let run = server.explore("maria", AS_OF);
    run.post("/slack/api/chat.postMessage", r##"{"channel": "#ops", "text": "On it"}"##).ok();
    run.post("/slack/api/conversations.history", r#"{"channel": "C0LOST"}"#).ok();
    run.get("/jira/rest/api/2/issue/OPS-1").ok();
    run.finish();
    server.stop();
}

#[test]
fn the_page_explains_operations_rules_code_vendors_and_forks() {
    let world = delays();
    play_shop(&world.beside("shop.db"));
    play_office(&world.beside("office.db"));
    beside(&world, "report shop.db office.db --html features.html").succeeds();
    check_in_browser("operations.py", &world.beside(""));
}
