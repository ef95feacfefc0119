//! The page, in headless Chromium. The checks are in `tests/python/report`.

use asof_tests::{World, json};

use super::{AS_OF, beside, check_in_browser, task, trial, two_stores, world};

/// More tasks than are drawn at once, with long answers, and one run of very many calls.
fn large_store() -> World {
    let ids: Vec<_> = (0..130).map(|n| format!("t{n:03}")).collect();
    let world = world(
        ids.iter().map(|id| task(id, id, json!({"answer": {"word": "a"}}))).collect::<Vec<_>>(),
    );
    let server = world.serve(&["--store", &world.beside("large.db")]);
    for id in &ids {
        server.start(id).answer(json!({"word": format!("{id} ").repeat(1700)}));
    }
    let long = server.explore("maria", AS_OF);
    (0..560).for_each(|n| drop(long.fetch(if (277..283).contains(&n) { "HR-1" } else { "NONE" })));
    long.finish();
    server.stop();
    world
}

#[test]
fn the_page_works_in_a_browser() {
    let (world, large) = (two_stores(), large_store());
    beside(&world, "report old.db new.db --html both.html").succeeds();
    beside(&world, "report old.db --keys --html keys.html").succeeds();
    beside(&world, "report --html large.html").arg(large.beside("large.db")).succeeds();
    check_in_browser("page.py", &world.beside(""));
}

/// Seven tasks get worse, by different amounts, and one gets better.
#[test]
fn stores_are_compared_as_the_command_does() {
    let tasks = |edited: usize| {
        let prompt = |n| if n < edited { "Which letter?" } else { "Which word?" };
        let answer = |n| task(&format!("task-{n}"), prompt(n), json!({"answer": {"word": "a"}}));
        world(Vec::from_iter((0..8).map(answer)))
    };
    let (world, edited) = (tasks(0), tasks(8));
    let moved = tasks(1).file("artifacts/hr/new.json", r#"{"timestamp": "2026-01-01"}"#);
    let play = |on: &World, store: &str, flags: &[&str], passes: [u32; 8]| {
        let server = on.serve(&[&["--store", &world.beside(store)], flags].concat());
        for (n, passes) in passes.into_iter().enumerate() {
            for at in 0..2 {
                let word = if at < passes { "a" } else { "b" };
                trial(&server, &format!("task-{n}"), at, &[]).answer(json!({"word": word}));
            }
        }
        server.stop();
    };
    play(&world, "before.db", &[], [2, 2, 2, 2, 2, 2, 2, 0]);
    play(&world, "after.db", &["--mode", "zero-shot"], [1, 1, 1, 0, 1, 1, 1, 1]);
    play(&edited, "edited.db", &[], [2; 8]);
    play(&moved, "moved.db", &[], [2; 8]);
    beside(&world, "compare before.db after.db").output().says(&["-43.8 points", "--mode"]);
    beside(&world, "report before.db after.db edited.db moved.db --html stores.html").succeeds();
    check_in_browser("comparison.py", &world.beside(""));
}
