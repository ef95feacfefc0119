//! What training pays for: whole episodes through the Python package, and forks.

use std::cell::RefCell;

use asof_tests::{Command, World, binary, json, python_with, repository};

use crate::comparison::Comparison;

const ROUNDS: usize = 15;
const EPISODES: usize = 200;
const CALLS_BEFORE_FORK: usize = 100;
const FORKS: usize = 2000;

pub(crate) fn through_python() -> Vec<Comparison> {
    let world = World::built_in();
    let script = repository().join("tests/python/baselines/episodes.py");
    let command = Command::new(python_with("package")).arg(script).env("ASOF_BIN", binary());
    let command = command.env("PYTHONPATH", repository().join("python/src"));
    let player = RefCell::new(command.args([world.path(), world.beside("python.db")]).spawn());
    let through_package = || {
        player.borrow_mut().send(EPISODES);
        assert_eq!(player.borrow_mut().line(), "done");
    };
    let server = world.serve(&["--store", &world.beside("plain.db")]);
    let by_plain_requests = || {
        for _ in 0..EPISODES {
            let run = server.start("order-cut-off");
            run.search(json!({"query": "order"})).ok();
            run.fetch("WIKI-2").ok();
            assert_eq!(run.answer(json!({"cut_off": "17:15"}))["label"], "pass");
        }
    };
    let title = "time of an episode through the Python package, to that of its requests from Rust";
    let time = Comparison::of(title, ROUNDS, through_package, by_plain_requests);

    player.into_inner().wait().exits(0);
    let bytes = std::fs::metadata(world.beside("python.db")).expect("a store").len();
    let each = bytes as f64 / ((ROUNDS + 1) * EPISODES) as f64 / 1e3;
    let size =
        Comparison::of_figures("what an episode adds to a store, to 5 KB", "KB", [[each, 5.0]]);
    vec![time.each([EPISODES; 2]), size]
}

pub(crate) fn forks() -> Vec<Comparison> {
    let world = World::built_in();
    let server = world.serve(&[]);
    let task = "close-fixed-ticket";
    let parent = server.start(task);
    // Only writes leave state to copy. Half of these have committed, and half are pending.
    for number in 0..CALLS_BEFORE_FORK {
        let fields = json!({"title": format!("Ticket {number}")});
        let (tool, arguments) = match number == CALLS_BEFORE_FORK / 2 {
            true => ("wait", json!({"seconds": 3600})),
            false => ("create_artifact", json!({"artifact_type": "tickets", "fields": fields})),
        };
        parent.call(tool, arguments).ok();
    }
    let title = "a fork after 100 calls, to starting a run";
    vec![Comparison::of(title, FORKS, || drop(parent.fork()), || drop(server.start(task)))]
}
