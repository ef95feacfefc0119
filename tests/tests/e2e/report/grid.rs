//! Finding one's way in a grid that is longer and wider than the window.

use std::fs;

use asof_tests::json;

use super::{beside, check_in_browser, task, trial, world};

const WIDE: &str = "wide-task-with-a-long-id-and-thirty-trials";
const STORES: [&str; 2] =
    ["nightly-2026-03-01-large-model-a.db", "nightly-2026-03-01-large-model-b.db"];

/// More rows than are drawn at once, of which `task_1` and `task_10` get worse.
#[test]
fn the_reader_keeps_their_place_in_a_large_grid() {
    let ids = Vec::from_iter((0..115).map(|n| format!("task_{n}")).chain([WIDE.into()]));
    let answer = |id: &String| task(id, "Which word?", json!({"answer": {"word": "a"}}));
    let world = world(Vec::from_iter(ids.iter().map(answer)));
    for (store, failing) in STORES.into_iter().zip([&[][..], &["task_1", "task_10"]]) {
        let server = world.serve(&["--store", &world.beside(store)]);
        for id in &ids {
            let word = if failing.contains(&id.as_str()) { "b" } else { "a" };
            for at in 0..if id == WIDE { 30 } else { 1 } {
                trial(&server, id, at, &[]).answer(json!({"word": word}));
            }
        }
        server.stop();
    }
    beside(&world, "report --html one.html").arg(STORES[0]).succeeds();
    beside(&world, "report --html two.html").args(STORES).succeeds();
    // More stores, so that no column is as wide as its name.
    let copies = ["c", "d"].map(|end| STORES[0].replace("-a.db", &format!("-{end}.db")));
    for copy in &copies {
        fs::copy(world.beside(STORES[0]), world.beside(copy)).unwrap();
    }
    beside(&world, "report --html four.html").args(STORES).args(copies).succeeds();
    check_in_browser("grid.py", &world.beside(""));
}
