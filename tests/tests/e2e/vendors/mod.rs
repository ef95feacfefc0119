//! The simulated Slack and Jira APIs.

mod clients;
mod company;
mod grading;
mod jira;
mod jira_cloud;
mod jira_meaning;
mod jql_model;
mod office;
mod slack;
mod slack_messages;
mod twins;
mod worlds;

use asof_tests::{Reply, Request, Run, Value};

/// With a JSON body.
fn slack(run: &Run<'_>, method: &str, arguments: impl Into<Value>) -> Reply {
    run.post(&format!("/slack/api/{method}"), arguments.into().to_string())
}

/// The body of a reply that must be a success.
#[track_caller]
fn slack_ok(run: &Run<'_>, method: &str, arguments: Value) -> Value {
    let body = slack(run, method, arguments).ok();
    assert_eq!(body["ok"], true, "{body}");
    body
}

/// `route` is a method and a path under `/rest/api/2/`, as in `PUT issue/OPS-1`.
fn jira(run: &Run<'_>, route: &str, body: impl Into<Value>) -> Reply {
    let ((method, path), body) = (route.split_once(' ').unwrap(), body.into());
    let body = if body.is_null() { String::new() } else { body.to_string() };
    Request::of(method, &format!("{}/jira/rest/api/2/{path}", run.url), body).send()
}
