//! Answers an MCP request that rmcp cannot read. Its client waits for a reply with the request's id,
//! and rmcp would give none, or one without the id.

use asof_data::{json, value};
use axum::{
    Json,
    body::Body,
    extract::Request,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use rmcp::{ErrorData, model::ClientJsonRpcMessage};
use serde_json::{Value, json};

use crate::{arguments::MAX_ARGUMENT_BYTES, envelope::Envelope};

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
    reply(id, &ErrorData::invalid_request(message, None))
}

/// Unlike plain JSON-RPC, MCP leaves out an id that could not be read.
fn reply(id: Option<&Value>, error: &ErrorData) -> Value {
    match id {
        Some(id) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        None => json!({"jsonrpc": "2.0", "error": error}),
    }
}

/// An HTTP request with its half characters replaced, or else the reply to it.
pub(super) async fn screen(request: Request) -> Result<Request, Response> {
    let (head, body) = request.into_parts();
    let (mut pieces, mut envelope) = (body.into_data_stream(), Envelope::default());
    let (mut body, mut size) = (Vec::new(), 0);
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(|_| StatusCode::BAD_REQUEST.into_response())?;
        envelope.read(&piece);
        size += piece.len();
        if size <= MAX_BODY_BYTES {
            body.extend_from_slice(&piece);
        } else if size > MAX_SEARCHED_BYTES || envelope.request_id().is_some() {
            break;
        }
    }
    if size > MAX_BODY_BYTES {
        let reply = Json(too_large(envelope.request_id(), MAX_BODY_BYTES));
        return Err((StatusCode::PAYLOAD_TOO_LARGE, reply).into_response());
    }
    if envelope.request_id().is_some()
        && let Err(cause) = json::parse::<ClientJsonRpcMessage>(&body)
    {
        return Err((StatusCode::BAD_REQUEST, Json(unparsed(envelope.request_id(), &cause)))
            .into_response());
    }
    let body = match str::from_utf8(&body) {
        Ok(text) => Body::from(json::without_lone_surrogates(text).into_owned()),
        Err(_) => Body::from(body),
    };
    Ok(Request::from_parts(head, body))
}
