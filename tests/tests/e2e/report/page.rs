//! The page, in headless Chromium. The checks are in `tests/python/report/page.py`.

use asof_tests::{Command, World, chromium, json, python_with, repository};

use super::{AS_OF, HOSTILE, beside, task, two_stores, world};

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
    let checks =
        Command::new(python_with("browser")).arg(repository().join("tests/python/report/page.py"));
    checks.env("CHROMIUM", chromium()).args([&world.beside(""), HOSTILE]).succeeds();
}
