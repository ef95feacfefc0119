//! What a copy holds, and which of its changes are traced.

use super::*;

#[test]
fn a_copy_lacks_later_rows_and_their_children_and_has_the_setup_with_no_trigger_run() {
    let setup = json!([{"artifact": "orders/1", "fields": {"status": "shipped"}}, {"create": {"id": "orders/9", "customer_id": "c17"}}]);
    let world = shop("", json!({"setup": setup}));
    let server = world.serve(&[]);
    let (run, copy) = open(&server);
    assert_eq!(column(&copy, "SELECT id || status FROM orders"), "1shipped 2paid 9new");
    assert_eq!(
        [column(&copy, "SELECT item FROM lines"), column(&copy, "SELECT line FROM log")],
        ["lamp", "a a"]
    );
    assert_eq!(
        column(&copy, "SELECT count(*) FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'"),
        "6"
    );
    assert_eq!(run.fetch("orders/9").ok()["artifact"]["status"], "new");

    // It has the key of a row that was cut, and a time before the task's.
    copy.execute_batch("INSERT INTO orders VALUES (3, 'c17', 'paid', '2020-01-01', NULL)").unwrap();
    run.finish();
    assert_eq!(changes(&run), ["insert orders/3"]);
}

#[test]
fn with_no_time_actor_or_roles_nothing_is_cut_and_baselines_still_pair() {
    let world = shop("", json!({"as_of": null, "actor": null}));
    Connection::open(world.beside("shop.db"))
        .unwrap()
        .execute_batch("UPDATE orders SET placed_at = '2020-01-01'")
        .unwrap();
    let digests = [(); 2].map(|()| {
        let server = world.serve(&[]);
        let (run, copy) = open(&server);
        assert_eq!(
            (column(&copy, "SELECT id FROM orders"), &run.brief()["real_clock"]),
            ("1 2 3".into(), &json!(true))
        );
        copy.execute_batch(&format!("{REFUND}; DELETE FROM customers WHERE id = 'c18' AND 0"))
            .unwrap();
        let result = run.finish();
        assert_eq!(result["label"], "pass", "{result}");
        result["task_digest"].clone()
    });
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn each_committed_change_is_traced_at_the_next_call_and_an_open_transaction_holds_nothing_up() {
    let world = shop("", json!({}));
    let server = world.serve(&[]);
    let (run, copy) = open(&server);
    let step = |sql: &str| {
        let before = changes(&run).len();
        copy.execute_batch(sql).unwrap();
        run.brief();
        changes(&run).split_off(before)
    };
    assert_eq!(step("BEGIN EXCLUSIVE; UPDATE orders SET status = 'held' WHERE id = 1"), [""; 0]);
    assert_eq!(step("COMMIT"), ["update orders/1"]);
    assert_eq!(
        step(
            "UPDATE orders SET updated_at = 'now'; CREATE TABLE checkpoints AS SELECT 1; ALTER TABLE orders ADD note"
        ),
        [""; 0]
    );
    assert_eq!(
        step("UPDATE orders SET status = NULL WHERE id = 1; UPDATE lines SET item = 'a/b'"),
        ["delete lines/1/lamp", "insert lines/1/a%2Fb", "update orders/1"]
    );
    assert_eq!(step("INSERT INTO log VALUES ('a')"), ["insert log/new-1"]);
    assert_eq!(step("DELETE FROM log WHERE rowid = 1; VACUUM").len(), 1);
    assert_eq!(step("PRAGMA journal_mode = DELETE; DROP TABLE lines"), ["delete lines/1/a%2Fb"]);
    assert_eq!(
        step("CREATE TABLE notes (id INTEGER PRIMARY KEY); INSERT INTO notes VALUES (5)"),
        ["insert notes/5"]
    );
    let updates = Vec::from_iter(run.calls().into_iter().filter(|call| call["tool"] == "update"));
    assert_eq!(
        [0, 1].map(|at| updates[at]["arguments"]["fields"].clone()),
        [json!({"status": "held"}), json!({"status": null})]
    );
}

#[test]
fn no_write_is_missed_however_soon_it_follows_a_reading() {
    let world = shop("", json!({}));
    let server = world.serve(&[]);
    let (run, pooled) = open(&server);
    let mut pooled = Some(pooled);
    for number in 0..60 {
        // At first one connection stays open, and then each write has its own, which leaves no log behind.
        pooled = pooled.filter(|_| number < 30);
        Connection::open(run.env["SHOP_DB"].text())
            .unwrap()
            .execute("UPDATE orders SET status = ? WHERE id = 1", [number])
            .unwrap();
        run.brief();
    }
    assert_eq!(changes(&run).len(), 60);
}

#[test]
fn in_a_conversation_migrations_belong_to_the_start_and_the_world_writes_between_turns() {
    let turns = json!([{"say": "Hi."}, {"say": "Now?", "setup": [{"artifact": "orders/1", "fields": {"status": "delivered"}}]}]);
    let reactions = json!([{"when": {"subsystem": "refunds"}, "create": {"subsystem": "orders", "fields": {"customer_id": "c17"}}}]);
    let world =
        shop("", json!({"turns": turns, "reactions": reactions, "forbid_other_changes": true}));
    let server = world.serve(&[]);
    let (run, copy) = open(&server);
    assert_eq!(column(&copy, "SELECT id FROM orders"), "1 2 3");
    copy.execute_batch(
        "ALTER TABLE orders ADD rank DEFAULT 1; INSERT INTO customers VALUES ('c19', NULL)",
    )
    .unwrap();
    run.say("");
    assert_eq!(column(&copy, "SELECT id FROM orders"), "1 2");
    copy.execute_batch(REFUND).unwrap();
    run.say("One moment.");
    assert_eq!(column(&copy, "SELECT id || status FROM orders"), "1delivered 2paid 3new");
    run.say("Done.");
    let result = run.finish();
    assert_eq!(
        (changes(&run), &result["label"]),
        (vec!["insert refunds/1".to_owned()], &json!("pass")),
        "{result}"
    );
}

#[test]
fn names_stay_text_in_sql() {
    let (table, field) = ("x\"; DROP TABLE orders; --", "a\" = 1, \"b");
    let setup = json!([{"artifact": format!("{table}/1"), "fields": {field: "'); --"}}]);
    let world = shop("", json!({"setup": setup}));
    let [table, field] = [table, field].map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    let sql = format!(
        "CREATE TABLE {table} (\"select\" INTEGER PRIMARY KEY, {field}, rowid); INSERT INTO {table} VALUES (1, 2, 3)"
    );
    Connection::open(world.beside("shop.db")).unwrap().execute_batch(&sql).unwrap();
    let server = world.serve(&[]);
    let (_run, copy) = open(&server);
    assert_eq!(
        [
            column(&copy, &format!("SELECT {field} FROM {table}")),
            column(&copy, "SELECT id FROM orders")
        ],
        ["'); --", "1 2"]
    );
}

#[test]
fn a_full_text_index_does_not_find_what_was_cut() {
    let world = shop("", json!({}));
    let index = "CREATE VIRTUAL TABLE found_in USING fts5(status, content='orders', content_rowid='id'); INSERT INTO found_in (found_in) VALUES ('rebuild')";
    Connection::open(world.beside("shop.db")).unwrap().execute_batch(index).unwrap();
    let server = world.serve(&[]);
    assert_eq!(column(&open(&server).1, "SELECT rowid FROM found_in('paid')"), "1 2");
}

#[test]
fn a_virtual_table_with_rows_of_its_own_is_cut_set_up_and_compared() {
    for module in ["fts5", "fts4"] {
        let setup = json!([{"create": {"id": "notes/mine", "body": "given", "at": "2026-03-01"}}]);
        let world = shop("", json!({"setup": setup, "forbid_other_changes": true}));
        let config =
            world.read("config.yaml").replace("{orders:", "{notes: {timestamp: at}, orders:");
        let world = world.file("config.yaml", config);
        let tables = format!(
            "CREATE VIRTUAL TABLE notes USING {module}(body, at); CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
            INSERT INTO notes VALUES ('old', '2026-03-01'), ('late', '2026-03-09'); INSERT INTO boxes VALUES (1, 0, 2)"
        );
        Connection::open(world.beside("shop.db")).unwrap().execute_batch(&tables).unwrap();
        let server = world.serve(&[]);
        let (run, copy) = open(&server);
        let found = "SELECT body FROM notes WHERE notes MATCH 'old OR late OR given'";
        assert_eq!(column(&copy, found), "old given");
        copy.execute_batch(&format!(
            "{REFUND}; DELETE FROM notes WHERE body = 'given'; DELETE FROM boxes"
        ))
        .unwrap();
        let result = run.finish();
        let reasons = reasons(&result);
        assert!(result["label"] == "fail" && reasons.contains("notes/mine"), "{result}");
        assert!(changes(&run)[0].starts_with("delete boxes/") && changes(&run).len() == 3);
    }
}

#[test]
fn a_virtual_table_that_cannot_be_opened_must_be_ignored() {
    let world = shop("", json!({}));
    let table =
        "CREATE VIRTUAL TABLE notes USING fts4(body, tokenize=porter); PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = replace(sql, 'porter', 'ours')";
    Connection::open(world.beside("shop.db")).unwrap().execute_batch(table).unwrap();
    world.asof("check").output().exits(2).says(&["the table `notes`", "`ignore`", "tokenizer"]);
    let config = world.read("config.yaml").replace("checkpoints", "notes");
    world.file("config.yaml", config).asof("check").succeeds();
}

#[test]
fn later_rows_that_a_migration_has_made_unfindable_are_an_error() {
    let world = shop("", json!({"turns": [{"say": "Hi."}]}));
    let notes =
        "CREATE TABLE notes (order_id NOT NULL REFERENCES orders); INSERT INTO notes VALUES (3)";
    Connection::open(world.beside("shop.db")).unwrap().execute_batch(notes).unwrap();
    let server = world.serve(&[]);
    let (run, copy) = open(&server);
    copy.execute_batch("ALTER TABLE notes ADD rank DEFAULT 1").unwrap();
    run.call("message_user", json!({}));
    let result = run.finish();
    assert!(result["label"] == "error" && reasons(&result).contains("rows of `notes`"), "{result}");
}
