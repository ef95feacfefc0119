//! The Slack Web API, as a user's token would see it.

mod conversation;
mod error;
mod history;
mod ids;
mod listing;
mod message;
mod named;
mod names;
mod paging;
mod posted;
mod render;
mod search;
mod users;
mod writes;

use std::sync::Arc;

use asof_data::Lazy;
use asof_gateway::{
    Additions, Arguments, HttpRequest, HttpResponse, Reply, RestApi,
    ToolEffect::{self, Adds, Overwrites, Reads, Removes},
};
use asof_policies::Subsystem;
use asof_sim_services::Api;
use asof_trace::Code;
use axum::http::{HeaderValue, StatusCode, header};
use serde_json::{Value, json};

use crate::route::{self, Handler};

const METHODS: [(&str, ToolEffect, Handler); 21] = [
    ("api.test", Reads, users::api_test),
    ("auth.test", Reads, users::auth_test),
    ("users.list", Reads, users::list),
    ("users.info", Reads, users::info),
    ("users.profile.get", Reads, users::profile),
    ("users.conversations", Reads, |incoming| listing::conversations(incoming, true)),
    ("conversations.list", Reads, |incoming| listing::conversations(incoming, false)),
    ("conversations.info", Reads, listing::info),
    ("conversations.members", Reads, listing::members),
    ("conversations.open", Reads, listing::open),
    ("conversations.history", Reads, history::history),
    ("conversations.replies", Reads, history::replies),
    ("search.messages", Reads, search::messages),
    ("chat.getPermalink", Reads, history::link),
    ("reactions.get", Reads, history::reactions),
    ("chat.postMessage", Adds, writes::post),
    ("chat.update", Overwrites, writes::update),
    ("chat.delete", Removes, writes::delete),
    ("reactions.add", Adds, |incoming| writes::react(incoming, true)),
    ("reactions.remove", Removes, |incoming| writes::react(incoming, false)),
    ("unsupported", Reads, route::unsupported),
];

pub(crate) fn add(subsystem: &Subsystem, additions: &mut Additions) {
    METHODS.into_iter().for_each(|method| route::add(Api::Slack, subsystem, method, additions));
    additions.apis.push(Arc::new(Slack));
}

struct Slack;

impl RestApi for Slack {
    fn name(&self) -> &str {
        Api::Slack.name()
    }

    fn base(&self) -> &str {
        "slack/api/"
    }

    fn path_on_host(&self) -> &str {
        "/api"
    }

    fn variable(&self) -> Option<&str> {
        Some("ASOF_SLACK_URL")
    }

    fn to_call(&self, request: &HttpRequest) -> (String, Arguments) {
        let method = request.path.trim_matches('/');
        if method == "unsupported" || METHODS.iter().all(|(known, ..)| *known != method) {
            return ("slack.unsupported".into(), Arguments::Json(json!({"request": method})));
        }
        let mut arguments = request.arguments(true);
        // Any token is accepted, and none is traced.
        if let Arguments::Json(Value::Object(fields)) = &mut arguments {
            fields.shift_remove("token");
        }
        (format!("slack.{method}"), arguments)
    }

    fn to_response(&self, _: &HttpRequest, tool: &str, reply: Reply<Lazy<Value>>) -> HttpResponse {
        let refusal = match reply {
            Ok(body) => return HttpResponse::json(StatusCode::OK, body.into_json()),
            Err(refusal) => refusal,
        };
        let (status, general) = error_of(refusal.code, tool);
        let is_error =
            |text: &str| text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let body = match refusal.message.as_str() {
            error if is_error(error) => json!({"ok": false, "error": error}),
            message => {
                let messages = [format!("[ERROR] {message}")];
                json!({"ok": false, "error": general, "response_metadata": {"messages": messages}})
            }
        };
        let mut response = HttpResponse::json(status, body.to_string());
        if status == StatusCode::TOO_MANY_REQUESTS {
            response.headers.insert(header::RETRY_AFTER, HeaderValue::from(1));
        }
        response
    }
}

/// Slack answers with 200 unless it is overloaded or down. Its SDKs retry any other status, so a
/// spent budget and a finished run get 200 too.
fn error_of(code: Code, tool: &str) -> (StatusCode, &'static str) {
    let error = match code {
        Code::RateLimited => return (StatusCode::TOO_MANY_REQUESTS, "ratelimited"),
        Code::Unavailable => return (StatusCode::SERVICE_UNAVAILABLE, "service_unavailable"),
        Code::Timeout => return (StatusCode::GATEWAY_TIMEOUT, "request_timeout"),
        Code::Unsupported if tool == "slack.unsupported" => "unknown_method",
        Code::UnknownTool => "unknown_method",
        Code::Forbidden => "missing_scope",
        Code::Conflict => "restricted_action",
        Code::RunFinished | Code::Unauthorized => "token_revoked",
        Code::BudgetExhausted => "budget_exhausted",
        Code::Internal => "internal_error",
        Code::InvalidArguments | Code::Unsupported | Code::TooLarge | Code::NotFound => {
            "invalid_arguments"
        }
    };
    (StatusCode::OK, error)
}
