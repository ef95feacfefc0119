//! A call, as a row of a timeline.

use asof_data::text;
use asof_trace::{Act, Call, CodeCall, CodeStep, HttpReply, Source, Written, mcp_result};
use serde_json::{Value, json};

use super::{
    application,
    operation::Operations,
    records::RecordUse,
    row::{InnerStep, RowError, RowKind, Said, TimelineRow, line},
};
use crate::http::{brief_arguments, readable_body};

const MAX_INNER_RECORDS: usize = 50;
/// More than fit on a line.
const MAX_BRIEF_PARTS: usize = 100;
/// Where the body of an HTTP error commonly says what went wrong, the most telling first.
const ERROR_MESSAGE_POINTERS: [&str; 3] = ["/error/message", "/message", "/error"];

/// `ruled` has the ruling and the records, and `whole` what was asked and answered. They are the
/// same call, but in an audit only `whole` is as it was recorded.
pub(super) fn row<'a>(
    ruled: &'a Call,
    whole: &Call,
    is_audited_write: bool,
    operations: &Operations<'_>,
    chars: usize,
) -> TimelineRow<'a> {
    if let Some(message) = whole.message() {
        return application::message(whole, message, chars);
    } else if let Some(id) = ruled.row() {
        return application::changed_row(ruled, id, &whole.arguments["fields"], chars);
    }
    let (http, is_write) = (whole.http_reply(), is_write(ruled) || is_audited_write);
    let (searched, inner) = match &ruled.act {
        Some(Act::Search(search)) => {
            (Some(search.subsystem.as_deref().unwrap_or_default()), &[][..])
        }
        Some(Act::Code(code)) => (None, &code.steps[..]),
        _ => (None, &[][..]),
    };
    let is_dropped = ruled.outcome.write.as_ref().is_none_or(|write| operations.undid(write));
    let row = TimelineRow {
        at: Some(ruled.clock),
        outcome: outcome(whole, http.as_ref()),
        via: via(whole),
        is_write,
        is_live: whole.live().is_some(),
        error: error(whole, http.as_ref()),
        denial: ruled.denial,
        searched,
        inner: inner.iter().map(|step| inner_step(step, is_dropped)).collect(),
        records: RecordUse::by_call(ruled, is_write),
        said: notices(whole, chars),
        ..TimelineRow::plain(RowKind::Call, &whole.tool, &subject(whole))
    };
    match &http {
        Some(http) => row.with_exchange(
            &whole.arguments,
            &json!({"status": http.status, "body": readable_body(http), "headers": http.headers}),
            chars,
        ),
        None => row.with_exchange(&whole.arguments, &whole.reply.peek(), chars),
    }
}

/// Whether it tried to write. A recording does not say.
pub(super) fn is_write(call: &Call) -> bool {
    call.outcome.write.is_some()
        || matches!(call.act, Some(Act::Write { .. } | Act::Code(CodeCall { writes: true, .. })))
        || call.live().is_some_and(|live| !live.targets.is_empty())
}

/// What the world told the agent at the end of a `wait`.
fn notices(call: &Call, chars: usize) -> Vec<Said> {
    if call.tool != "wait" || call.act.is_some() || call.source.is_some() {
        return Vec::new();
    }
    let reply = call.reply.peek();
    let texts = reply["notifications"].as_array().into_iter().flatten().filter_map(Value::as_str);
    texts.map(|text| Said::new("world", text, chars)).collect()
}

fn via(call: &Call) -> Option<&'static str> {
    match (&call.act, call.tool.split_once('.')) {
        _ if call.source == Some(Source::Model) => Some("own tool"),
        _ if call.source == Some(Source::Host) => Some("host"),
        (Some(Act::Live(live)), _) => Some(if live.http { "HTTP" } else { "MCP" }),
        (Some(Act::Code(_)), _) => Some("code"),
        (_, Some(("slack", _))) => Some("Slack API"),
        (_, Some(("jira", _))) => Some("Jira API"),
        _ => None,
    }
}

