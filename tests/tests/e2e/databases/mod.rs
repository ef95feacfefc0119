//! An application's SQLite database. Under `serve` the tests play the application.

mod drafting;
mod grading;
mod loading;
mod postgres;
mod processes;
mod rows;
mod traced_tasks;

use asof_tests::{Expect, Run, Server, Value, World, json};
use rusqlite::Connection;

const SHOP: &str = "
    CREATE TABLE customers (id TEXT PRIMARY KEY, address TEXT);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id TEXT NOT NULL REFERENCES customers, status TEXT DEFAULT 'new',
        placed_at TEXT, updated_at TEXT);
    CREATE TABLE lines (order_id INTEGER NOT NULL REFERENCES orders (id), item TEXT, PRIMARY KEY (order_id, item)) WITHOUT ROWID;
    CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id INTEGER, customer_id TEXT, amount REAL, paid BOOLEAN);
    CREATE TABLE log (line TEXT);
    INSERT INTO customers VALUES ('c17', '4 Elm Row'), ('c18', '9 Oak Lane');
    INSERT INTO orders VALUES (1, 'c17', 'paid', '2026-03-01 09:00:00', NULL), (2, 'c18', 'paid', '2026-03-01 10:00:00', NULL),
        (3, 'c17', 'paid', '2026-03-05 09:00:00', NULL);
    INSERT INTO lines VALUES (1, 'lamp'), (3, 'desk');
    INSERT INTO log VALUES ('a'), ('a');
    CREATE TRIGGER noted AFTER DELETE ON orders BEGIN INSERT INTO log VALUES ('deleted'); END;";

const DATABASE: &str = "agent: {env: {SHOP_DB: '{databases.shop}'}}
databases:
  shop:
    sqlite: ../shop.db
    tables: {orders: {timestamp: placed_at}, customers: {secrets: [address]}}
    ignore: [checkpoints, '*.updated_at']
";

const ROLES: &str = "actors: {c17: customer}
roles:
  customer:
    subsystems: [customers, orders, lines, refunds, log]
    write: [orders, refunds, log]
    where: {customers: {id: '{actor}'}, orders: {customer_id: '{actor}'}, refunds: {customer_id: '{actor}'}}
";

const REFUND: &str =
    "INSERT INTO refunds (order_id, customer_id, amount, paid) VALUES (1, 'c17', 40, 1)";

/// `shop.db` lies beside it. Its one task, `t`, is at noon on 2 March unless `task` says otherwise.
fn shop(config: &str, task: Value) -> World {
    let mut whole = json!({"id": "t", "actor": "c17", "as_of": "2026-03-02T12:00:00Z", "prompt": "Refund order 1.",
        "expect": [{"subsystem": "refunds", "created": 1, "fields": {"amount": 40, "paid": true}}]});
    whole
        .as_object_mut()
        .unwrap()
        .extend(serde_json::from_value::<serde_json::Map<_, _>>(task).unwrap());
    whole.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let world = World::new(&format!("{DATABASE}{config}")).tasks(&json!([whole]).to_string());
    Connection::open(world.beside("shop.db")).unwrap().execute_batch(SHOP).unwrap();
    world
}

/// A run of `t`, and a connection to its copy.
fn open(server: &Server) -> (Run<'_>, Connection) {
    let run = server.start("t");
    let copy = Connection::open(run.env["SHOP_DB"].text()).unwrap();
    copy.busy_timeout(std::time::Duration::ZERO).unwrap();
    (run, copy)
}

/// The first column of each row, joined with spaces.
fn column(copy: &Connection, sql: &str) -> String {
    let sql = format!(
        "WITH found(one) AS ({sql}) SELECT coalesce(group_concat(one, ' '), '') FROM found"
    );
    copy.query_row(&sql, [], |row| row.get(0)).unwrap()
}

/// Each traced change, as `update orders/1`.
fn changes(run: &Run<'_>) -> Vec<String> {
    let rows = run.calls().into_iter().filter(|call| call["source"] == "database");
    rows.map(|call| format!("{} {}", call["tool"].text(), call["arguments"]["artifact_id"].text()))
        .collect()
}

fn reasons(result: &Value) -> String {
    result["findings"].each("message").join("\n")
}
