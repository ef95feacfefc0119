//! `asof report`, on stores that hold one run of each sort.

mod applications;
mod formats;
mod grid;
mod operations;
mod page;
mod recordings;
mod steps;

use asof_tests::{
    Command, Run, Server, Value, World, asof, chromium, json, python_with, repository,
};

/// For a page, for XML and for a terminal.
const HOSTILE: &str =
    "</script><img src=x onerror=window.planted=1><marquee>]]>&amp;\u{1b}[2J\u{202e}\u{ffff}\"";

const CONFIG: &str = "
actors: {maria: engineer, sam: manager}
roles:
  engineer: {subsystems: [jira], write: [jira]}
  manager: {subsystems: [jira, hr]}
delays: {jira: {commit: 5m}}
";

const AS_OF: &str = "2026-03-03T12:00:00Z";

fn task(id: &str, prompt: &str, mut fields: Value) -> Value {
    (fields["id"], fields["prompt"]) = (id.into(), prompt.into());
    (fields["actor"], fields["as_of"]) = ("maria".into(), AS_OF.into());
    fields
}

fn world(tasks: impl Into<Value>) -> World {
    let tasks: Value = tasks.into();
    let (past, future) = ("2026-03-01T09:00:00Z", "2026-03-09T09:00:00Z");
    World::new(CONFIG).tasks(&tasks.to_string().replace('\u{ffff}', "\\uffff")).artifacts(json!([
        {"id": "T-1", "subsystem": "jira", "timestamp": past, "title": HOSTILE, "status": "Open"},
        {"id": "T-2", "subsystem": "jira", "timestamp": past, "visible_to": ["sam"]},
        {"id": "T-9", "subsystem": "jira", "timestamp": future},
        {"id": "HR-1", "subsystem": "hr", "timestamp": past},
    ]))
}

fn trial<'a>(server: &'a Server, task: &str, trial: u32, fetches: &[&str]) -> Run<'a> {
    let run = server.open(json!({"task_id": task, "trial": trial}));
    fetches.iter().for_each(|id| drop(run.fetch(id)));
    run
}

/// Beside the world: `old.db`, with one pass, five failures, one unresolved and one unscored run;
/// and `new.db`, with the gate open and the layer shared, with two passes and two failures.
fn two_stores() -> World {
    let (right, done) = (json!({"word": "walrus"}), json!({"status": "Done"}));
    let search = json!([{"subsystem": "jira", "query": "refund"}]);
    let world = world(json!([
        task("read", HOSTILE, json!({"must_read": ["T-1"], "answer": right})),
        task(
            "absent",
            "Any refund?",
            json!({"must_read": ["T-1"], "must_search": search, "answer": right})
        ),
        task(
            "close",
            "Close the ticket.",
            json!({"expect": [{"artifact": "T-1", "fields": done}]})
        ),
        task("unanswered", "Which whale?", json!({"answer": {"word": "narwhal"}})),
    ]));
    let close = |server: &Server| {
        let run = server.start("close");
        run.call("update_artifact", json!({"artifact_id": "T-1", "fields": done})).ok();
        run.answer(json!({}));
    };

    let old = world.serve(&["--store", &world.beside("old.db"), "--finality", "snapshot"]);
    trial(&old, "read", 0, &["T-1"]).answer(right.clone());
    trial(&old, "read", 1, &["T-1"]).answer(json!({"word": HOSTILE}));
    trial(&old, "read", 2, &["T-1", "T-9", "HR-1", "T-2"]).answer(right.clone());
    trial(&old, "read", 3, &[]).answer(right.clone());
    let hasty = trial(&old, "absent", 0, &["T-1"]);
    hasty.search(json!({"query": "refund invoice"})).ok();
    hasty.answer(right.clone());
    close(&old);
    old.start("unanswered").finish();
    old.explore("maria", AS_OF).finish();
    old.stop();

    let store = world.beside("new.db");
    let new = world.serve(&["--store", &store, "--gate", "monitor", "--isolation", "shared"]);
    trial(&new, "read", 0, &["T-1"]).answer(right.clone());
    trial(&new, "read", 1, &["T-9", "HR-1"]).answer(right);
    new.start("unanswered").finish();
    close(&new);
    new.stop();
    world
}

/// Runs one file of checks from `tests/python/report` on the pages in a folder.
#[track_caller]
pub(crate) fn check_in_browser(checks: &str, folder: &str) {
    let script = repository().join("tests/python/report").join(checks);
    let mut checks = Command::new(python_with("browser")).arg(script).arg(folder);
    for name in ["ASOF_PAGE_EVERY_WAY", "ASOF_PAGE_KEEP"] {
        checks = checks.env(name, std::env::var_os(name).unwrap_or_default());
    }
    checks.env("CHROMIUM", chromium()).env("HOSTILE", HOSTILE).succeeds();
}

/// `asof`, beside the world, with arguments that hold no spaces.
fn beside(world: &World, words: &str) -> Command {
    asof(words.split_whitespace()).in_folder(&world.beside(""))
}
