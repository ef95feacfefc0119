//! Stores that cannot be used, or not written, and stores that are moved or copied.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use asof_tests::{Command, Expect, Scratch, Signal, World, asof, binary};
use rusqlite::{Connection, config::DbConfig};

use super::{ECHO, TASK, greeting_world};
use crate::fixtures::gated;

const WRITERS: [&str; 4] = [
    "run WORLD --store STORE --agent blind",
    "serve WORLD --store STORE",
    "mcp WORLD --store STORE --actor ada --as-of 2026-03-05",
    "record --store STORE -- cat",
];
const READERS: [&str; 8] = [
    "score STORE",
    "trace STORE",
    "trace STORE --follow",
    "compare STORE STORE",
    "merge out.db STORE",
    "audit STORE WORLD",
    "replay STORE",
    "draft STORE out",
];

fn words(line: &str, world: &World, store: &str) -> Vec<String> {
    let fill = |word: &str| word.replace("STORE", store).replace("WORLD", &world.path());
    line.split(' ').map(fill).collect()
}

/// A sealed batch of four runs.
fn sound_store(world: &World) -> String {
    let store = world.beside("sound.db");
    let flags = ["--task", TASK, "--trials", "4", "--store", &store];
    world.asof("run").args(flags).args(ECHO).succeeds();
    store
}

/// Leaves what it writes in the `-wal` file, as a program that was killed does.
fn change_and_die(store: &str, sql: &str) {
    let connection = Connection::open(store).unwrap();
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    connection.execute_batch(&format!("PRAGMA journal_mode = WAL; {sql}")).unwrap();
}

#[test]
fn a_damaged_foreign_or_newer_store_is_refused_by_every_command_and_left_as_it_is() {
    let (world, scratch) = (greeting_world(), Scratch::new());
    let sound = fs::read(sound_store(&world)).unwrap();
    let mut holed = sound.clone();
    let entry = sound.windows(14).position(|bytes| bytes == br#""kind":"start""#).unwrap();
    holed[entry / 4096 * 4096..][..4096].fill(0);
    let (foreign, newer) = (scratch.path("foreign.db"), scratch.write("newer.db", &sound));
    change_and_die(&foreign, "CREATE TABLE entries (note); INSERT INTO entries VALUES ('mine')");
    change_and_die(&newer, "PRAGMA user_version = 4");

    for (store, cause) in [
        (scratch.write("notes.db", "My notes. ".repeat(100)), "not an asof store"),
        (foreign, "not an asof store"),
        (newer, "use a newer asof"),
        (scratch.write("cut.db", &sound[..sound.len() / 2]), "damaged"),
        (scratch.write("holed.db", holed), "damaged"),
    ] {
        let files = || ["", "-wal"].map(|end| fs::read(format!("{store}{end}")).ok());
        let before = files();
        for line in WRITERS.iter().chain(&READERS).chain(&["verify STORE"]) {
            let output = asof(words(line, &world, &store)).output().exits(2).says(&[&store, cause]);
            assert!(line.starts_with("trace") || output.stdout.is_empty(), "{line}: {output}");
            assert!(files() == before, "`{line}` changed {store}");
        }
    }
}

/// `asof`, bound by the permissions of files even if root starts it.
fn unprivileged(words: Vec<String>) -> Command {
    match nix::unistd::geteuid().is_root() {
        true => Command::new("setpriv")
            .args(["--bounding-set=-dac_override", "--inh-caps=-dac_override", binary()])
            .args(words),
        false => asof(words),
    }
}

fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_read_only_store_is_refused_to_writers_and_read_by_the_rest() {
    let world = greeting_world();
    let sound = sound_store(&world);
    let (bytes, scored) = (fs::read(&sound).unwrap(), asof(["score", &sound]).json());
    for (file, folder) in [(0o444, 0o755), (0o644, 0o555)] {
        let scratch = Scratch::new();
        let store = scratch.write("runs.db", &bytes);
        set_mode(&store, file);
        set_mode(scratch.root(), folder);
        for line in WRITERS {
            let output =
                unprivileged(words(line, &world, &store)).output().exits(2).says(&[&store]);
            assert!(
                output.mentions("read-only") || output.mentions("Permission denied"),
                "{output}"
            );
        }
        assert_eq!(unprivileged(words("score STORE", &world, &store)).json(), scored);
        unprivileged(words("verify STORE", &world, &store)).succeeds();
        assert!(fs::read(&store).unwrap() == bytes);
        assert_eq!(fs::read_dir(scratch.root()).unwrap().count(), 1);
        set_mode(scratch.root(), 0o755);
    }
}

#[test]
fn a_killed_store_is_read_in_a_read_only_folder_or_refused_but_never_read_in_part() {
    let (world, scratch) = (gated::world(), Scratch::new());
    let store = scratch.path("runs.db");
    let server = world.serve(&["--store", &store]);
    gated::solve(&server.start(gated::TASK));
    server.end(Signal::SIGKILL);
    fs::read_dir(scratch.root()).unwrap().for_each(|file| set_mode(file.unwrap().path(), 0o444));
    let score = || {
        set_mode(scratch.root(), 0o555);
        let output = unprivileged(words("score STORE --json", &world, &store)).output();
        set_mode(scratch.root(), 0o755);
        output
    };
    assert_eq!(score().exits(0).json()["runs"].each("label"), ["pass"]);
    fs::remove_file(format!("{store}-shm")).unwrap();
    score().exits(2).says(&[&store, "folder"]);
}

#[test]
fn after_a_clean_stop_the_one_file_holds_everything_though_a_reader_has_it_open() {
    let world = gated::world();
    let (store, copy) = (world.beside("runs.db"), world.beside("copy.db"));
    let server = world.serve(&["--store", &store]);
    gated::solve(&server.start(gated::TASK));
    let mut follower = asof(["trace", &store, "--follow", "--format", "jsonl"]).spawn();
    follower.line();
    let said = server.stop().exits(0).stderr;
    let seal = said.split_once("Seal: ").unwrap().1.trim();
    fs::copy(&store, &copy).unwrap();
    asof(["verify", &copy, "--seal", seal]).succeeds();
}

#[test]
fn a_store_that_is_removed_while_in_use_gets_no_seal() {
    let world = gated::world();
    let server = world.serve(&["--store", &world.beside("runs/runs.db")]);
    fs::remove_dir_all(world.beside("runs")).unwrap();
    gated::solve(&server.start(gated::TASK));
    assert!(!server.stop().exits(3).says(&["runs.db", "removed"]).mentions("Seal"));
}

#[test]
fn a_name_that_sqlite_has_a_meaning_for_is_a_file_like_any_other() {
    let (world, scratch) = (greeting_world(), Scratch::new());
    for name in [":memory:", "file:runs.db?mode=memory"] {
        let run = world.asof("run").args(["--task", TASK, "--store", name]).args(ECHO);
        run.in_folder(scratch.root()).succeeds();
        assert_eq!(asof(["score", name]).in_folder(scratch.root()).json()["summary"]["pass"], 1);
        assert!(Path::new(&scratch.path(name)).is_file());
    }
}
