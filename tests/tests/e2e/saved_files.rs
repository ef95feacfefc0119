//! A world's files as editors, Windows, macOS and spreadsheets save and name them.

use std::fs;

use asof_tests::{Expect, World, json};

use crate::fixtures::gated;

#[test]
fn files_load_the_same_however_an_editor_saved_them() {
    let windows = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let saves: [&dyn Fn(&str) -> _; 4] = [
        &|text| Vec::from(text),
        &|text| windows(text).into(),
        &|text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        &|text| format!("\n\n{}", text.trim_end()).into(),
    ];
    let served = saves.map(|save| {
        let mut world = gated::world();
        for name in ["config.yaml", "tasks.yaml", "events.jsonl", "artifacts/all.jsonl"] {
            let text = world.read(name);
            world = world.file(name, save(&text));
        }
        let server = world.serve(&[]);
        let run = server.start(gated::TASK);
        [run.brief(), run.fetch("T-1").ok(), run.search(json!({})).ok()]
    });
    assert!(served.iter().all(|replies| *replies == served[0]), "{served:?}");
}

#[test]
fn stray_files_change_nothing_and_get_no_warning() {
    let mut world = gated::world();
    let clean = world.asof("check").json();
    for folder in ["", "artifacts/"] {
        for name in [
            ".DS_Store",
            "._all.jsonl",
            "._tasks.yaml",
            "__MACOSX/all.jsonl",
            "Thumbs.db",
            "desktop.ini",
            "all.jsonl~",
            "all.jsonl.bak",
            "all.jsonl.orig",
            "#all.jsonl#",
            ".all.jsonl.swp",
            "~$all.xlsx",
            ".ipynb_checkpoints/all-checkpoint.jsonl",
            "all.jsonl:Zone.Identifier",
            "README.md",
        ] {
            world = world.file(&format!("{folder}{name}"), [0, 5, 0x16, 0xff]);
        }
        // Emacs, while the file has unsaved changes.
        let lock = format!("{}/{folder}.#all.jsonl", world.path());
        std::os::unix::fs::symlink("ada@laptop.4242:1772000000", lock).unwrap();
    }
    assert_eq!(world.asof("check").json(), clean);
}

#[test]
fn a_file_that_only_its_name_keeps_from_being_read_is_named() {
    for (name, saved_as) in [
        ("config.yaml", "config.yml"),
        ("tasks.yaml", "tasks.yml"),
        ("tasks.yaml", "tasks.yaml.txt"),
        ("tasks.yaml", "Tasks.YAML"),
        ("events.jsonl", "events.json"),
        ("events.jsonl", "Events.jsonl"),
    ] {
        let world = gated::world();
        let [from, to] = [name, saved_as].map(|name| format!("{}/{name}", world.path()));
        fs::rename(from, to).unwrap();
        let hint = format!("rename it to `{name}`");
        world.asof("tasks").output().exits(2).says(&[saved_as, &hint]);
    }
    for name in ["artifacts/more.ndjson", "artifacts/more.jsonl.txt", "artifacts/wiki/More.CSV"] {
        let warnings = gated::world().file(name, "{}").asof("check").json()["warnings"].take();
        assert!(
            warnings[0].text().starts_with(&format!("{name}: this file is not read")),
            "{warnings}"
        );
    }
}

#[test]
fn a_file_in_a_windows_code_page_is_refused_at_its_first_such_line() {
    for name in
        ["config.yaml", "tasks.yaml", "events.jsonl", "artifacts/x.json", "artifacts/x.jsonl"]
    {
        let world = gated::world().file(name, b"\r\n\r\n{\"title\": \"Caf\xe9\"}\r\n");
        world.asof("check").output().exits(2).says(&[&format!("{name}:3"), "not UTF-8"]);
    }
}

#[test]
fn a_name_is_the_same_in_capitals_and_with_its_accents_apart() {
    let config = "
actors: {José: staff, Νίκος: staff, ben: staff}
roles: {staff: {subsystems: [büro]}}
subsystems: {büro: {audience: participants}}";
    let sent = json!({"id": "e-1", "type": "sent", "timestamp": "2026-03-01",
                      "actors": ["JOSE\u{301}", "ΝΊΚΟΣ"], "artifact_ids": {"büro": "März"}});
    let world = World::new(config)
        .file("artifacts/Bu\u{308}ro/Ma\u{308}rz.json", r#"{"timestamp": "2026-03-01"}"#)
        .events([sent]);
    let server = world.serve(&[]);
    for (actor, found) in [("José", &["März"][..]), ("Νίκος", &["März"]), ("ben", &[])] {
        let run = server.explore(actor, gated::NOON);
        assert_eq!(run.find(json!({"actor": "ΝΊΚΟΣ", "artifact_type": "büro"})), found, "{actor}");
    }
}

#[test]
fn what_keeps_a_file_from_being_read_is_named_once() {
    let event = |id| json!({"id": id, "type": "seen", "timestamp": "2026-03-02", "home": "T-1"});
    let [first, second] = ["e-1", "e-2"].map(event);
    for (name, text, cause) in [
        ("events.jsonl", format!("Events of March\n{first}\n"), "remove any title"),
        ("events.jsonl", format!("{first}\r{second}\r"), "CR alone"),
        ("events.jsonl", format!("{:#}", json!([first, second])), "each record on one line"),
        ("events.jsonl", first.to_string().replace("\"seen\"", "“seen”"), "straight"),
        ("artifacts/x.json", "\u{feff}\r\n".into(), "the file is empty"),
        ("tasks.yaml", "- id:\u{a0}t\n  actor: ada\n".into(), "line 1 has a no-break space"),
    ] {
        gated::world().file(name, text).asof("check").output().exits(2).says(&[
            name,
            cause,
            "has 1 error",
        ]);
    }
}

#[test]
fn every_file_takes_a_time_as_a_spreadsheet_or_a_person_writes_it() {
    let served = |spelled: &str| {
        let mut world = gated::world();
        for name in ["tasks.yaml", "events.jsonl", "artifacts/all.jsonl"] {
            let text = world.read(name).replace(gated::NOON, "2026-03-02T09:00:00Z");
            world = world.file(
                name,
                text.replace("2026-03-02T09:00:00Z", spelled).replace("03-08T", "03-18T"),
            );
        }
        let server = world.serve(&[]);
        let run = server.start(gated::TASK);
        [run.brief(), run.fetch("T-1").ok()]
    };
    let clean = served("2026-03-14T09:00:00Z");
    for spelled in
        ["3/14/2026 9:00", "14.03.2026 10:00 +0100", "Saturday, March 14th, 2026 at 9:00 AM"]
    {
        assert_eq!(served(spelled), clean, "{spelled}");
    }
}
