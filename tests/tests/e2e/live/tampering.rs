//! `verify`, against stores that were altered with SQL.

use std::fs;

use asof_tests::{Expect, Scratch, Value, asof, json};
use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};
use rusqlite::Connection;

use crate::fixtures::gated;

/// A sealed store of two runs whose entries alternate.
struct Original {
    scratch: Scratch,
    length: u32,
    seal: String,
}

impl Original {
    fn new() -> Self {
        let (world, scratch) = (gated::world(), Scratch::new());
        let store = scratch.path("original.db");
        let server = world.serve(&["--store", &store]);
        let runs = [server.start(gated::TASK), server.start(gated::TASK)];
        runs.iter().for_each(|run| drop(run.fetch("T-1")));
        runs.iter().for_each(|run| drop(run.finish()));
        let stopped = server.stop();
        let verified = asof(["verify", &store]).json();
        let seal = verified["seal"].text().to_owned();
        stopped.says(&[&seal]);
        Self { scratch, length: verified["entries"].number() as u32, seal }
    }

    fn altered(&self, alter: impl FnOnce(&Connection)) -> String {
        let copy = self.scratch.path("copy.db");
        fs::copy(self.scratch.path("original.db"), &copy).unwrap();
        let connection = Connection::open(&copy).unwrap();
        connection.execute_batch("PRAGMA synchronous = OFF").unwrap();
        alter(&connection);
        copy
    }

    #[track_caller]
    fn problem_after(&self, sql: &str) -> Value {
        let copy = self.altered(|connection| connection.execute_batch(sql).unwrap());
        let output = asof(["verify", &copy, "--json"]).output();
        assert_eq!(output.code, Some(1), "{sql}: {output}");
        output.json()["problem"].take()
    }

    #[track_caller]
    fn assert_named(&self, sql: &str, position: u32, what: &str) {
        let problem = self.problem_after(sql);
        assert_eq!(problem["position"], position, "{sql}: {problem}");
        assert!(problem["message"].text().contains(what), "{sql}: {problem}");
    }
}

fn seeded() -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &[5; 32])
}

/// Moves the entries from `position` on, and the count in `head` with them.
fn shift(position: u32, by: i32) -> String {
    format!(
        "UPDATE entries SET position = -(position + {by}) WHERE position >= {position};
         UPDATE entries SET position = -position WHERE position < 0;
         UPDATE head SET length = length + {by};"
    )
}

#[test]
fn a_change_to_any_column_of_any_entry_is_named() {
    let (original, mut chance) = (Original::new(), seeded());
    for position in 1..=original.length {
        let at = format!("(1 + {} % length(entry))", chance.next_u32());
        let one_character =
            format!("entry = substr(entry, 1, {at} - 1) || '~' || substr(entry, {at} + 1)");
        for change in [
            &one_character,
            "entry = entry || ' '",
            "entry = CAST(entry AS BLOB)",
            "kind = 'usage'",
            "run_id = CASE WHEN run_id IS NULL THEN 'run-0' END",
            "hash = zeroblob(32)",
        ] {
            let sql = format!("UPDATE entries SET {change} WHERE position = {position}");
            original.assert_named(&sql, position, "was changed");
        }
    }
}

#[test]
fn the_removal_of_any_entry_is_named() {
    let original = Original::new();
    for position in 1..=original.length {
        let removal = format!("DELETE FROM entries WHERE position = {position};");
        original.assert_named(&removal, position, "was removed");
        original.assert_named(&(removal + &shift(position, -1)), position, "removed");
    }
}

#[test]
fn an_entry_inserted_anywhere_is_named() {
    let (original, mut chance) = (Original::new(), seeded());
    for position in 1..=original.length + 1 {
        let source = 1 + chance.next_u32() % original.length;
        let sql = format!(
            "{} INSERT INTO entries SELECT {position}, run_id, kind, entry, zeroblob(32)
                FROM entries ORDER BY position LIMIT 1 OFFSET {source} - 1",
            shift(position, 1)
        );
        original.assert_named(&sql, position, "inserted");
    }
}

#[test]
fn any_two_entries_that_change_places_are_named() {
    let (original, mut chance) = (Original::new(), seeded());
    for first in 1..original.length {
        for second in [first + 1, first + 1 + chance.next_u32() % (original.length - first)] {
            let sql = format!(
                "UPDATE entries SET position = -position WHERE position IN ({first}, {second});
                 UPDATE entries SET position = {first} + {second} + position WHERE position < 0"
            );
            original.assert_named(&sql, first, "out of order");
        }
    }
}

