//! JUnit, CSV, JSON and the terminal say what the scorer says, and text stays text in each.

use std::fs;

use asof_tests::{Command, Expect, Value, World, json, repository};

use super::{HOSTILE, beside, task, two_stores, world};

/// Both files for these stores, as Python's parsers read them.
fn tables(world: &World, stores: &str) -> Value {
    beside(world, &format!("report {stores} --junit out/r.xml --csv out/r.csv")).succeeds();
    let parse = Command::new("python3").arg(repository().join("tests/python/report/tables.py"));
    parse.args(["out/r.xml", "out/r.csv"].map(|name| world.beside(name))).succeeds().json()
}

fn totals(suite: &Value) -> [&str; 4] {
    ["name", "tests", "failures", "errors"].map(|name| suite[name].text())
}

#[test]
fn every_format_agrees_with_the_scorer() {
    let world = two_stores();
    let scored = ["old", "new"].map(|name| beside(&world, &format!("score {name}.db")).json());
    assert_eq!(beside(&world, "report old.db").json(), scored[0]);
    assert_eq!(beside(&world, "report old.db new.db --json").succeeds().json_lines(), scored);
    let printed = beside(&world, "report old.db new.db").succeeds().stdout;
    let rows: Vec<Vec<_>> =
        printed.lines().map(|line| line.split_whitespace().take(5).collect()).collect();
    assert_eq!(rows[1..3], [["old", "7", "1", "5", "1"], ["new", "4", "2", "2", "0"]]);

    let read = tables(&world, "old.db new.db");
    let (junit, rows) = (&read["junit"], read["csv"].items());
    assert_eq!(totals(junit), ["asof", "11", "7", "1"]);
    assert_eq!(totals(&junit["children"][0]), ["old", "7", "5", "1"]);
    let runs = || scored.iter().flat_map(|batch| batch["runs"].items());
    let cases = junit["children"].items().iter().flat_map(|suite| suite["children"].items());
    for (case, run) in cases.zip(runs().filter(|run| !run["label"].is_null())) {
        assert_eq!(case["name"], format!("{} (trial {})", run["task_id"].text(), run["trial"]));
        let element = json!({"pass": null, "fail": "failure", "unresolved": "error"});
        assert_eq!(case["children"][0]["tag"], element[run["label"].text()]);
    }
    assert_eq!(rows.len(), runs().count());
    for (row, run) in rows.iter().zip(runs()) {
        for (heading, cell) in row.as_object().unwrap() {
            let value = match heading.split_once('_') {
                Some(("violations", kind)) => run["violations"].get(kind),
                _ => run.get(heading),
            };
            match value {
                Some(Value::Null) => assert_eq!(cell, ""),
                Some(text @ Value::String(_)) => assert_eq!(cell, text),
                Some(plain @ (Value::Number(_) | Value::Bool(_))) => {
                    assert_eq!(*cell, plain.to_string());
                }
                _ => {}
            }
        }
    }
    let snoop = rows.iter().find(|row| row["violations_actor"] == "1").unwrap();
    assert_eq!([&snoop["store"], &snoop["findings"]], ["old", "violation state_invalid"]);

    let files = |to: &str| {
        let flags = format!("--html {to}.html --junit {to}.xml --csv {to}.csv");
        beside(&world, &format!("report old.db new.db {flags}")).succeeds();
        ["html", "xml", "csv"].map(|end| fs::read(world.beside(&format!("{to}.{end}"))).unwrap())
    };
    assert!(files("once") == files("twice"), "a report is a pure function of its stores");
}

#[test]
fn hostile_text_stays_text() {
    let world = world(json!([task("ask", "Which word?", json!({"answer": {"word": "walrus"}}))]));
    let names = ["=1+1", "+1", "-1", " @SUM(A1)", "＝1", "\t=1", HOSTILE];
    for (n, name) in names.iter().enumerate() {
        let agent = ["--", "sh", "-c", r#"printf 'error %s' "$0" >&2; exit 1"#, HOSTILE];
        let batch = beside(&world, &format!("run world --store {n}.db"));
        batch.arg(format!("--name={name}")).args(agent).output().exits(3);
    }
    let stores = "0.db 1.db 2.db 3.db 4.db 5.db 6.db";
    let read = tables(&world, stores);
    let spelled = HOSTILE.replace('\u{1b}', "\\u{1b}").replace('\u{202e}', "\\u{202e}");
    let cells = ["'=1+1", "'+1", "'-1", "' @SUM(A1)", "'＝1", "\\t=1", &spelled];
    assert_eq!(read["csv"].each("store"), cells);
    assert!(read["csv"][0]["why"].text().ends_with(&spelled));

    let (suite, in_xml) = (&read["junit"]["children"][6], spelled.replace('\u{ffff}', "\\u{ffff}"));
    assert_eq!(totals(suite), [&in_xml, "1", "0", "1"]);
    let error = &suite["children"][0]["children"][0];
    assert!(error["message"].text().ends_with(&in_xml) && error["text"].text().ends_with(&in_xml));

    for stores in [stores, "6.db"] {
        let printed = beside(&world, &format!("report {stores}")).succeeds().says(&["\\u{1b}[2J"]);
        assert!(!printed.mentions("\u{1b}") && !printed.mentions("\u{202e}"));
    }
}

#[test]
fn a_store_that_is_unfinished_or_changed_never_shows_as_green() {
    let world = world(json!([task("ask", "Which word?", json!({"answer": {"word": "walrus"}}))]));
    beside(&world, "run world --trials 2 --jobs 1 --store a.db -- true").succeeds();
    let cut = "DELETE FROM entries WHERE position >= (SELECT max(position) FROM entries WHERE kind = 'start')";
    rusqlite::Connection::open(world.beside("a.db")).unwrap().execute(cut, []).unwrap();
    beside(&world, "report a.db").succeeds().says(&["warning: a.db is not intact"]);
    let suite = &tables(&world, "a.db")["junit"]["children"][0];
    assert_eq!(totals(suite), ["true", "3", "1", "2"]);
    assert_eq!(suite["children"].each("name"), ["ask (trial 0)", "unfinished", "not_intact"]);
}

#[test]
fn stores_are_told_apart_and_never_written_over() {
    let world = world(json!([task("ask", "Which word?", json!({"answer": {"word": "walrus"}}))]));
    for store in ["a.db", "b.db", "old/a.db"] {
        beside(&world, &format!("run world --store {store} -- true")).succeeds();
    }
    assert_eq!(tables(&world, "a.db b.db")["csv"].each("store"), ["a", "b"]);
    assert_eq!(tables(&world, "a.db old/a.db")["csv"].each("store"), ["a.db", "old/a.db"]);
    for (words, why) in [
        ("--html a.db b.db", "a.db is a store"),
        ("b.db --csv ./b.db", "b.db is a store"),
        ("a.db --html r --csv r", "two formats"),
        ("a.db lost.db --html r", "lost.db"),
        ("a.db --junit old", "cannot write old"),
    ] {
        beside(&world, &format!("report {words}")).output().exits(2).says(&[why]);
    }
    assert!(!fs::exists(world.beside("r")).unwrap());
    beside(&world, "verify a.db").succeeds();
    beside(&world, "verify b.db").succeeds();
}
