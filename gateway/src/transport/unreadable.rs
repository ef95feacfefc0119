//! Answers an MCP request that rmcp cannot read. Its client waits for a reply with the request's id,
//! and rmcp would give none, or one without the id.

use asof_data::{json, value};
use axum::{
    Json,
    body::Body,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use rmcp::{ErrorData, model::ClientJsonRpcMessage};
use serde_json::{Value, json};

use crate::{call::arguments::MAX_ARGUMENT_BYTES, process::envelope::Envelope};

/// Room above the limit on arguments, so that an oversized call is traced like any refusal.
pub(super) const MAX_BODY_BYTES: usize = 4 * MAX_ARGUMENT_BYTES;
/// How far an oversized body is searched for its id, which some clients write last.
const MAX_SEARCHED_BYTES: usize = 64 << 20;

/// The reply to a message that the parser refused.
pub(super) fn unparsed(id: Option<&Value>, cause: &serde_json::Error) -> Value {
    let error = if value::is_too_deep(cause) {
        ErrorData::invalid_request("the message nests too deep", None)
    } else if cause.is_data() {
        ErrorData::invalid_request(format!("this is not a valid request: {cause}"), None)
    } else {
        ErrorData::parse_error(format!("this is not valid JSON: {cause}"), None)
    };
    reply(id, &error)
}

/// The reply to a message of more than `max_bytes`.
pub(super) fn too_large(id: Option<&Value>, max_bytes: usize) -> Value {
    let message = format!("the message is larger than {max_bytes} bytes ({} MiB)", max_bytes >> 20);
    invalid(id, message)
}

pub(super) fn invalid(id: Option<&Value>, message: String) -> Value {
    reply(id, &ErrorData::invalid_request(message, None))
}

/// Unlike plain JSON-RPC, MCP leaves out an id that could not be read.
fn reply(id: Option<&Value>, error: &ErrorData) -> Value {
    match id {
        Some(id) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        None => json!({"jsonrpc": "2.0", "error": error}),
    }
}

/// An HTTP body with its half characters replaced, or the reply to one that is too large.
pub(super) async fn read_body(body: Body) -> Result<Vec<u8>, Response> {
    let (mut pieces, mut envelope) = (body.into_data_stream(), Envelope::default());
    let (mut body, mut size) = (Vec::new(), 0);
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(|_| StatusCode::BAD_REQUEST.into_response())?;
        size += piece.len();
        body.extend_from_slice(&piece);
        if size > MAX_BODY_BYTES {
            envelope.read(&std::mem::take(&mut body));
            if size > MAX_SEARCHED_BYTES || envelope.request_id().is_some() {
                break;
            }
        }
    }
    if size > MAX_BODY_BYTES {
        let reply = Json(too_large(envelope.request_id(), MAX_BODY_BYTES));
        return Err((StatusCode::PAYLOAD_TOO_LARGE, reply).into_response());
    }
    Ok(match str::from_utf8(&body) {
        Ok(text) => json::without_lone_surrogates(text).into_owned().into_bytes(),
        Err(_) => body,
    })
}

/// The reply to a message that cannot be read, if it has a request's id or rmcp must not parse it.
pub(super) fn http_reply(message: &[u8]) -> Option<Response> {
    let cause = json::parse_request::<ClientJsonRpcMessage>(message).err()?;
    let envelope = Envelope::of(message);
    let reply = Json(unparsed(envelope.request_id(), &cause));
    let is_due = envelope.request_id().is_some() || json::has_too_many_values(message);
    is_due.then(|| (StatusCode::BAD_REQUEST, reply).into_response())
}