#[test]
fn any_body_that_is_changed_or_missing_is_named_and_never_read() {
    let original = Original::new();
    let count = Connection::open(original.altered(|_| ())).unwrap();
    let count: u32 = count.query_row("SELECT count(*) FROM bodies", [], |row| row.get(0)).unwrap();
    assert!(count > 3);
    for row in 1..=count {
        for (change, what) in [
            ("UPDATE bodies SET body = body || ' '", "which was changed"),
            ("UPDATE bodies SET body = CAST(body AS BLOB)", "which cannot be read"),
            ("UPDATE bodies SET hash = upper(hash)", "which is missing"),
            ("DELETE FROM bodies", "which is missing"),
        ] {
            let problem = original.problem_after(&format!("{change} WHERE rowid = {row}"));
            assert!(problem["message"].text().contains(what), "{change}: {problem}");
            assert!(problem["position"].is_number() && problem["run_id"].is_string(), "{problem}");
        }
        let copy = original.scratch.path("copy.db");
        asof(["trace", &copy]).output().exits(2).says(&["damaged", "which is missing"]);
    }
}

#[test]
fn a_change_to_anything_else_that_a_command_reads_is_caught() {
    let original = Original::new();
    for sql in [
        "UPDATE head SET length = length + 1",
        "UPDATE head SET length = length - 1",
        "UPDATE head SET length = length + 0.5",
        "UPDATE head SET hash = zeroblob(32)",
        "DELETE FROM head",
        "INSERT INTO head SELECT * FROM head",
        "DROP TABLE head",
        "DROP TABLE bodies",
        "DROP TABLE bodies; PRAGMA user_version = 1",
        "INSERT INTO bodies VALUES ('stray', '{}')",
        "UPDATE entries SET position = position + 100",
        "DROP INDEX marks_by_run",
        "CREATE TRIGGER sqlite0stat1 BEFORE INSERT ON entries BEGIN SELECT RAISE(IGNORE); END",
        // The index keeps its definition, but hides a run from the commands that list runs by it.
        "DROP INDEX entries_by_kind;
         CREATE INDEX entries_by_kind ON entries (kind, position) WHERE kind IN ('start', 'batch') AND position > 1;
         PRAGMA writable_schema = ON;
         UPDATE sqlite_schema SET sql = replace(sql, ' AND position > 1', '')",
    ] {
        original.problem_after(sql);
    }
}

#[test]
fn only_a_seal_kept_elsewhere_catches_a_chain_that_was_wholly_rewritten() {
    let original = Original::new();
    let verify = |store: &str| asof(["verify", store, "--seal", &original.seal]);
    verify(&original.altered(|_| ())).succeeds();
    let forged = original.altered(|connection| {
        connection
            .execute_batch("UPDATE entries SET entry = replace(entry, 'T-1', 'T-2')")
            .unwrap();
        let mut hash = [0; 32];
        for position in 1..=original.length {
            let select = "SELECT entry FROM entries WHERE position = ?";
            let entry: String = connection.query_row(select, [position], |row| row.get(0)).unwrap();
            hash = blake3::hash(&[&hash, entry.as_bytes()].concat()).into();
            connection
                .execute("UPDATE entries SET hash = ? WHERE position = ?", (hash, position))
                .unwrap();
        }
        connection.execute("UPDATE head SET hash = ?", [hash]).unwrap();
    });
    asof(["verify", &forged]).succeeds();
    verify(&forged).output().exits(1).says(&["does not hold that seal"]);
}

#[test]
fn entries_that_follow_a_seal_are_counted_and_fail_it() {
    let (original, world) = (Original::new(), gated::world());
    let store = original.altered(|_| ());
    crate::mcp::read_the_brief(world.asof("mcp").args(["--task", gated::TASK, "--store", &store]));
    let verified =
        asof(["verify", &store, "--seal", &original.seal, "--json"]).output().exits(1).json();
    let added = verified["entries"].number() as u32 - original.length;
    assert!(added > 0);
    assert_eq!(json!([verified["seal"], verified["unsealed"]]), json!([original.seal, added]));
}
