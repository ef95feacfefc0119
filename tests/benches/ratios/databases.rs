//! What a run that changes one row of a large table costs, against copying and comparing the file by hand.

use std::{process::Command, time::Instant};

use asof_tests::{Expect, Server, World, json};
use rusqlite::Connection;

use crate::{company::memory, comparison::Comparison};

const ROUNDS: usize = 9;
const ROWS: [u32; 2] = [100_000, 1_000_000];

const CONFIG: &str = "agent: {env: {SHOP_DB: '{databases.shop}'}}
databases: {shop: {sqlite: ../shop.db}}";
const TASK: &str = "- {id: t, prompt: Refund it., expect: [{artifact: orders/7, fields: {status: refunded}}], forbid_other_changes: true}";

struct Shop {
    server: Server,
    world: World,
    loading_ms: f64,
}

pub(crate) fn measure() -> Vec<Comparison> {
    let [small, large] = ROWS.map(Shop::of);
    let mut all = Vec::new();
    if Command::new("sqldiff").arg("--help").output().is_ok() {
        let title = "a run that changes one of 100,000 rows, over cp and sqldiff";
        all.push(Comparison::of(title, ROUNDS, || small.run(), || small.by_hand()));
    } else {
        println!("  (sqldiff is left out: install sqlite3-tools)");
    }
    let tenfold = |what: &str| format!("{what}, with 1,000,000 rows over 100,000");
    all.push(Comparison::of(&tenfold("such a run"), ROUNDS, || large.run(), || small.run()));
    let peaks = [&large, &small].map(|shop| memory(&shop.server, "VmHWM") / 1e6);
    all.push(Comparison::of_figures(&tenfold("peak memory"), "MB", [peaks]));
    let loading = [large.loading_ms, small.loading_ms];
    all.push(Comparison::of_figures(&tenfold("loading, once for all runs"), "ms", [loading]));
    all
}

impl Shop {
    fn of(rows: u32) -> Self {
        let world = World::new(CONFIG).tasks(TASK);
        let seed = format!(
            "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id TEXT, item TEXT, total REAL, status TEXT);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
            INSERT INTO orders SELECT i, 'c' || i % 5000, 'item number ' || i, i % 400 + 0.5, 'paid' FROM n;"
        );
        execute(&world.beside("shop.db"), &seed);
        let began = Instant::now();
        let server = world.serve(&[]);
        Self { server, world, loading_ms: began.elapsed().as_secs_f64() * 1e3 }
    }

    /// From opening the run to its result.
    fn run(&self) {
        let run = self.server.start("t");
        refund(run.env["SHOP_DB"].text());
        assert_eq!(run.answer(json!({}))["label"], "pass");
    }

    fn by_hand(&self) {
        let [original, copy] = ["shop.db", "copy.db"].map(|name| self.world.beside(name));
        let output =
            |program| Command::new(program).args([&original, &copy]).output().expect(program);
        assert!(output("cp").status.success());
        refund(&copy);
        assert!(output("sqldiff").stdout.starts_with(b"UPDATE orders"));
        std::fs::remove_file(copy).expect("the copy is there");
    }
}

/// With no wait for the disk, which would be the application's cost.
fn refund(file: &str) {
    execute(file, "PRAGMA synchronous = OFF; UPDATE orders SET status = 'refunded' WHERE id = 7");
}

fn execute(file: &str, sql: &str) {
    Connection::open(file).and_then(|db| db.execute_batch(sql)).expect("SQLite runs it");
}
