//! What a newcomer runs first: `demo` and `init`.

use std::fs;

use asof_tests::{Scratch, asof};

#[test]
fn the_demo_shows_every_reference_agent_with_nothing_set_up() {
    asof(["demo"]).succeeds().says(&["careful", "hasty", "blind", "snoop", "invalid"]);
}

#[test]
fn init_writes_a_valid_world_into_a_new_or_empty_folder() {
    let folder = Scratch::new();
    fs::create_dir(folder.path("empty")).unwrap();
    for name in ["my worlds/première", "empty"] {
        asof(["init", name]).in_folder(folder.root()).succeeds();
        asof(["check", name]).in_folder(folder.root()).succeeds();
    }
}

#[test]
fn init_never_overwrites_a_file() {
    let folder = Scratch::new();
    folder.write("config.yaml", "mine");
    asof(["init", folder.root()]).output().exits(2).says(&[folder.root()]);
    assert_eq!(folder.read("config.yaml"), "mine");
    assert_eq!(fs::read_dir(folder.root()).unwrap().count(), 1);
}
