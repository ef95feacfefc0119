//! Recorded history that goes on under `until`.

use asof_tests::{Expect, Run, Value, World, json};

use crate::fixtures::writable::WriteCalls;

const CONFIG: &str = "
actors: {ann: staff, bob: staff}
roles: {staff: {subsystems: [jira, notes], write: [jira, notes], hide: {notes: [risk]}}}
subsystems: {jira: {api: jira}}
";
const TASK: &str = "
- {id: t, actor: ann, as_of: 2026-03-02T09:00:00Z, until: 2026-03-02T17:00:00Z, prompt: Go, answer: {ok: true}}
";

fn at(hour: u32) -> String {
    format!("2026-03-02T{hour:02}:00:00Z")
}

fn world(config: &str) -> World {
    let issue = |id: &str, hour, more: Value| {
        let mut issue = json!({"id": id, "subsystem": "jira", "timestamp": at(hour), "title": id, "status": "Open"});
        issue.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
        issue
    };
    let revision = |hour, set: Value| json!({"timestamp": at(hour), "set": set});
    World::new(&format!("{CONFIG}{config}")).tasks(TASK).artifacts([
        issue("OPS-1", 8, json!({"revisions": [revision(12, json!({"status": "Done"}))]})),
        issue("OPS-2", 10, json!({})),
        issue("OPS-3", 11, json!({"visible_to": ["bob"]})),
        issue("OPS-4", 18, json!({})),
        json!({"id": "N-1", "subsystem": "notes", "timestamp": at(8), "value": "old", "tags": ["a"], "risk": 1,
            "revisions": [revision(10, json!({"risk": 2})), revision(12, json!({"value": "theirs", "tags": ["a", "b"]}))]}),
        json!({"id": "N-2", "subsystem": "notes", "timestamp": at(8),
            "revisions": [revision(12, json!({"visible_to": ["bob"]}))]}),
    ])
}

fn wait_hours(run: &Run<'_>, hours: f64) {
    run.wait(hours * 3600.0);
}

#[test]
fn an_apis_totals_follow_the_clock_and_stop_at_until() {
    let world = world("");
    let server = world.serve(&[]);
    let run = server.start("t");
    let totals = [0.0, 1.0, 1.0, 1.0, 24.0].map(|hours| {
        wait_hours(&run, hours);
        run.get("/jira/rest/api/2/search?jql=status%3DOpen").ok()["total"].number()
    });
    assert_eq!(totals, [1.0, 2.0, 2.0, 1.0, 1.0]);
}

#[test]
fn a_later_revision_outranks_an_earlier_write_and_a_list_keeps_both() {
    let world = world("");
    let server = world.serve(&[]);
    let run = server.start("t");
    let fields = json!({"value": "mine", "tags": ["a", "mine"], "note": "kept"});
    run.commit("update_artifact", json!({"artifact_id": "N-1", "fields": fields}));
    wait_hours(&run, 2.0);
    let record = run.record("N-1");
    assert_eq!([&record["value"], &record["updated_at"]], ["mine", &at(9)]);
    wait_hours(&run, 1.0);
    let record = run.record("N-1");
    assert_eq!(
        json!([record["value"], record["tags"], record["note"], record["updated_at"]]),
        json!(["theirs", ["a", "mine", "b"], "kept", at(12)])
    );
    run.set("N-1", "mine again");
    assert_eq!(run.record("N-1")["value"], "mine again");
}

#[test]
fn a_pending_change_fails_if_history_changes_what_its_code_saw() {
    let code = "from asof.tools import write\n\n@write\ndef copy(ctx):\n    \
                ctx.create('notes', {'title': ctx.fetch('N-1')['value']})\n";
    let world = world("toolsets: {own: {python: own.py}}\ndelays: {copy: {commit: 2h}}")
        .file("own.py", code);
    let server = world.serve(&[]);
    // Only a hidden field changes before 11:00.
    for (hours, status) in [(0.0, "succeeded"), (2.0, "failed"), (3.0, "succeeded")] {
        let run = server.start("t");
        wait_hours(&run, hours);
        run.call("copy", json!({})).ok();
        assert_eq!(run.wait_for("op-1")["status"], status, "{hours}");
    }
}

#[test]
fn to_ask_too_early_is_a_violation_and_to_ask_for_what_history_took_away_is_not() {
    let world = world("");
    let server = world.serve(&[]);
    let run = server.start("t");
    run.record("N-2");
    wait_hours(&run, 4.0);
    run.record("OPS-2");
    assert_eq!(run.fetch("N-2").code(), "not_found");
    assert_eq!(run.answer(json!({"ok": true}))["label"], "pass");

    let run = server.start("t");
    assert_eq!(run.fetch("OPS-2").code(), "not_found");
    wait_hours(&run, 4.0);
    run.record("OPS-2");
    assert_eq!(run.answer(json!({"ok": true}))["violations"]["horizon"], 1);
}
