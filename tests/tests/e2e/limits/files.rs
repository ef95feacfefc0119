//! The files of a world, and what is imported.

use std::fs::File;

use asof_tests::{Scratch, World};

use super::{MIB, capped, capped_on, nested};
use crate::fixtures::gated;

#[track_caller]
fn assert_refused(world: &World, says: &[&str]) {
    capped_on("check", world).output().exits(2).says(says);
}

/// An artifact, which is an event too.
fn record(field: &str) -> String {
    format!(
        r#"{{"id":"X","subsystem":"wiki","type":"seen","timestamp":"2026-03-01","facts":{field}}}"#
    )
}

fn with_tasks(yaml: &str) -> World {
    gated::world().tasks(yaml)
}

#[test]
fn a_file_or_a_line_of_a_terabyte_is_refused_unread() {
    for (name, limit) in [
        ("config.yaml", "16 MiB"),
        ("tasks.yaml", "16 MiB"),
        ("artifacts/all.json", "1024 MiB"),
        ("artifacts/all.jsonl", "8 MiB"),
        ("events.jsonl", "8 MiB"),
    ] {
        let world = gated::world();
        File::create(format!("{}/{name}", world.path())).unwrap().set_len(1 << 40).unwrap();
        let output = capped_on("check", &world).output().exits(2).says(&[name, limit]);
        assert!(!output.mentions("UTF-8"), "the hint is for another problem: {output}");
    }
}

#[test]
fn a_record_is_taken_up_to_its_size_and_refused_past_it() {
    let sized = |bytes: usize| record(&format!("{}1", " ".repeat(bytes - record("1").len())));
    let world = gated::world().file("artifacts/x.jsonl", sized(8 * MIB) + "\r\n");
    capped_on("check", &world).succeeds();
    for name in ["artifacts/x.jsonl", "artifacts/x.json"] {
        assert_refused(&gated::world().file(name, sized(8 * MIB + 1)), &[name, "8 MiB"]);
    }
}

#[test]
fn a_record_is_taken_up_to_its_depth_and_refused_past_it() {
    let deep = |levels: usize| record(&format!(r#"{{"log":{}}}"#, nested(levels - 2)));
    for name in ["artifacts/x.jsonl", "artifacts/x.json", "events.jsonl"] {
        capped_on("check", &gated::world().file(name, deep(32))).succeeds();
        for levels in [33, 1_000_000] {
            assert_refused(&gated::world().file(name, deep(levels)), &[name, "32 levels"]);
        }
    }
}

#[test]
fn yaml_that_nests_too_deep_is_refused() {
    for yaml in [nested(65), nested(1_000_000), "- ".repeat(1_000_000)] {
        assert_refused(&with_tasks(&yaml), &["tasks.yaml:1", "64 levels"]);
    }
}

#[test]
fn yaml_aliases_that_multiply_are_refused_before_they_are_expanded() {
    let level = |n: usize| format!("- &a{} [{}]\n", n + 1, format!("*a{n}, ").repeat(9));
    let laughs = format!("- &a0 ha\n{}", (0..12).map(level).collect::<String>());
    assert_refused(&with_tasks(&laughs), &["tasks.yaml", "aliases", "1000000 nodes"]);
    let echoes = format!("- &a {}\n{}", "a".repeat(100_000), "- *a\n".repeat(40_000));
    assert_refused(&with_tasks(&echoes), &["tasks.yaml", "aliases", "64 MiB"]);
}

#[test]
fn hundreds_of_tasks_may_share_one_anchor() {
    let first = "- &usual {id: t, actor: ada, as_of: 2026-03-05, prompt: Well?, answer: {a: 1}}\n";
    let rest: String = (0..120).map(|n| format!("- {{<<: *usual, id: t{n}}}\n")).collect();
    let world = with_tasks(&format!("{first}{rest}"));
    assert_eq!(capped_on("check", &world).json()["tasks"]["authored"], 121);
}

#[test]
fn a_delay_or_a_pattern_past_its_limit_is_refused() {
    let config = format!("{}delays: {{default: {{commit: 366d}}}}", gated::CONFIG);
    assert_refused(&gated::world().file("config.yaml", config), &["config.yaml:7", "365 days"]);
    let answer = "answer: {a: {$matches: '((a{999}){999}){999}'}}";
    let task = format!("- {{id: t, actor: ada, as_of: 2026-03-05, prompt: Well?, {answer}}}");
    assert_refused(&with_tasks(&task), &["tasks.yaml:1", "size limit"]);
}

#[test]
fn a_file_that_is_wrong_throughout_is_reported_in_part_and_counted() {
    let world = gated::world().file("artifacts/x.jsonl", "id,title\n".repeat(20_000));
    assert_refused(&world, &["x.jsonl:200\n", "and 19800 more"]);
}

#[test]
fn a_source_or_a_company_past_its_limit_is_refused_before_any_work() {
    let scratch = Scratch::new();
    let out = scratch.path("world");
    for n in 0..9 {
        let file = File::create(scratch.write(&format!("pages/{n}.json"), "")).unwrap();
        file.set_len(256 << 20).unwrap();
    }
    File::create(scratch.path("huge")).unwrap().set_len(1 << 40).unwrap();
    for (kind, source, limit) in
        [("csv", "huge", "256 MiB"), ("jira", "huge", "256 MiB"), ("jira", "pages", "2 GiB")]
    {
        capped("import").args([kind, &scratch.path(source), &out]).output().exits(2).says(&[limit]);
    }
    let flags = [&out, "--people", "1000", "--days", "3000"];
    capped("synth").args(flags).output().exits(2).says(&["2000000"]);
}
