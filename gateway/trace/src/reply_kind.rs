//! The one table that says whose failure a live service's reply is, for MCP and HTTP alike.

use asof_data::{json, value};
use serde_json::Value;

use crate::{Code, HttpReply, RefusalBody, mcp_result::rpc_error};

/// An error that comes under a status of success is shorter than this.
const MAX_ENVELOPE_BYTES: usize = 8192;
/// All the fields of a reply that is only an error.
const ERROR_FIELDS: [&str; 9] = [
    "error",
    "errors",
    "error_description",
    "message",
    "detail",
    "details",
    "code",
    "status",
    "extensions",
];
/// What SDKs put before a tool's name when it has crashed, and they keep the cause to themselves.
const CRASH_OPENINGS: [&str; 3] =
    ["Error executing tool ", "Error calling tool ", "An error occurred invoking "];
const RATE_LIMIT_PHRASES: [&str; 6] = [
    "rate limit",
    "ratelimit",
    "rate_limit",
    "too many requests",
    "quotaexceeded",
    "quota exceeded",
];
const OUTAGE_PHRASES: [&str; 6] = [
    "rate limit exceeded",
    "too many requests",
    "internal server error",
    "service unavailable",
    "bad gateway",
    "connection refused",
];
/// Words of error codes such as Slack's. The first are about asof's own credential.
const CREDENTIAL_WORDS: [&str; 6] = ["auth", "authed", "token", "scope", "permission", "account"];
const ARGUMENT_WORDS: [&str; 14] = [
    "invalid",
    "missing",
    "no",
    "not",
    "bad",
    "long",
    "already",
    "cant",
    "cannot",
    "required",
    "archived",
    "taken",
    "duplicate",
    "empty",
];

/// What a live service made of a call. A write counts as made only if it is `Answered`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyKind {
    /// Perhaps with an empty result.
    Answered,
    /// For its arguments, which is the agent's doing.
    Refused(Code),
    /// The service has no such record, or hides it.
    Absent,
    /// The answer lies elsewhere, or in the client's cache. The gate cannot use it.
    Redirected,
    /// The service failed, or its reply fits nothing else.
    Outage,
}

use ReplyKind::{Absent, Answered, Outage, Redirected, Refused};

impl ReplyKind {
    /// `asked` are the call's arguments. An error may quote them, and they are no sign of an outage.
    pub fn of_http(reply: &HttpReply, asked: &Value) -> Self {
        let body = reply.body.as_deref().unwrap_or_default();
        match reply.status {
            200..=299 => Self::of_text(body),
            300..=399 => Redirected,
            403 if has_rate_limit_header(reply) || says(body, &RATE_LIMIT_PHRASES, asked) => Outage,
            403 | 404 | 410 | 451 => Absent,
            409 | 412 | 423 => Refused(Code::Conflict),
            400 | 405 | 406 | 411 | 413..=416 | 422 | 428 | 431 => Refused(Code::InvalidArguments),
            _ => Outage,
        }
    }

    /// `reply` is a tool's result, or under `error` a JSON-RPC error.
    pub fn of_mcp(reply: &Value, asked: &Value) -> Self {
        let mut blocks = reply["content"].as_array().into_iter().flatten();
        let text = blocks.find_map(|block| block["text"].as_str()).unwrap_or_default().trim();
        match (rpc_error(reply), &reply["structuredContent"]) {
            (Some(error), _) => Self::of_rpc_code(error["code"].as_i64()),
            _ if !reply.is_object() => Outage,
            (_, Value::Null) if reply["isError"] != true => Self::of_text(text),
            (_, content) if reply["isError"] != true => Self::of_content(content),
            (_, Value::Null) if text.is_empty() => Outage,
            _ => Self::of_tool_error(text, asked),
        }
    }

    fn of_rpc_code(code: Option<i64>) -> Self {
        match code {
            Some(-32602) => Refused(Code::InvalidArguments),
            Some(-32002) => Absent,
            _ => Outage,
        }
    }

    /// The text is free, but SDKs, a recorder and a replay wrap a failure in known forms.
    fn of_tool_error(text: &str, asked: &Value) -> Self {
        let wrapped = text.strip_prefix("MCP error ").and_then(|rest| rest.split_once(':'));
        if let Some(code) = wrapped.and_then(|(code, _)| code.parse().ok()) {
            return Self::of_rpc_code(Some(code));
        } else if let Ok(RefusalBody { error }) = serde_json::from_str(text) {
            use Code::{Internal, RateLimited, Timeout, TooLarge, Unavailable};
            return match error.code {
                Internal | RateLimited | Timeout | TooLarge | Unavailable => Outage,
                Code::NotFound => Absent,
                _ => Refused(Code::InvalidArguments),
            };
        }
        let mut names = CRASH_OPENINGS.iter().filter_map(|opening| text.strip_prefix(opening));
        match names.any(|name| !name.contains(' ')) || says(text, &OUTAGE_PHRASES, asked) {
            true => Outage,
            false => Refused(Code::InvalidArguments),
        }
    }

