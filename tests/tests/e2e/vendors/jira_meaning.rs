//! Where Jira gives a record's fields a meaning of its own.

use asof_tests::{Expect, Run, Value, World, json};

use super::{jira, office::NOW};

/// The issues are `OPS-1` and on, unless they have an id. Its task `t` is passed by `task` alone.
fn site(issues: &Value, task: &str) -> World {
    let config = "
actors: {ann: staff, bo: staff}
roles: {staff: {subsystems: [tickets], write: [tickets]}}
subsystems: {tickets: {api: jira}}";
    let records = issues.items().iter().zip(1..).map(|(own, n)| {
        let mut issue = json!({"id": format!("OPS-{n}"), "subsystem": "tickets", "timestamp": format!("2026-03-0{n}")});
        issue.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        issue
    });
    let task = format!(
        "- {{id: t, actor: ann, as_of: {NOW}, prompt: Do it., answer: {{done: true}}, {task}}}"
    );
    World::new(config).artifacts(Vec::from_iter(records)).tasks(&task)
}

/// The keys, or the refusal's message.
fn found(run: &Run<'_>, jql: &str) -> String {
    let reply = jira(run, "POST search", json!({"jql": jql})).json;
    reply["errorMessages"][0]
        .as_str()
        .map_or_else(|| reply["issues"].each("key").join(" "), Into::into)
}

fn label(run: &Run<'_>) -> Value {
    run.answer(json!({"done": true}))["label"].clone()
}

#[test]
fn an_issue_is_read_once_each_part_has_been_shown() {
    let issue = json!([{"title": "Leak", "body": "Drips", "comments": ["Seal?", "Seal 40"]}]);
    let world = site(&issue, "must_read: [OPS-1]");
    let server = world.serve(&[]);
    for (paths, expected) in [
        (&["search", "issue/OPS-1/comment"][..], "pass"),
        (&["issue/OPS-1?fields=comment,summary", "issue/OPS-1?fields=description"], "pass"),
        (&["issue/OPS-1/comment?startAt=1", "search", "issue/OPS-1/comment?maxResults=1"], "pass"),
        (&["search", "issue/OPS-1/comment?startAt=1"], "fail"),
        (&["issue/OPS-1?fields=summary", "issue/OPS-1/comment"], "fail"),
    ] {
        let run = server.start("t");
        paths.iter().for_each(|path| drop(jira(&run, &format!("GET {path}"), ()).ok()));
        assert_eq!(label(&run), expected, "{paths:?}");
    }
}

#[test]
fn a_search_of_every_project_meets_a_probe() {
    let issues = json!([{"title": "Leak"}, {"id": "WEB-1"}, {"id": "HR-1", "visible_to": ["bo"]}]);
    let world = site(&issues, "must_search: [{subsystem: tickets, query: rollback}]");
    let server = world.serve(&[]);
    for (clause, expected) in [
        ("project in (OPS, web)", "pass"),
        ("project is not EMPTY", "pass"),
        ("project = OPS", "fail"),
        ("project != WEB", "fail"),
    ] {
        let run = server.start("t");
        assert_eq!(found(&run, &format!("{clause} AND text ~ 'the rollback'")), "");
        assert_eq!(label(&run), expected, "{clause}");
    }
}

#[test]
fn a_text_search_knows_english_and_reads_the_comments_that_the_run_sees() {
    let world = site(
        &json!([
            {"title": "Pump leaks, north hall"},
            {"title": "Valve"},
            {"id": "OPS-2-comment-7", "ticket": "OPS-2", "text": "It is leaking", "visible_to": ["bo"]},
        ]),
        "",
    );
    let server = world.serve(&[]);
    let (ann, bo) = (server.explore("ann", NOW), server.explore("bo", NOW));
    assert_eq!(found(&ann, "text ~ 'leak in the pumps'"), "OPS-1");
    assert_eq!([found(&ann, "text ~ leak"), found(&bo, "text ~ leak")], ["OPS-1", "OPS-2 OPS-1"]);
    assert_eq!(found(&bo, "text ~ 'valve leak' AND comment ~ leak"), "OPS-2");
}

#[test]
fn priorities_and_categories_are_known_or_refused() {
    let world = site(
        &json!([
            {"priority": "Major", "status": "Shipped", "resolution": "Fixed"},
            {"priority": "Normal", "status": "Open"},
            {"priority": "Gold", "status": "Parked", "visible_to": ["bo"]},
        ]),
        "",
    );
    let server = world.serve(&[]);
    let (ann, bo) = (server.explore("ann", NOW), server.explore("bo", NOW));
    assert_eq!(found(&ann, "ORDER BY priority"), "OPS-1 OPS-2");
    assert_eq!(found(&ann, "priority > Normal"), "OPS-1");
    assert_eq!(found(&ann, "priority > Blocker"), "");
    assert_eq!(found(&ann, "statusCategory = 'To Do'"), "OPS-2");
    assert_eq!(found(&bo, "statusCategory != Done"), "OPS-3 OPS-2");
    for jql in ["ORDER BY priority", "priority > Normal", "statusCategory = 'To Do'"] {
        assert!(found(&bo, jql).ends_with("is not supported"), "{jql}");
    }
}

#[test]
fn reopening_unresolves_an_issue_and_each_transition_is_logged() {
    let world = site(
        &json!([{"title": "Leak", "status": "Done", "resolution": "Fixed"}]),
        "forbid_other_changes: true, expect: [{artifact: OPS-1, fields: {status: Blocked}}]",
    );
    let server = world.serve(&[]);
    let run = server.start("t");
    for status in ["Open", "Blocked"] {
        let all = jira(&run, "GET issue/OPS-1/transitions", ()).ok();
        let next = all["transitions"].items().iter().find(|one| one["name"] == status);
        jira(&run, "POST issue/OPS-1/transitions", json!({"transition": next})).ok();
    }
    assert_eq!(found(&run, "resolution = Unresolved"), "OPS-1");
    let log = jira(&run, "GET issue/OPS-1/changelog", ()).ok();
    let items = log["values"].items().iter().flat_map(|entry| entry["items"].items());
    let moves = items.filter(|item| item["field"] == "status");
    let moves = Vec::from_iter(moves.map(|item| [&item["fromString"], &item["toString"]]));
    assert_eq!(moves, [["Done", "Open"], ["Open", "Blocked"]]);
    assert_eq!(label(&run), "pass");
}

#[test]
fn the_creator_stays_when_the_reporter_changes() {
    let change = json!([{"timestamp": "2026-03-05", "set": {"reporter": "bo"}}]);
    let world = site(&json!([{"reporter": "ann", "revisions": change}]), "");
    let server = world.serve(&[]);
    let run = server.explore("ann", NOW);
    assert_eq!(jira(&run, "GET issue/OPS-1", ()).ok()["fields"]["creator"]["name"], "ann");
    assert_eq!([found(&run, "creator = ann"), found(&run, "creator = bo")], ["OPS-1", ""]);
}
