//! What the tools and the brief tell a model that has read no documentation.

use asof_tests::{Expect, Run, Value, World, json};

use crate::fixtures::{
    gated,
    writable::{AS_OF, WriteCalls, maria, writable_world},
};

fn post(text: &str) -> Value {
    json!({"channel": "ops", "text": text})
}

#[test]
fn a_wait_lists_the_runs_own_writes_that_failed_since_the_last_wait() {
    let world =
        writable_world("delays: {chat: {commit: 1m, faults: {fails: 1}}, notes: {commit: 1m}}");
    let server = world.serve(&["--isolation", "shared"]);
    let (run, other) = (maria(&server), maria(&server));
    let operation = run.begin("chat_post", post("quince"));
    run.set("N-1", "new");
    assert_eq!(run.wait(59.0).get("failed"), None);
    assert_eq!(other.wait(1.0).get("failed"), None);
    let failed = &run.wait(0.0)["failed"];
    assert_eq!(failed.each("operation_id"), [&operation]);
    assert_eq!(failed.each("message"), ["the service failed to apply it"]);
    assert_eq!(run.wait(1.0).get("failed"), None);
}

#[test]
fn a_write_that_times_out_says_that_it_may_have_happened() {
    let world = writable_world("delays: {chat: {faults: {reply_lost: 1}}}");
    let server = world.serve(&[]);
    let reply = maria(&server).call("chat_post", post("quince"));
    assert_eq!(reply.code(), "timeout");
    assert!(reply.message().contains("may have happened"), "{}", reply.body);
}

#[test]
fn replies_count_down_the_last_twenty_calls() {
    let world = writable_world("");
    let server = world.serve(&["--max-calls", "22"]);
    let run = maria(&server);
    let replies = [
        run.fetch("T-1").ok(),
        run.fetch("T-1").ok(),
        run.search(json!({})).ok(),
        run.set("N-1", "new"),
        run.call("get_operation", json!({"operation_id": "op-1"})).ok(),
        run.wait(1.0),
    ];
    let left = replies.each_ref().map(|reply| reply.get("calls_left").and_then(Value::as_u64));
    assert_eq!(left, [None, Some(20), Some(19), Some(18), Some(17), Some(16)]);
    assert_eq!(replies[0]["artifact"], replies[1]["artifact"]);
}

fn fields_of(run: &Run<'_>, tool: &str) -> String {
    let tools = run.get("/tools").ok();
    let tool = tools["tools"].items().iter().find(|listed| listed["name"] == tool).unwrap();
    tool["input_schema"]["properties"]["fields"]["description"].text().to_owned()
}

#[test]
fn the_generic_writes_name_the_fields_of_the_subsystems_that_the_role_may_write_to() {
    let world = writable_world("");
    let server = world.serve(&[]);
    let [create, update] =
        ["create_artifact", "update_artifact"].map(|tool| fields_of(&maria(&server), tool));
    assert!(create.contains("In tickets: title (required), body,"), "{create}");
    for part in [
        "In tickets: title, body,",
        "labels (a list)",
        "status (Open | In Progress",
        "In notes: any.",
    ] {
        assert!(update.contains(part), "{update}");
    }
    assert!(!update.contains("comments"), "only a verb sets them: {update}");
    let visitors = fields_of(&server.explore("vic", AS_OF), "create_artifact");
    assert!(visitors.contains("In chat:") && visitors.matches("In ").count() == 1, "{visitors}");
}

/// A message of 1 March, with no events, that was answered on the 4th.
fn thread() -> World {
    World::new(gated::CONFIG).artifacts([json!({
        "id": "W-1", "subsystem": "wiki", "timestamp": "2026-03-01T10:00:00Z",
        "author": "ben", "text": "The pump stalls",
        "revisions": [{"timestamp": "2026-03-04T10:00:00Z", "set": {"reply": "Mended"}}],
    })])
}

#[test]
fn a_date_filter_finds_a_record_by_its_creation_or_its_last_change() {
    let world = thread();
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    let on = |day| run.find(json!({"query": "pump", "from_date": day, "to_date": day})).len();
    assert_eq!(["2026-03-01", "2026-03-02", "2026-03-04"].map(on), [1, 0, 1]);
}

#[test]
fn a_snippet_of_a_short_field_goes_on_with_the_records_text() {
    let world = thread();
    let server = world.serve(&[]);
    let page = server.explore("ada", gated::NOON).search(json!({"query": "ben"})).ok();
    assert_eq!(page["results"].each("snippet"), ["ben; The pump stalls"]);
}

#[test]
fn an_actor_filter_with_no_hits_says_what_it_looks_at() {
    let world = gated::world();
    let server = world.serve(&[]);
    let run = server.explore("ada", gated::NOON);
    let hint = |arguments| run.search(arguments).ok().get("hint").cloned();
    assert!(hint(json!({"actor": "ben"})).unwrap().text().contains("`query`"));
    assert_eq!(hint(json!({"actor": "ben"})), hint(json!({"actor": "nobody"})));
    assert_eq!([json!({"actor": "ada"}), json!({"query": "zebra"})].map(hint), [None, None]);
}