fn subject(call: &Call) -> String {
    match &call.act {
        _ if call.source == Some(Source::Host) => in_brief(&call.arguments["host"]),
        Some(Act::Fetch { artifact } | Act::Write { artifact: Some(artifact), .. }) => {
            artifact.to_string()
        }
        Some(Act::Write { subsystem: Some(subsystem), .. }) => format!("in {subsystem}"),
        Some(Act::Search(search)) => {
            let words = match &*search.query {
                "" => "all".into(),
                query => format!("“{query}”"),
            };
            let page = if search.cursor.is_some() { ", next page" } else { "" };
            format!("{words} in {}{page}", search.subsystem.as_deref().unwrap_or("any subsystem"))
        }
        Some(Act::Submit { .. } | Act::Message(_)) => String::new(),
        _ => in_brief(&brief_arguments(call)),
    }
}

/// A value on one line, without quotes, and with spaces at which the line can wrap.
fn in_brief(value: &Value) -> String {
    let nested = |value: &Value| match value {
        Value::Object(_) => format!("{{{}}}", in_brief(value)),
        Value::Array(_) => format!("[{}]", in_brief(value)),
        _ => in_brief(value),
    };
    let parts: Vec<_> = match value {
        Value::String(text) => return line(text),
        Value::Array(items) => items.iter().take(MAX_BRIEF_PARTS).map(nested).collect(),
        Value::Object(fields) => {
            let fields = fields.iter().take(MAX_BRIEF_PARTS);
            fields.map(|(name, value)| format!("{name}: {}", nested(value))).collect()
        }
        other => return other.to_string(),
    };
    line(&parts.join(", "))
}

fn outcome(call: &Call, http: Option<&HttpReply>) -> String {
    match (&call.act, &call.outcome.write, http) {
        (.., Some(HttpReply { status, broke_off, .. })) => {
            format!("HTTP {status}{}", if *broke_off { ", broke off" } else { "" })
        }
        (Some(Act::Search(_)), ..) if call.outcome.refusal.is_none() => {
            let hits = call.outcome.shown.len();
            let more = if call.outcome.next_cursor.is_some() { ", and more" } else { "" };
            format!("{hits} {}{more}", if hits == 1 { "hit" } else { "hits" })
        }
        _ if call.source == Some(Source::Model) && call.reply.json() == "null" => {
            "no result".into()
        }
        (_, Some(Written { operation: Some(handle), .. }), _) => handle.to_string(),
        _ => String::new(),
    }
}

fn error(call: &Call, http: Option<&HttpReply>) -> Option<RowError> {
    let outcome = &call.outcome;
    match (&outcome.refusal, http) {
        (Some(refusal), _) => Some(RowError {
            name: text::name(refusal.code),
            message: line(&refusal.message),
            by_server: false,
        }),
        (_, Some(http)) => (http.is_error() || outcome.server_error).then(|| RowError {
            name: format!("HTTP {}", http.status),
            message: readable_body(http).as_ref().map(error_message).unwrap_or_default(),
            by_server: true,
        }),
        _ if outcome.server_error && call.source.is_some() => Some(RowError {
            name: "failed".into(),
            message: error_message(&call.reply.peek()),
            by_server: false,
        }),
        _ if outcome.server_error => server_error(&call.reply.peek(), outcome.outage),
        _ => None,
    }
}

pub(super) fn error_message(body: &Value) -> String {
    let mut messages = ERROR_MESSAGE_POINTERS.iter().filter_map(|at| body.pointer(at)?.as_str());
    messages.next().map_or_else(|| line(&in_brief(body)), line)
}

/// The error in an MCP server's reply, if it is one.
pub(super) fn server_error(reply: &Value, is_outage: bool) -> Option<RowError> {
    let message = match mcp_result::rpc_error(reply) {
        Some(error) => &error["message"],
        None => &reply["content"][0]["text"],
    };
    (is_outage || mcp_result::is_error(reply)).then(|| RowError {
        name: if is_outage { "failed" } else { "refused" }.into(),
        message: line(message.as_str().unwrap_or_default()),
        by_server: true,
    })
}

/// `is_dropped` if no write of its call took effect.
fn inner_step(step: &CodeStep, is_dropped: bool) -> InnerStep<'_> {
    let count = step.records.len();
    let is_write = matches!(&*step.method, "create" | "update" | "delete");
    InnerStep {
        method: &step.method,
        is_write,
        dropped: is_write && is_dropped && step.refusal.is_none(),
        system: step.system,
        subsystem: step.subsystem.as_deref(),
        records: &step.records[..count.min(MAX_INNER_RECORDS)],
        count,
        refusal: step.refusal,
    }
}
