//! What a live server answered, in either protocol, as the gate and an audit read it.

use asof_data::json;
use asof_trace::{Call, Code, HttpReply, Refusal, ReplyKind, mcp_result};
use serde_json::{Value, json};

use crate::Mapping;

const CONTENT_TYPE: &str = "content-type";
/// These lead to further pages, and to what a write has made. Others could tell of withheld records.
const LINK_HEADERS: [&str; 2] = ["link", "location"];

/// The answer to one call.
pub(crate) enum Answer {
    /// A tool's result, or under `error` the JSON-RPC error with which the server refuses it.
    Mcp(Value),
    Http(HttpReply),
}

impl Answer {
    pub(crate) fn recorded(call: &Call) -> Self {
        call.http_reply().map_or_else(|| Self::Mcp(call.reply.peek().into_owned()), Self::Http)
    }

    /// A reply that is not whole is an outage.
    pub(crate) fn of_whole(reply: HttpReply) -> Result<Self, Refusal> {
        match reply.broke_off || reply.omitted.is_some() {
            true => Err(Code::Unavailable.because(Self::Http(reply).described())),
            false => Ok(Self::Http(reply)),
        }
    }

    /// What the service made of a call with these arguments.
    pub(crate) fn kind(&self, mapping: Option<&Mapping>, asked: &Value) -> ReplyKind {
        let (kind, is_marked) = match self {
            Self::Mcp(result) => (ReplyKind::of_mcp(result, asked), mcp_result::is_error(result)),
            Self::Http(reply) => (ReplyKind::of_http(reply, asked), self.status().is_some()),
        };
        // What a read gives may look like an error, and be a record or a file.
        let is_content = |mapping: &Mapping| match &mapping.records {
            Some(pointers) => {
                let has_id = |payload: &Value| pointers.id_of(payload.pointer(&pointers.at)?);
                self.payloads().iter().any(|payload| has_id(payload).is_some())
            }
            None => !self.payloads().is_empty(),
        };
        let is_in_question = kind != ReplyKind::Answered && !is_marked;
        match mapping.filter(|mapping| is_in_question && !mapping.writes()).is_some_and(is_content)
        {
            true => ReplyKind::Answered,
            false => kind,
        }
    }

    /// An HTTP status that is no success.
    pub(crate) fn status(&self) -> Option<u16> {
        let Self::Http(HttpReply { status, .. }) = self else { return None };
        (!(200..300).contains(status)).then_some(*status)
    }

    /// For the trace, of a reply that the agent does not get.
    pub(crate) fn described(&self) -> String {
        match self {
            Self::Mcp(result) => result.to_string(),
            Self::Http(HttpReply { status, body, omitted, .. }) => {
                format!(
                    "HTTP {status}: {}",
                    body.as_ref().or(omitted.as_ref()).map_or("", String::as_str)
                )
            }
        }
    }

    /// Whether it has no content besides its [payloads](Self::payloads).
    pub(crate) fn is_empty(&self) -> bool {
        self.prose().is_some_and(|texts| texts.iter().all(|text| text.trim().is_empty()))
    }

    /// Its texts that are not among its payloads. `None` if it also has content of another kind.
    pub(crate) fn prose(&self) -> Option<Vec<String>> {
        match self {
            Self::Http(reply) if reply.base64.is_some() || reply.omitted.is_some() => None,
            Self::Http(reply) => {
                Some(Vec::from_iter(reply.body.clone().filter(|_| reply.json().is_none())))
            }
            Self::Mcp(result) => {
                let is_whole = !mcp_result::has_broken_json(result);
                let blocks = result["content"].as_array().into_iter().flatten();
                let mut texts: Vec<_> =
                    blocks.map(|block| block["text"].as_str()).collect::<Option<_>>()?;
                texts.retain(|text| {
                    !is_whole || json::parse::<serde::de::IgnoredAny>(text).is_err()
                });
                Some(texts.into_iter().map(Into::into).collect())
            }
        }
    }

    /// What an MCP reply has besides its content, such as `_meta` or a JSON-RPC error.
    pub(crate) fn metadata(&self) -> Option<Value> {
        let Self::Mcp(Value::Object(fields)) = self else { return None };
        let others =
            fields.iter().filter(|(name, _)| *name != "content" && *name != "structuredContent");
        Some(others.map(|(name, field)| (name, field.clone())).collect())
    }

    /// Whether it may be a list that is sent as one block of text for each item.
    pub(crate) fn may_list_by_block(&self) -> bool {
        let Self::Mcp(result) = self else { return false };
        let structured = &result["structuredContent"];
        structured.is_null() || structured["result"].is_array()
    }

    /// What a mapping's pointers may point into. There is nothing if records may be missing from it.
    pub(crate) fn payloads(&self) -> Vec<Value> {
        match self {
            Self::Mcp(result) if mcp_result::has_broken_json(result) => Vec::new(),
            Self::Mcp(result) => mcp_result::payloads(result),
            Self::Http(reply) => Vec::from_iter(reply.json()),
        }
    }

    /// The agent's reply, with this JSON in place of what the server sent.
    pub(crate) fn with(&self, content: Value) -> Value {
        let Self::Http(HttpReply { status, headers, .. }) = self else { return content };
        let links = LINK_HEADERS
            .iter()
            .filter_map(|name| Some((name.to_string(), headers.get(*name)?.clone())));
        let mut reply =
            HttpReply { status: *status, headers: links.collect(), ..HttpReply::default() };
        if !matches!(status, 204 | 205) {
            reply.headers.insert(CONTENT_TYPE.into(), "application/json".into());
            reply.body = Some(content.to_string());
        }
        json!(reply)
    }

    /// The agent's reply, with all that the server sent as its content.
    pub(crate) fn whole(self) -> Value {
        match self {
            Self::Http(mut reply) => {
                reply.headers.retain(|name, _| name == CONTENT_TYPE || name == "link");
                reply.base = None;
                json!(reply)
            }
            Self::Mcp(mut result) => {
                let blocks = result["content"].as_array().filter(|blocks| !blocks.is_empty());
                let texts: Option<Option<Vec<_>>> = blocks
                    .map(|blocks| blocks.iter().map(|block| block["text"].as_str()).collect());
                match texts {
                    Some(Some(texts)) => json!({"text": texts.join("\n")}),
                    Some(None) => json!({"content": result["content"].take()}),
                    None => Some(result["structuredContent"].take())
                        .filter(|content| !content.is_null())
                        .unwrap_or_else(|| json!({"text": ""})),
                }
            }
        }
    }
}
