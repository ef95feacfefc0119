//! Jira's REST API: version 2 as Jira Server has it, with Cloud's `search/jql`, and Cloud's version 3.

mod changelog;
mod comments;
mod edit;
mod fields;
mod issue;
mod jql;
mod keys;
mod metadata;
mod priorities;
mod reads;
mod search;
mod values;
mod version_3;
mod writes;

use std::{collections::BTreeSet, sync::Arc};

use asof_data::Lazy;
use asof_gateway::{
    Additions, Arguments, HttpRequest, HttpResponse, Reply, RestApi,
    ToolEffect::{self, Adds, Overwrites, Reads, Removes},
    status_of,
};
use asof_policies::{Instant, Subsystem};
use asof_sim_services::{Api, World};
use asof_trace::{Code, Refusal};
use axum::http::{HeaderValue, StatusCode, header};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use crate::route::{self, Handler};

/// The methods and the path, the tool's name, what it does, and its handler. The first that fits is taken.
const ROUTES: [(&str, &str, ToolEffect, Handler); 27] = [
    ("GET serverInfo", "server_info", Reads, metadata::server_info),
    ("GET myself", "myself", Reads, metadata::myself),
    ("GET user", "get_user", Reads, metadata::user),
    ("GET user/search", "search_users", Reads, metadata::search_users),
    ("GET user/assignable/search", "search_assignable_users", Reads, metadata::search_users),
    ("GET field", "list_fields", Reads, metadata::fields),
    ("GET status", "list_statuses", Reads, |call| metadata::values(call, "status")),
    ("GET priority", "list_priorities", Reads, |call| metadata::values(call, "priority")),
    ("GET issuetype", "list_issue_types", Reads, |call| metadata::values(call, "issuetype")),
    ("GET project", "list_projects", Reads, metadata::projects),
    ("GET project/search", "search_projects", Reads, metadata::project_page),
    ("GET project/{project}", "get_project", Reads, metadata::project),
    (
        "GET issue/createmeta/{project}/issuetypes",
        "project_issue_types",
        Reads,
        metadata::project_issue_types,
    ),
    ("GET,POST search", "search", Reads, search::by_offset),
    ("GET,POST search/jql", "search_jql", Reads, search::by_token),
    ("POST search/approximate-count", "count", Reads, search::count),
    ("POST issue", "create_issue", Adds, writes::create),
    ("GET issue/{issue}", "get_issue", Reads, reads::issue),
    ("PUT issue/{issue}", "update_issue", Overwrites, writes::update),
    ("DELETE issue/{issue}", "delete_issue", Removes, writes::delete),
    ("PUT issue/{issue}/assignee", "assign_issue", Overwrites, writes::assign),
    ("GET issue/{issue}/changelog", "get_changelog", Reads, reads::changelog),
    ("GET issue/{issue}/comment", "list_comments", Reads, reads::comments),
    ("GET issue/{issue}/comment/{comment}", "get_comment", Reads, reads::comment),
    ("POST issue/{issue}/comment", "add_comment", Adds, writes::comment),
    ("GET issue/{issue}/transitions", "list_transitions", Reads, reads::transitions),
    ("POST issue/{issue}/transitions", "transition_issue", Overwrites, writes::transition),
];

/// Routes that would be taken for an issue or a project of that name.
const UNSUPPORTED: [&str; 5] = [
    "GET issue/createmeta",
    "GET issue/picker",
    "PUT issue/archive",
    "GET project/recent",
    "GET project/type",
];

pub(crate) fn add(world: &World, subsystem: &Subsystem, additions: &mut Additions) {
    for (_, name, effect, handler) in ROUTES {
        route::add(Api::Jira, subsystem, (name, effect, handler), additions);
    }
    route::add(Api::Jira, subsystem, ("unsupported", Reads, route::unsupported), additions);
    let policy = &world.config.policy;
    let users = policy.actors().filter(|actor| !policy.joins_after(actor, Instant::MIN));
    additions.apis.push(Arc::new(Jira { users: users.map(ToString::to_string).collect() }));
}

struct Jira {
    /// Those whom a document can mention. One who joins later must not be given away by it.
    users: BTreeSet<String>,
}

