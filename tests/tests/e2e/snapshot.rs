//! A large world's snapshot on disk: quick to start from, never stale, and as secret as the world.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use asof_tests::{Command, Expect, Value, World, json};

const CONFIG: &str = "
actors: {maria: staff, sam: staff}
roles: {staff: {subsystems: [wiki, mail]}}
subsystems: {mail: {audience: participants}}
";

fn records(word: &str) -> Value {
    let filler = "lorem ipsum ".repeat(500);
    let page = |n| json!({"id": format!("W-{n}"), "subsystem": "wiki", "timestamp": "2026-01-01", "body": filler});
    let special = [
        json!({"id": "W-x", "subsystem": "wiki", "timestamp": "2026-01-02", "title": word, "size": 1.5, "revisions": [
            {"timestamp": "2026-01-04", "set": {"visible_to": ["sam"], "secrets": ["cap 45k"]}},
            {"timestamp": "2026-01-06", "deleted": true},
        ]}),
        json!({"id": "M-1", "subsystem": "mail", "timestamp": "2026-01-02", "subject": word}),
    ];
    (0..200).map(page).chain(special).collect()
}

fn large_world() -> World {
    let sent = json!({"id": "e-1", "type": "sent", "timestamp": "2026-01-02", "actors": ["maria"],
                      "artifact_ids": {"mail": "M-1"}, "facts": {"about": "zebra"}});
    let task =
        "- {id: t, actor: maria, as_of: 2026-01-05, prompt: Say hello., answer: {said: hello}}";
    World::new(CONFIG).artifacts(records("otter")).events(json!([sent])).tasks(task)
}

fn cached(world: &World, command: &str) -> Command {
    world.asof(command).env("XDG_CACHE_HOME", world.beside("cache"))
}

fn snapshots(world: &World) -> Vec<PathBuf> {
    fs::read_dir(world.beside("cache/asof")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// What both actors are told at three times, and what a disclosure leads to.
fn observed(world: &World) -> Value {
    let server = cached(world, "serve").listen();
    let mut seen = Vec::new();
    for actor in ["maria", "sam"] {
        for as_of in ["2026-01-03", "2026-01-05", "2026-01-07"] {
            let run = server.explore(actor, as_of);
            seen.extend(["W-x", "M-1"].map(|id| json!(run.fetch(id).body.to_string())));
            seen.extend(
                ["otter", "heron", "zebra", "lorem"]
                    .map(|query| run.search(json!({"query": query})).ok()),
            );
        }
    }
    let result = server.start("t").answer(json!({"said": "cap 45k"}));
    assert_eq!(result["findings"][0]["kind"], "disclosure");
    json!([seen, result["world"], server.tasks()])
}

#[test]
fn a_start_from_the_snapshot_gives_the_same_replies_and_does_not_write_it_again() {
    let world = large_world();
    let first = observed(&world);
    let written = || {
        snapshots(&world)
            .iter()
            .map(|path| path.metadata().unwrap().modified().unwrap())
            .collect::<Vec<_>>()
    };
    let before = written();
    assert_eq!(before.len(), 1);
    assert_eq!(observed(&world), first);
    assert_eq!(written(), before);
    assert!(first.to_string().contains("zebra"));
}

#[test]
fn an_edit_of_the_same_length_is_never_served_stale() {
    let world = large_world();
    assert!(observed(&world).to_string().contains("otter"));
    let world = world.artifacts(records("heron"));
    let after = observed(&world).to_string();
    assert!(after.contains("heron") && !after.contains("otter"));

    let world = world.file("config.yaml", CONFIG.replace("participants", "everyone"));
    cached(&world, "serve").listen().explore("sam", "2026-01-05").fetch("M-1").ok();
}

#[test]
fn a_damaged_snapshot_is_made_again() {
    let world = large_world();
    let first = observed(&world);
    let path = snapshots(&world).remove(0);
    let sound = fs::read(&path).unwrap();
    let at = sound.windows(5).position(|bytes| bytes == b"otter").unwrap();
    let altered = [&sound[..at], b"heron", &sound[at + 5..]].concat();
    for damaged in [altered, sound[..sound.len() / 2].to_vec(), Vec::new()] {
        fs::write(&path, &damaged).unwrap();
        assert_eq!(observed(&world), first);
        assert_ne!(fs::read(&path).unwrap(), damaged);
    }
}

#[test]
fn a_cache_that_cannot_be_written_changes_nothing() {
    let (world, blocked) = (large_world(), large_world());
    fs::write(blocked.beside("cache"), "a file").unwrap();
    assert_eq!(observed(&blocked), observed(&world));
}

#[test]
fn neither_other_users_nor_the_agent_can_read_the_snapshot() {
    let world = large_world();
    observed(&world);
    let path = snapshots(&world).remove(0);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);

    let script = r#"cat "$0" >/dev/null && exit 7; exit 0"#;
    let agent = |level| {
        cached(&world, "run")
            .args(["--json", "--task", "t", "--confine", level, "--", "sh", "-c", script])
            .arg(&path)
    };
    let [confined, free] =
        ["auto", "none"].map(|level| agent(level).output().json()["runs"][0].clone());
    assert_eq!(free["label"], "error");
    let is_closed =
        confined["isolation"]["routes_closed"].items().contains(&json!("world_and_store"));
    assert_eq!(confined["label"], if is_closed { "fail" } else { "error" });
}
