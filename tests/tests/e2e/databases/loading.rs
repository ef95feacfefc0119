//! What is wrong with a database or its config is said before any run.

use super::*;

#[test]
fn each_fault_of_the_config_is_named() {
    for (from, to, cause) in [
        ("../shop.db", "../gone.db", "No such file"),
        ("../shop.db", "tasks.yaml", "not a SQLite database"),
        ("{orders: {time", "{ordres: {time", "has no table `ordres`"),
        ("placed_at", "placed", "has no column `placed`"),
        ("placed_at", "status", "the `timestamp` of orders/1"),
        ("[address]", "[adress]", "did you mean `address`"),
        ("{databases.shop}", "{databases.shpo}", "nothing fills `{databases.shpo}`"),
        ("orders: {customer_id:", "orders: {client:", "has no column `client`"),
        ("lines, refunds", "linse, refunds", "there is no table `linse`"),
    ] {
        let world = shop(ROLES, json!({}));
        let config = world.read("config.yaml").replace(from, to);
        let world = world.file("config.yaml", config);
        world.asof("run").args(["--", "true"]).output().exits(2).says(&["config.yaml:", cause]);
    }
}

#[test]
fn each_fault_of_a_task_is_named() {
    let expecting = |check: Value| json!({"expect": [check]});
    for (task, cause) in [
        (expecting(json!({"artifact": "order/1", "deleted": true})), "did you mean `orders`?"),
        (expecting(json!({"artifact": "orders/7", "deleted": true})), "has the primary key `7`"),
        (
            expecting(json!({"artifact": "orders/1", "fields": {"statsu": "x"}})),
            "did you mean `status`",
        ),
        (
            expecting(json!({"artifact": "orders/3", "deleted": true})),
            "does not exist at the task's `as_of`",
        ),
        (
            expecting(json!({"subsystem": "refunds", "created": 1, "fields": {"paid": 1}})),
            "write true or false",
        ),
        (expecting(json!({"sql": "SELECT \"amonut\" FROM refunds", "rows": []})), "no such column"),
        (
            expecting(json!({"sql": "DELETE FROM refunds RETURNING id", "rows": []})),
            "not a query that only reads",
        ),
        (
            json!({"setup": [{"artifact": "orders/1", "fields": {"state": "x"}}]}),
            "has no column `state`",
        ),
        (
            json!({"setup": [{"create": {"subsystem": "orders", "id": 2}}]}),
            "there is a row `orders/2` already",
        ),
        (
            json!({"rules": [{"name": "r", "never": {"writes": "refunds", "fields": {"sum": 1}}}]}),
            "has no column `sum`",
        ),
    ] {
        shop("", task).asof("check").output().exits(2).says(&["tasks.yaml:1", cause]);
    }
}

#[test]
fn a_seed_stands_in_for_the_original_or_adds_to_it_and_cannot_reach_it() {
    let seeded = |script: &str| {
        let world = shop("", json!({})).file("seed.sql", script);
        let config =
            world.read("config.yaml").replace("    tables", "    from: seed.sql\n    tables");
        world.file("config.yaml", config)
    };
    let orders = |world: World| column(&open(&world.serve(&[])).1, "SELECT id FROM orders");
    assert_eq!(orders(seeded(&format!("\u{feff}{SHOP} DELETE FROM orders WHERE id = 2;"))), "1");
    assert_eq!(orders(seeded("INSERT INTO orders (id, customer_id) VALUES (8, 'c17')")), "1 2 8");
    seeded("ATTACH 'shop.db' AS real")
        .asof("check")
        .output()
        .exits(2)
        .says(&["the script under `from` failed"]);
}
