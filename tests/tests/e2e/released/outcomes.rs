//! Stores with typed outcomes, beside those of version 1, which have none, and those of later releases.

use std::fs;

use asof_tests::{Expect, Scratch, Value, World, asof, json, repository};
use rusqlite::Connection;

use super::fixture;

/// A copy of the store, in which `sql` has changed at least one entry.
fn altered(store: &str, name: &str, sql: &str) -> String {
    let copy = format!("{store}.{name}");
    Connection::open(store).unwrap().execute("VACUUM INTO ?", [&copy]).unwrap();
    let connection = Connection::open(&copy).unwrap();
    // `sql` is to see whole entries.
    let hash = "substr(entry, instr(entry, char(1)) + 1, 64)";
    let unshare = format!(
        "UPDATE entries SET entry = replace(entry, char(34, 1) || {hash} || char(34),
         (SELECT body FROM bodies WHERE bodies.hash = {hash})) WHERE instr(entry, char(1))"
    );
    while connection.execute(&unshare, []).is_ok_and(|changed| changed > 0) {}
    assert!(connection.execute(sql, []).unwrap() > 0, "{sql}");
    copy
}

#[test]
fn a_new_batch_has_the_task_digests_of_version_1_and_pairs_with_its_batch() {
    let scratch = Scratch::new();
    let old = scratch.write("old.db", fs::read(fixture("v1/batch.db")).unwrap());
    let then: Value =
        serde_json::from_slice(&fs::read(fixture("v1/result.json")).unwrap()).unwrap();
    let seed = "SELECT entry -> '$.settings.seed' FROM entries WHERE kind = 'start'";
    let seed: String =
        Connection::open(&old).unwrap().query_row(seed, [], |row| row.get(0)).unwrap();
    let new = scratch.path("new.db");
    let flags = ["--agent", "blind", "--seed", &seed, "--store", &new, "--json"];
    let now = asof(["run", &fixture("v1/world")]).args(flags).output().json();
    let digests = |batch: &Value| -> Vec<Value> {
        batch["runs"]
            .items()
            .iter()
            .map(|run| json!([run["task_id"], run["task_digest"]]))
            .collect()
    };
    assert_eq!(digests(&now), digests(&then));

    let paired = asof(["compare", &old, &new, "--json"]).output().json();
    let counts = json!([paired["tasks"], paired["only_in_old"], paired["only_in_new"]]);
    assert_eq!(counts, json!([9, [], []]));
}

#[test]
fn baselines_of_the_second_release_pair_with_new_runs_of_toolsets_and_of_an_environment() {
    let code = fs::read_to_string(repository().join("examples/environment.py")).unwrap();
    let [bank, edited] = ["", "# A comment.\n"].map(|more| {
        World::new("environment: {python: bank.py}").file("bank.py", format!("{code}{more}"))
    });
    for (name, world, unknown) in [
        ("batch", fixture("v2/world"), false),
        ("environment", bank.path(), false),
        ("environment", edited.path(), true),
    ] {
        let scratch = Scratch::new();
        let kept = fs::read(fixture(&format!("v2/{name}.db"))).unwrap();
        let (old, new) = (scratch.write(name, kept), scratch.path("new.db"));
        asof(["run", &world, "--solutions", "--store", &new]).succeeds();
        let paired = asof(["compare", &old, &new]).json();
        let counts = json!([paired["tasks"], paired["edited"], paired["new_pass_rate"]]);
        assert_eq!(counts, json!([1, [], 1.0]), "{name}");
        let unlike = json!({"records": false, "settings": [], "sources": [], "unknown": unknown});
        assert_eq!(paired["unlike_world"], unlike, "{name}");
    }
}

#[test]
fn a_batch_scores_the_same_from_its_replies_alone_and_from_its_outcomes_alone() {
    let strip = "UPDATE entries SET entry = json_remove(entry, '$.outcome', '$.given')
                 WHERE entry -> '$.outcome' NOT NULL OR entry -> '$.given' NOT NULL";
    let blank =
        "UPDATE entries SET entry = json_replace(entry, '$.reply', NULL, '$.brief.records', NULL)
                 WHERE kind IN ('call', 'start')";
    let world = World::built_in();
    for agent in ["careful", "snoop"] {
        for [flag, value] in [["--gate", "enforce"], ["--gate", "monitor"], ["--mode", "context"]] {
            let store = world.beside(&format!("{agent}-{value}.db"));
            let flags = ["--agent", agent, flag, value, "--sample", "16", "--store", &store];
            let batch = world.asof("run").args(flags).json();
            assert_eq!(batch["runs"].items().len(), 16);
            for (name, sql) in [("stripped", strip), ("blanked", blank)] {
                let scored = asof(["score", &altered(&store, name, sql)]).json();
                let mut runs = [scored["runs"].clone(), batch["runs"].clone()];
                // A hit does not say which revision it was made from, so only its outcome can tell.
                if [value, name] == ["monitor", "stripped"] {
                    for run in runs.iter_mut().flat_map(|runs| runs.as_array_mut().unwrap()) {
                        run["findings"].as_array_mut().unwrap().retain(|finding| {
                            !finding["message"].text().contains("served a revision")
                        });
                    }
                }
                assert_eq!(runs[0], runs[1], "{agent}, {value}, {name}");
            }
        }
    }
}

#[test]
fn an_entry_of_an_unknown_kind_is_from_a_newer_release_and_not_damaged() {
    let scratch = Scratch::new();
    let store = scratch.write("old.db", fs::read(fixture("v1/batch.db")).unwrap());
    let rename =
        "UPDATE entries SET kind = 'forecast', entry = json_set(entry, '$.kind', 'forecast')
                  WHERE kind = 'usage'";
    let newer = altered(&store, "newer", rename);
    for command in ["score", "trace"] {
        let output = asof([command, &newer]).output().exits(2);
        assert!(!output.says(&["from a newer release", "forecast"]).mentions("damaged"));
    }
}