    fn of_text(text: &str) -> Self {
        let may_be_error = text.len() < MAX_ENVELOPE_BYTES
            && ["\"ok\"", "\"success\"", "\"error"].iter().any(|field| text.contains(field));
        let content = may_be_error.then(|| json::parse(text.trim_start_matches('\u{feff}')).ok());
        content.flatten().map_or(Answered, |content| Self::of_content(&content))
    }

    /// Some services report an error under a status of success, as in `{"ok": false, "error": …}`.
    fn of_content(content: &Value) -> Self {
        let Some(fields) = content.as_object() else { return Answered };
        if content["ok"] == false || content["success"] == false {
            let code = content["error"].as_str().or(content["error"]["code"].as_str());
            return Self::of_error_code(&code.unwrap_or_default().to_ascii_lowercase());
        }
        let is_set = |field: &Value| value::texts([field]).iter().any(|text| !text.is_empty());
        let is_error = content["status"] == "error"
            || ["error", "errors"]
                .iter()
                .any(|name| content[name] != false && is_set(&content[name]));
        let is_of_error =
            |(name, field): (&String, _)| ERROR_FIELDS.contains(&&**name) || !is_set(field);
        if is_error && fields.iter().all(is_of_error) { Outage } else { Answered }
    }

    fn of_error_code(code: &str) -> Self {
        let has = |words: &[&str]| code.split('_').any(|word| words.contains(&word));
        match code {
            _ if code.ends_with("not_found") => Absent,
            _ if has(&ARGUMENT_WORDS) && !has(&CREDENTIAL_WORDS) => Refused(Code::InvalidArguments),
            _ => Outage,
        }
    }
}

fn has_rate_limit_header(reply: &HttpReply) -> bool {
    reply.headers.iter().any(|(name, value)| {
        name == "retry-after"
            || (name.contains("limit") && name.contains("remaining") && value == "0")
    })
}

/// Whether the text has one of the phrases, other than as a quote of the arguments.
fn says(text: &str, phrases: &[&str], asked: &Value) -> bool {
    let text = text.to_ascii_lowercase();
    let is_quoted = |phrase| asked.to_string().to_ascii_lowercase().contains(phrase);
    phrases.iter().any(|phrase| text.contains(phrase) && !is_quoted(phrase))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const INVALID: ReplyKind = Refused(Code::InvalidArguments);

    #[test]
    fn an_http_reply_is_sorted_by_its_status_its_headers_and_its_envelope() {
        for (status, headers, body, kind) in [
            (204, json!({}), "", Answered),
            (200, json!({}), r#"{"ok": true, "error": null}"#, Answered),
            (200, json!({}), r#"{"id": "JOB-1", "error": "out of memory"}"#, Answered),
            (200, json!({}), r#"{"errors": []}"#, Answered),
            (200, json!({}), r#"{"errors": [{"message": "oops"}], "data": null}"#, Outage),
            (200, json!({}), r#"{"ok": false, "error": "internal_error"}"#, Outage),
            (200, json!({}), r#"{"ok": false, "error": "invalid_auth"}"#, Outage),
            (200, json!({}), r#"{"ok": false, "error": "no_text"}"#, INVALID),
            (200, json!({}), r#"{"ok": false, "error": "channel_not_found"}"#, Absent),
            (200, json!({}), r#"{"success": false}"#, Outage),
            (304, json!({}), "", Redirected),
            (403, json!({"x-ratelimit-remaining": "40"}), "not yours", Absent),
            (403, json!({"x-ratelimit-remaining": "0"}), "", Outage),
            (403, json!({"retry-after": "60"}), "", Outage),
            (403, json!({}), "You have exceeded a secondary rate limit", Outage),
            (403, json!({}), "you may not read `too many requests`", Absent),
            (409, json!({}), "", Refused(Code::Conflict)),
            (422, json!({}), "", INVALID),
            (402, json!({}), "", Outage),
            (499, json!({}), "", Outage),
        ] {
            let reply = json!({"status": status, "headers": headers, "body": body});
            let (reply, asked) =
                (serde_json::from_value(reply).unwrap(), json!(["Too many requests"]));
            assert_eq!(ReplyKind::of_http(&reply, &asked), kind, "{reply:?}");
        }
    }

    #[test]
    fn a_tool_error_is_the_agents_only_with_a_message_of_its_own() {
        for (text, is_error, kind) in [
            ("Error executing tool get_job", true, Outage),
            ("Error calling tool 'get_job'", true, Outage),
            ("Error executing tool get_job: 1 validation error", true, INVALID),
            ("", true, Outage),
            ("GitHub: 503 Service Unavailable", true, Outage),
            ("no job is called `bad gateway`", true, INVALID),
            ("MCP error -32002: no such resource", true, Absent),
            (r#"{"ok": false, "error": "ratelimited"}"#, false, Outage),
            ("", false, Answered),
        ] {
            let reply = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
            assert_eq!(ReplyKind::of_mcp(&reply, &json!({"job": "bad gateway"})), kind, "{text}");
        }
    }
}
