//! What training pays for: whole episodes through the Python package, and forks.

use std::{cell::RefCell, env, ffi::OsStr};

use asof_tests::{Command, Scratch, World, binary, json, python_with, repository};

use crate::comparison::Comparison;

/// The first release's binary, and its `python/src`.
const FIRST_RELEASE: [&str; 2] = ["ASOF_FIRST_RELEASE_BIN", "ASOF_FIRST_RELEASE_PACKAGE"];
const ROUNDS: usize = 15;
const EPISODES: usize = 200;
const CALLS_BEFORE_FORK: usize = 100;
const FORKS: usize = 2000;

pub(crate) fn through_python() -> Vec<Comparison> {
    let [Some(old_binary), Some(old_package)] = FIRST_RELEASE.map(env::var_os) else {
        println!("  skipped: set {}", FIRST_RELEASE.join(" and "));
        return Vec::new();
    };
    // Both serve the world that the first release writes, which is all that it can load.
    let folder = Scratch::new();
    let world = folder.path("world");
    Command::new(&old_binary).args(["init", &world]).succeeds();
    let player = |binary: &OsStr, package: &OsStr, store: &str| {
        let script = repository().join("tests/python/baselines/episodes.py");
        let command = Command::new(python_with("package")).arg(script);
        let command = command.env("ASOF_BIN", binary).env("PYTHONPATH", package);
        let process = RefCell::new(command.args([&world, &folder.path(store)]).spawn());
        move || {
            process.borrow_mut().send(EPISODES);
            assert_eq!(process.borrow_mut().line(), "done");
        }
    };
    let old = player(&old_binary, &old_package, "old.db");
    let new = player(binary().as_ref(), repository().join("python/src").as_ref(), "new.db");
    let title = "rate of episodes through the Python package, to that of the first release";
    vec![Comparison::of(title, ROUNDS, old, new).each([EPISODES; 2])]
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