impl RestApi for Jira {
    fn name(&self) -> &str {
        Api::Jira.name()
    }

    fn base(&self) -> &str {
        "jira"
    }

    fn variable(&self) -> Option<&str> {
        Some("ASOF_JIRA_URL")
    }

    fn to_call(&self, request: &HttpRequest) -> (String, Arguments) {
        let found = ROUTES.iter().find_map(|(route, name, ..)| Some((*name, fit(route, request)?)));
        let is_served = UNSUPPORTED.iter().all(|route| fit(route, request).is_none());
        let Some((name, of_path)) = found.filter(|_| is_served) else {
            let asked = format!("{} {}", request.method, request.path);
            return ("jira.unsupported".into(), Arguments::Json(json!({"request": asked})));
        };
        let mut arguments = request.arguments(false);
        if let Arguments::Json(Value::Object(fields)) = &mut arguments {
            fields.extend(of_path);
            if version(request) == 3 {
                version_3::translate_request(fields);
            }
        }
        (format!("jira.{name}"), arguments)
    }

    fn to_response(
        &self,
        request: &HttpRequest,
        tool: &str,
        reply: Reply<Lazy<Value>>,
    ) -> HttpResponse {
        let body = match reply {
            Ok(body) if version(request) == 3 => {
                let (mut body, name) = (body.into_parsed(), tool.trim_start_matches("jira."));
                version_3::translate_reply(name, &mut body, &|name| self.users.contains(name));
                body.to_string()
            }
            Ok(body) => body.into_json(),
            Err(refusal) => return refused(&refusal, tool),
        };
        if body == "null" {
            return HttpResponse::json(StatusCode::NO_CONTENT, String::new());
        }
        // A trace holds no run's URL, so links get theirs only here. In a text, quotes are escaped.
        let url = Value::from(request.base_url.as_str()).to_string();
        let link =
            format!(r#""self":{}/rest/api/{}/"#, url.trim_end_matches('"'), version(request));
        let creates = ["jira.create_issue", "jira.add_comment"].contains(&tool);
        let status = if creates { StatusCode::CREATED } else { StatusCode::OK };
        HttpResponse::json(status, body.replace(r#""self":"/rest/api/2/"#, &link))
    }
}

fn version(request: &HttpRequest) -> u8 {
    if request.path.split('/').filter(|step| !step.is_empty()).nth(2) == Some("3") { 3 } else { 2 }
}

/// The parameters in the request's path, if it is for this route.
fn fit(route: &str, request: &HttpRequest) -> Option<Map<String, Value>> {
    let (methods, pattern) = route.split_once(' ')?;
    methods.split(',').find(|method| *method == request.method.as_str())?;
    let mut steps = request.path.split('/').filter(|step| !step.is_empty());
    let start = (steps.next()?, steps.next()?, steps.next()?);
    matches!(start, ("rest", "api", "2" | "3" | "latest")).then_some(())?;
    let mut parameters = Map::new();
    for wanted in pattern.split('/') {
        let given = percent_decode_str(steps.next()?).decode_utf8_lossy();
        match wanted.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(name) => drop(parameters.insert(name.into(), given.into())),
            None => (wanted == given).then_some(())?,
        }
    }
    steps.next().is_none().then_some(parameters)
}

fn refused(refusal: &Refusal, tool: &str) -> HttpResponse {
    let status = match refusal.code {
        Code::Unsupported if tool == "jira.unsupported" => StatusCode::NOT_FOUND,
        // Jira refuses a transition that the workflow lacks as a bad request.
        Code::Conflict => StatusCode::BAD_REQUEST,
        // Clients retry a 429, and no wait would help.
        Code::BudgetExhausted => StatusCode::CONFLICT,
        code => status_of(code),
    };
    let body = match fields::of_error(&refusal.message) {
        Some((field, message)) => json!({"errorMessages": [], "errors": {field: message}}),
        None => json!({"errorMessages": [refusal.message], "errors": {}}),
    };
    let mut response = HttpResponse::json(status, body.to_string());
    if [Code::RateLimited, Code::Unavailable].contains(&refusal.code) {
        response.headers.insert(header::RETRY_AFTER, HeaderValue::from(1));
    }
    response
}
