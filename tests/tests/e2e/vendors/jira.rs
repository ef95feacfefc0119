//! The Jira routes, over plain HTTP.

use asof_tests::{Expect, Request, Run, Value, json};

use super::{
    jira,
    office::{NOW, office},
};

fn keys(run: &Run<'_>, jql: &str) -> Vec<String> {
    jira(run, "POST search", json!({"jql": jql})).ok()["issues"]
        .each("key")
        .into_iter()
        .map(Into::into)
        .collect()
}

fn transition_to(run: &Run<'_>, key: &str, status: &str) -> Value {
    let all = jira(run, &format!("GET issue/{key}/transitions"), ()).ok();
    json!({"transition": {"id": all["transitions"].items().iter().find(|one| one["name"] == status).unwrap()["id"]}})
}

#[test]
fn an_issue_has_the_fields_and_the_changelog_of_the_as_of_time() {
    let world = office("");
    let server = world.serve(&[]);
    let changes = |issue: &Value| {
        let items = issue["changelog"]["histories"]
            .items()
            .iter()
            .flat_map(|history| history["items"].items());
        Vec::from_iter(items.map(|item| {
            format!("{} {} {}", item["field"].text(), item["fromString"], item["toString"])
        }))
    };
    let run = server.explore("maria", NOW);
    let issue = jira(&run, "GET issue/ops-200?expand=changelog", ()).ok();
    let fields = &issue["fields"];
    assert_eq!(
        json!([
            fields["status"]["statusCategory"]["key"],
            fields["updated"],
            fields["resolutiondate"],
            fields["customer"]
        ]),
        json!(["new", "2026-03-04T10:00:00.000+0000", null, "Acme"])
    );
    assert_eq!(fields["comment"]["comments"].each("body"), ["A worn seal"]);
    assert_eq!(changes(&issue), [r#"priority "Low" "High""#]);
    assert_eq!(Request::get(issue["self"].text()).send().ok()["key"], "OPS-200");
    let few = jira(&run, "GET issue/OPS-200?fields=summary&fields=project,nothing", ()).ok();
    assert_eq!(Vec::from_iter(few["fields"].as_object().unwrap().keys()), ["summary", "project"]);
    assert!(
        jira(&run, "GET issue/OPS-200?fields=-comment", ()).ok()["fields"].get("comment").is_none()
    );

    let later =
        jira(&server.explore("maria", "2026-04-01"), "GET issue/OPS-200?expand=changelog", ()).ok();
    assert_eq!(changes(&later)[1..], [r#"resolution null "Fixed""#, r#"status "Open" "Done""#]);
    assert_eq!(later["fields"]["resolutiondate"], "2026-03-20T10:00:00.000+0000");
    assert_eq!(jira(&run, "GET project", ()).ok().each("key"), ["OPS"]);
    assert_eq!(
        jira(&server.explore("ines", NOW), "GET project", ()).ok().each("key"),
        ["OPS", "SEC"]
    );
}

#[test]
fn tokens_page_through_a_search() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let (mut asked, mut found) =
        (json!({"jql": "summary ~ valve ORDER BY key", "maxResults": 50}), Vec::new());
    for is_last in [false, false, true] {
        let page = jira(&run, "POST search/jql", asked.clone()).ok();
        found.extend(page["issues"].each("key").into_iter().map(String::from));
        assert_eq!(page["isLast"], is_last);
        asked["nextPageToken"] =
            page.get("nextPageToken").unwrap_or(&asked["nextPageToken"]).clone();
    }
    assert_eq!(found, Vec::from_iter((1..=120).map(|n| format!("OPS-{n}"))));
    asked["jql"] = "project = OPS".into();
    assert_eq!(jira(&run, "POST search/jql", asked).status, 400);
    let counted = jira(&run, "GET search?jql=status%3DOpen&maxResults=0", ()).ok();
    assert_eq!((&counted["total"], &counted["issues"]), (&json!(121), &json!([])));
}

#[test]
fn writes_build_on_each_other_while_they_are_pending() {
    let world = office("delays: {tickets: {commit: 1m}, tickets_create: {commit: 1h}}");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let new = |summary: &str| {
        let fields = json!({"project": {"key": "OPS"}, "summary": summary, "issuetype": {"name": "Bug"}, "labels": ["a"]});
        let reply = jira(&run, "POST issue", json!({"fields": fields}));
        assert_eq!(reply.status, 201, "{}", reply.body);
        reply.json["key"].text().to_owned()
    };
    assert_eq!([new("Kept"), new("Dropped")], ["OPS-9000001", "OPS-9000002"]);
    assert_eq!(jira(&run, "DELETE issue/OPS-9000002", ()).status, 204);
    assert_eq!(jira(&run, "GET issue/OPS-9000002", ()).status, 404);
    for status in ["In Progress", "In Review"] {
        let reply = jira(
            &run,
            "POST issue/OPS-9000001/transitions",
            transition_to(&run, "OPS-9000001", status),
        );
        assert_eq!((reply.status, &*reply.body), (204, ""));
    }
    let update =
        json!({"labels": [{"add": "b"}, {"remove": "a"}], "comment": [{"add": {"body": "Noted"}}]});
    jira(
        &run,
        "PUT issue/OPS-9000001",
        json!({"update": update, "fields": {"assignee": {"name": "SAM"}}}),
    )
    .ok();

    let pending = jira(&run, "GET issue/OPS-9000001", ()).ok();
    assert_eq!(keys(&run, "labels = b"), [""; 0]);
    assert_eq!(
        keys(&run, "labels = b AND project = OPS AND status = 'in review'"),
        ["OPS-9000001"]
    );
    assert_eq!(jira(&run, "GET issue/OPS-9000001", ()).ok(), pending);
    let stored = run.fetch("OPS-9000001").ok();
    let fields = ["type", "labels", "assignee", "reporter"].map(|name| &stored["artifact"][name]);
    assert_eq!(json!(fields), json!(["bug", ["b"], "sam", "maria"]));
    let events =
        ["ticket_created", "ticket_transitioned", "ticket_transitioned", "ticket_commented"];
    assert_eq!(stored["events"].each("type"), events);
    assert_eq!(new("Third"), "OPS-9000003");
}

#[test]
fn a_write_that_fails_late_is_gone_and_takes_no_other_with_it() {
    let world = office("delays: {tickets: {commit: 1m}, jira.assign_issue: {faults: {fails: 1}}}");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let state = || {
        let fields = jira(&run, "GET issue/OPS-1", ()).ok()["fields"].clone();
        json!([fields["assignee"]["name"], fields["comment"]["total"]])
    };
    jira(&run, "PUT issue/OPS-1/assignee", json!({"name": "sam"})).ok();
    jira(&run, "POST issue/OPS-1/comment", json!({"body": "Yours"})).ok();
    assert_eq!(state(), json!(["sam", 1]));
    keys(&run, "");
    assert_eq!(state(), json!([null, 1]));
}

#[test]
fn what_generic_tools_create_has_a_key() {
    let world = office(
        "reactions: [{when: {subsystem: chat}, after: 0s, create: {subsystem: tickets, fields: {title: Echo}}}]",
    );
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    run.call("tickets_create", json!({"title": "By hand"})).ok();
    run.call("chat_post", json!({"channel": "ops", "text": "Hello"})).ok();
    let found = keys(&run, "project = ASOF ORDER BY key");
    let summaries = found
        .iter()
        .map(|key| jira(&run, &format!("GET issue/{key}"), ()).ok()["fields"]["summary"].clone());
    assert_eq!(Vec::from_iter(summaries), ["By hand", "Echo"]);
    assert!(found.iter().all(|key| key.strip_prefix("ASOF-").unwrap().parse::<u32>().is_ok()));
}

#[test]
fn refusals_take_jiras_form() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let stale = transition_to(&run, "OPS-1", "Done");
    jira(&run, "POST issue/OPS-1/transitions", stale.clone()).ok();
    let fields = |fields: Value| json!({"fields": fields});
    let jql = |jql: &str| json!({"jql": jql});
    let restricted = json!({"body": "x", "visibility": {"type": "role", "value": "Admins"}});
    for (route, body, status, said) in [
        (
            "GET issue/OPS-201",
            json!(null),
            404,
            r#"{"errorMessages":["Issue Does Not Exist"],"errors":{}}"#,
        ),
        ("GET issue/CHAT-1", json!(null), 404, "Issue Does Not Exist"),
        ("DELETE issue/CHAT-1", json!(null), 404, "Issue Does Not Exist"),
        ("GET project/SEC", json!(null), 404, "No project"),
        ("GET user?username=noor", json!(null), 404, "does not exist"),
        (
            "POST issue",
            fields(json!({"project": {"key": "SEC"}, "summary": "x"})),
            400,
            r#""errors":{"project":"#,
        ),
        ("POST issue", fields(json!({"project": {"key": "OPS"}})), 400, r#""errors":{"summary":"#),
        ("PUT issue/OPS-1", fields(json!({"status": {"name": "Open"}})), 400, "cannot be set"),
        ("PUT issue/OPS-1", fields(json!({"visible_to": ["sam"]})), 400, "cannot be set"),
        ("PUT issue/OPS-1/assignee", json!({"name": "noor"}), 400, "User 'noor' does not exist"),
        ("POST issue/OPS-1/transitions", stale, 400, "is not valid for this issue"),
        ("POST issue/OPS-1/comment", json!({"body": " "}), 400, "can not be empty"),
        ("POST issue/OPS-1/comment", restricted, 400, "`visibility` is not supported"),
        ("GET issue/OPS-1/worklog", json!(null), 404, "worklog` is not supported"),
        ("POST search", jql("status ="), 400, "Error in the JQL Query"),
        ("POST search", jql("summary = x"), 400, "'~'"),
        ("POST search", jql("created > soon"), 400, "Give a date"),
        ("POST search", jql("sprint in openSprints()"), 400, "field `sprint` is not supported"),
        ("POST search", jql("assignee in membersOf(ops)"), 400, "`membersOf()` is not supported"),
        ("POST search", jql("status CHANGED"), 400, "`CHANGED` is not supported"),
        ("POST search", jql(&["key = OPS-1"; 257].join(" OR ")), 400, "at most 256 clauses"),
    ] {
        let reply = jira(&run, route, body);
        assert!(
            reply.status == status && reply.body.contains(said),
            "{route}: {} {}",
            reply.status,
            reply.body
        );
    }
    assert_eq!(jira(&server.explore("lars", NOW), "DELETE issue/OPS-1", ()).status, 403);
}

#[test]
fn closing_an_issue_resolves_it() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    jira(&run, "POST issue/OPS-7/transitions", transition_to(&run, "OPS-7", "Done")).ok();
    assert_eq!(keys(&run, "resolution = Done AND resolved >= -1h"), ["OPS-7"]);
    assert_eq!(keys(&run, "key IN (OPS-7, OPS-8) AND resolution = Unresolved"), ["OPS-8"]);
    let fields = &jira(&run, "GET issue/OPS-7", ()).ok()["fields"];
    assert_eq!(json!([fields["resolution"]["name"], fields["subtasks"]]), json!(["Done", []]));
}

#[test]
fn a_text_search_reads_custom_fields_and_refuses_what_it_would_misread() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    assert_eq!(keys(&run, "text ~ acme"), ["OPS-200"]);
    assert_eq!(keys(&run, r#"text ~ "leak?""#), ["OPS-200"]);
    for jql in [
        r#"text ~ "le?k""#,
        r#"text ~ "leek~0.8""#,
        r#"text ~ "leak^4 pump""#,
        r#"text ~ "pump !leak""#,
        r#"text ~ "\"pump leak\"~5""#,
        "priority > OPS-1",
        "key > High",
    ] {
        assert_eq!(jira(&run, "POST search", json!({"jql": jql})).status, 400, "{jql}");
    }
}

#[test]
fn only_an_explicit_null_unassigns_an_issue() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let assign = |body| jira(&run, "PUT issue/OPS-1/assignee", body).status;
    let bodies = [json!({}), json!({"assignee": "sam"}), json!({"name": null})];
    assert_eq!(bodies.map(assign), [400, 400, 204]);
}
