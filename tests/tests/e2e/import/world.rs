//! Adding to a world that is already there.

use std::fs;

use asof_tests::{Command, Scratch, World, asof, json};

use super::{fixture, import, snapshot};

fn add(world: &World, table: &str) -> Command {
    let file = world.beside("calls.csv");
    fs::write(&file, table).unwrap();
    asof(["import", "csv", &file, &world.path()])
}

#[test]
fn an_import_keeps_all_that_was_there_and_says_what_the_config_lacks() {
    let world = World::built_in();
    let before = snapshot(world.path());
    add(&world, "id,timestamp,actors\nCALL-1,2026-03-14 09:30,\"INES, Ravi Rao\"\n")
        .succeeds()
        .says(&["`calls`", "  \"Ravi Rao\": ROLE\n\n"]);
    let after = snapshot(world.path());
    for (name, bytes) in &before {
        let is_kept =
            after[name] == *bytes || (name == "events.jsonl" && after[name].starts_with(bytes));
        assert!(is_kept, "{name}");
    }
    // The built-in world is in Berlin.
    assert!(world.read("artifacts/csv-1.jsonl").contains("2026-03-14T08:30:00Z"));
    world.asof("check").succeeds();
}

#[test]
fn importing_again_changes_nothing() {
    let scratch = Scratch::new();
    let table = scratch.write("log.csv", "date,author,title\n2026-03-14,maria,No id here\n");
    let sources =
        [("slack", fixture("slack")), ("jira", fixture("jira-cloud.json")), ("csv", table)];
    let first = sources.clone().map(|(format, source)| import(format, &source, &scratch).json());
    let before = snapshot(scratch.path("world"));
    for ((format, source), first) in sources.iter().zip(first) {
        let again = import(format, source, &scratch).json();
        assert_eq!(again["already_there"], first["added"]);
        assert_eq!(again["added"], json!({"artifacts": 0, "events": 0}));
    }
    let reordered = scratch.write("log.csv", "title;date;author\nNo id here;2026-03-14;maria\n");
    import("csv", &reordered, &scratch).succeeds();
    assert_eq!(snapshot(scratch.path("world")), before);
    asof(["check", &scratch.path("world")]).succeeds();
}

#[test]
fn a_refused_import_leaves_the_world_as_it_was() {
    let world = World::built_in();
    let before = snapshot(world.path());
    for (row, says) in [
        ("CHAT-1,2026-03-14,", ["already has `CHAT-1`", "artifacts/chat.jsonl:1"]),
        ("B,2026-03-14,role:suport", ["no role `suport`", "did you mean `support`?"]),
        ("asof-1,2026-03-14,", ["calls.csv:3", "`asof-`"]),
    ] {
        let table = format!("id,date,visible_to\nA,2026-03-14,\n{row}\n");
        add(&world, &table).output().exits(2).says(&says);
        assert_eq!(snapshot(world.path()), before);
    }
}

#[test]
fn a_failure_while_writing_takes_back_what_was_written() {
    let world = World::new("actors: {}\nevents_file: log.json\n").file("log.json", "[]");
    let before = snapshot(world.path());
    add(&world, "id,date,actor\nA,2026-03-14,sam\n").output().exits(2).says(&["log.json"]);
    assert_eq!(snapshot(world.path()), before);
}

#[test]
fn a_worlds_own_layout_is_followed() {
    let last = json!({"id": "e", "type": "t", "timestamp": "2026-03-01"}).to_string();
    let world = World::new("actors: {}\nartifacts_dir: data\nevents_file: log.jsonl\n")
        .file("log.jsonl", last);
    let report = add(&world, "id,date,actor\nA,2026-03-14,sam\n").json();
    assert_eq!(report["files"], json!(["data/csv-1.jsonl", "log.jsonl"]));
    assert_eq!(report["add_to_config"], json!({"actors": ["sam"], "subsystems": ["calls"]}));
    assert_eq!(world.asof("check").json()["counts"]["events"], 2);
}

#[test]
fn imports_at_the_same_time_lose_nothing() {
    let scratch = Scratch::new();
    let start = |n| {
        let table =
            scratch.write(&format!("{n}.csv"), format!("id,date,actor\nA{n},2026-03-14,sam"));
        import("csv", &table, &scratch).spawn()
    };
    for process in [1, 2, 3, 4].map(start) {
        process.wait().exits(0);
    }
    let counts = &asof(["check", &scratch.path("world")]).json()["counts"];
    assert_eq!((&counts["artifacts"], &counts["events"]), (&json!(4), &json!(4)));
}

#[test]
fn only_a_sound_world_or_an_empty_folder_is_added_to() {
    let scratch = Scratch::new();
    scratch.write("world/notes.txt", "mine");
    import("slack", &fixture("slack"), &scratch).output().exits(2).says(&["no config.yaml"]);
    scratch.write("world/config.yaml", "actors: {sam: nobody}");
    import("slack", &fixture("slack"), &scratch).output().exits(2).says(&["config.yaml:1"]);
    assert_eq!(snapshot(scratch.path("world")).len(), 2);
}

#[test]
fn what_a_killed_import_leaves_does_not_block_the_next() {
    let scratch = Scratch::new();
    scratch.write("world/artifacts/.slack-1.jsonl.importing", "{");
    scratch.write("world/.config.yaml.importing", "act");
    let mine = scratch.write("world/artifacts/mine.jsonl", "");
    import("slack", &fixture("slack"), &scratch).output().exits(2);
    fs::remove_file(mine).unwrap();
    import("slack", &fixture("slack"), &scratch).succeeds();
    asof(["check", &scratch.path("world")]).succeeds();
}

#[test]
fn the_built_in_worlds_comments_have_times_with_offsets() {
    let files = snapshot(World::built_in().path()).into_values().flatten().collect();
    let text = String::from_utf8(files).unwrap();
    let times: Vec<_> = text.split("\"at\": \"").skip(1).map(|rest| &rest[..25]).collect();
    assert!(!times.is_empty() && times.iter().all(|time| time.contains('+')), "{times:?}");
}
