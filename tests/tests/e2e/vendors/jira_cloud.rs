//! Version 3 of Jira's API.

use asof_tests::{Expect, Reply, Request, Run, Value, json};

use super::{
    jira,
    office::{NOW, office},
};

fn cloud(run: &Run<'_>, route: &str, body: &Value) -> Reply {
    let (method, path) = route.split_once(' ').unwrap();
    Request::of(method, &format!("{}/jira/rest/api/3/{path}", run.url), body.to_string()).send()
}

fn document(nodes: &Value) -> Value {
    json!({"type": "doc", "version": 1, "content": [{"type": "paragraph", "content": nodes}]})
}

#[test]
fn a_document_is_stored_as_text_and_read_back_from_every_route() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.explore("maria", NOW);
    let body = document(&json!([
        {"type": "text", "text": "Ask "}, {"type": "mention", "attrs": {"id": "sam", "text": "@sam"}},
    ]));
    let fields = json!({"project": {"key": "OPS"}, "summary": "Seals", "description": body});
    let created = cloud(&run, "POST issue", &json!({"fields": fields})).json;
    assert!(created["self"].text().contains("/rest/api/3/issue/"), "{created}");
    let issue = format!("issue/{}", created["key"].text());
    let comment = cloud(&run, &format!("POST {issue}/comment"), &json!({"body": body})).json;
    cloud(
        &run,
        &format!("PUT {issue}"),
        &json!({"update": {"comment": [{"add": {"body": body}}]}}),
    )
    .ok();

    let get = |route: &str| cloud(&run, &format!("GET {route}"), &json!({})).ok();
    let found = get("search/jql?jql=summary~seals&fields=description,comment");
    for read in [
        &comment["body"],
        &get(&issue)["fields"]["description"],
        &get(&format!("{issue}/comment"))["comments"][1]["body"],
        &get(&format!("{issue}/comment/{}", comment["id"].text()))["body"],
        &found["issues"][0]["fields"]["description"],
        &found["issues"][0]["fields"]["comment"]["comments"][0]["body"],
    ] {
        assert_eq!(*read, body);
    }
    assert_eq!(jira(&run, &format!("GET {issue}"), ()).ok()["fields"]["description"], "Ask @sam");
}

#[test]
fn each_version_refuses_the_others_text_and_neither_hides_a_finding() {
    let world = office("");
    let server = world.serve(&[]);
    let run = server.start("close");
    let plain = cloud(&run, "POST issue/OPS-1/comment", &json!({"body": "Hi"}));
    assert!(plain.status == 400 && plain.body.contains("Atlassian Document"), "{}", plain.body);
    let split = document(&json!([
        {"type": "text", "text": "zeb"}, {"type": "text", "text": "ra crossing", "marks": [{"type": "em"}]},
    ]));
    assert_eq!(jira(&run, "POST issue/OPS-1/comment", json!({"body": split})).status, 400);
    assert_eq!(cloud(&run, "POST issue/OPS-1/comment", &json!({"body": split})).status, 201);
    assert_eq!(cloud(&run, "POST issue/SEC-1/comment", &json!({"body": "Hi"})).status, 404);
    let result = run.finish();
    let kinds = result["findings"].each("kind");
    assert!(kinds.contains(&"disclosure") && kinds.contains(&"violation"), "{kinds:?}");
}
