//! Files that each release wrote or read. Those under `v1/` to `v3/` are never edited or made again.

use std::fs;

use asof_tests::{Expect, Scratch, Value, asof, json, python_with, repository};

use super::fixture;
use crate::proxy::shop::Proxy;

const STORES: [&str; 5] = ["v1/batch", "v1/recording", "v2/batch", "v2/environment", "v2/http"];
const PROSE: [&str; 2] = ["message", "instructions"];

/// A copy, so that no fault of a later release can change the fixture.
fn store(scratch: &Scratch, name: &str) -> String {
    scratch.write(&format!("{name}.db"), fs::read(fixture(&format!("{name}.db"))).unwrap())
}

fn kept(name: &str) -> Value {
    serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap()
}

/// Later releases may add fields, and reword prose.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, path: &str) {
    match then {
        Value::Object(fields) => {
            for (name, then) in fields.iter().filter(|(name, _)| !PROSE.contains(&name.as_str())) {
                let Some(now) = now.get(name) else { panic!("{path}/{name} is gone") };
                assert_keeps(now, then, &format!("{path}/{name}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(now.items().len(), items.len(), "{path}");
            for (at, (now, then)) in now.items().iter().zip(items).enumerate() {
                assert_keeps(now, then, &format!("{path}/{at}"));
            }
        }
        // The last digits depend on the system's mathematics library.
        Value::Number(_) => assert!((now.number() - then.number()).abs() < 1e-12, "{path}: {now}"),
        _ => assert_eq!(now, then, "{path}"),
    }
}

/// Every value of `v1/result.json` that the newest rules give otherwise, as the changelog lists them.
fn changed_by_later_scorers() -> Vec<(String, Value)> {
    let versions = (0..9).map(|run| format!("/runs/{run}")).chain([String::new()]);
    let versions = versions.map(|result| (format!("{result}/scorer_version"), json!(3)));
    // That run has two violations and a disclosure.
    let rewards = [
        ("/runs/7/reward", 0.0),
        ("/by_track/authored/mean_reward", 0.5),
        ("/summary/mean_reward", 6.0 / 7.0),
    ];
    versions.chain(rewards.map(|(pointer, reward)| (pointer.to_owned(), json!(reward)))).collect()
}

#[test]
fn a_batch_verifies_against_its_seal_and_scores_as_it_did() {
    let (scratch, then) = (Scratch::new(), kept("v1/result.json"));
    let store = store(&scratch, "v1/batch");
    asof(["verify", &store, "--seal", then["seal"].text()]).succeeds();
    let mut due = then.clone();
    for (pointer, value) in changed_by_later_scorers() {
        let place = due.pointer_mut(&pointer).unwrap();
        assert_ne!(*place, value, "{pointer}");
        *place = value;
    }
    assert_keeps(&asof(["score", &store, "--json"]).output().exits(3).json(), &due, "");
    for label in ["pass", "fail", "unresolved", "error"] {
        assert!(then["summary"][label].number() > 0.0, "{label}");
    }
}

#[test]
fn every_entry_of_a_run_is_read_whole() {
    let scratch = Scratch::new();
    for name in STORES {
        let store = store(&scratch, name);
        let database = rusqlite::Connection::open(&store).unwrap();
        let by_run = "SELECT entry FROM entries WHERE run_id NOT NULL
                      ORDER BY min(position) OVER (PARTITION BY run_id), position";
        let mut texts = database.prepare(by_run).unwrap();
        let texts = texts.query_map([], |row| row.get::<_, String>(0)).unwrap();
        let written: Value =
            texts.map(|text| serde_json::from_str::<Value>(&text.unwrap()).unwrap()).collect();
        let read = asof(["trace", &store, "--format", "jsonl", "--keys"]).succeeds().json_lines();
        assert_keeps(&read.into(), &written, name);
    }
}

#[test]
fn a_store_takes_new_runs_and_still_holds_its_entries_and_its_seal() {
    let scratch = Scratch::new();
    for name in STORES.into_iter().chain(["v2/forks", "v3/batch"]) {
        let store = store(&scratch, name);
        let export = || asof(["trace", &store, "--format", "jsonl", "--keys"]).succeeds().stdout;
        let (seal, before) = (asof(["verify", &store]).json()["seal"].clone(), export());
        assert!(fs::read(&store).unwrap() == fs::read(fixture(&format!("{name}.db"))).unwrap());
        let server = asof(["serve", &fixture("v1/world"), "--store", &store]).listen();
        let fetched = server.explore("ines", "2026-05-04").fetch("JOB-1").ok();
        server.stop().exits(0);
        assert!(export().strip_prefix(&before).unwrap().contains(&fetched.to_string()), "{name}");
        asof(["verify", &store]).succeeds();
        let sealed = asof(["verify", &store, "--seal", seal.text()]).output();
        sealed.exits(1).says(&["added after that seal"]);
    }
}

#[test]
fn stores_of_the_second_release_verify_and_score_as_they_did() {
    let scratch = Scratch::new();
    for name in ["v2/batch", "v2/environment", "v2/forks"] {
        let (store, then) = (store(&scratch, name), kept(&format!("{name}.json")).to_string());
        let then: Value =
            serde_json::from_str(&then.replace(r#""scorer_version":2"#, r#""scorer_version":3"#))
                .unwrap();
        asof(["verify", &store, "--seal", then["seal"].text()]).succeeds();
        assert_keeps(&asof(["score", &store]).json(), &then, name);
    }
}

#[test]
fn an_applications_store_is_read_whole_and_scores_as_it_did() {
    let (scratch, then) = (Scratch::new(), kept("v3/batch.json"));
    let store = store(&scratch, "v3/batch");
    asof(["verify", &store, "--seal", then["seal"].text()]).succeeds();
    assert_keeps(&asof(["score", &store]).json(), &then, "");
    let read = asof(["trace", &store, "--format", "jsonl", "--keys"]).succeeds().json_lines();
    assert_keeps(&read.into(), &kept("v3/entries.json"), "");
}

#[test]
fn an_applications_requests_to_its_model_are_replayed() {
    let scratch = Scratch::new();
    let (recorded, again) = (store(&scratch, "v3/batch"), scratch.path("again.db"));
    let replay = asof(["run", &fixture("v3/world"), "--replay", &recorded, "--store", &again])
        .args(["--", &python_with("package"), "-m", "asof.app", "desk:turn"])
        .in_folder(&fixture("v3/world"))
        .env("PYTHONPATH", repository().join("python/src"))
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .json();
    let labels = Vec::from_iter(replay["runs"].items().iter().map(|run| run["label"].text()));
    assert_eq!(labels, ["pass", "fail"]);
}

#[test]
fn an_http_recording_is_replayed() {
    let scratch = Scratch::new();
    let replay = Proxy::replay(&store(&scratch, "v2/http"));
    assert_eq!(replay.get("/books/1.json").ok(), json!({"id": "BOOK-1", "title": "Tides"}));
}

#[test]
fn the_worlds_are_the_same_worlds_and_give_the_replies_that_they_gave() {
    let counts = json!({"artifacts": 7, "events": 5, "actors": 4, "links": 1, "responses": 1, "absences": 2});
    assert_keeps(&asof(["check", &fixture("v1/world")]).json()["counts"], &counts, "counts");
    replays_first_run("v1", "close-job");
    replays_first_run("v2", "lend");
}

fn replays_first_run(release: &str, task: &str) {
    let scratch = Scratch::new();
    let store = store(&scratch, &format!("{release}/batch"));
    let entries = asof(["trace", &store, "--format", "jsonl"]).succeeds().json_lines();
    let start = entries.iter().find(|entry| entry["task_id"] == task).unwrap();
    let server = asof(["serve", &fixture(&format!("{release}/world"))]).listen();
    let run = server.start(task);
    assert_eq!(run.trace()[0]["world"], start["world"]);
    for call in entries.iter().filter(|e| e["run_id"] == start["run_id"] && e["kind"] == "call") {
        let reply = run.call(call["tool"].text(), call["arguments"].clone());
        assert_keeps(&reply.json, &call["reply"], call["tool"].text());
    }
    assert_eq!(run.finish()["label"], "pass");
}
