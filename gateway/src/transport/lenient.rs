//! Takes what MCP clients send over HTTP and rmcp would refuse: batches, and sloppy headers.

use axum::{
    Json,
    body::to_bytes,
    extract::Request,
    http::{HeaderValue, Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use serde_json::{Value, value::RawValue};

use super::{handle::RunHandle, mcp, mend::mended, unreadable};

const MAX_BATCH_MESSAGES: usize = 100;

/// Answers each message of the request, in order.
pub(super) async fn serve(run: RunHandle, request: Request) -> Response {
    if request.method() != Method::POST {
        return mcp::handle(run, request).await;
    }
    let (mut head, body) = request.into_parts();
    // Both bodies are always JSON, so neither header leaves a choice.
    let accepted = HeaderValue::from_static("application/json, text/event-stream");
    head.headers.insert(header::ACCEPT, accepted);
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let body = match unreadable::read_body(body).await {
        Ok(body) => body,
        Err(reply) => return reply,
    };
    head.headers.remove(header::CONTENT_LENGTH);
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    let Ok(batch) = serde_json::from_slice::<Vec<&RawValue>>(body) else {
        return answer(&head, body, &run).await;
    };
    if !(1..=MAX_BATCH_MESSAGES).contains(&batch.len()) {
        let message = format!("a batch holds from 1 to {MAX_BATCH_MESSAGES} messages");
        let reply = Json(unreadable::invalid(Some(&Value::Null), message));
        return (StatusCode::BAD_REQUEST, reply).into_response();
    }
    let mut replies = Vec::new();
    for message in batch {
        let response = answer(&head, message.get().as_bytes(), &run).await;
        replies.extend(batch_reply(message, response).await);
    }
    if replies.is_empty() {
        return StatusCode::ACCEPTED.into_response();
    }
    ([(header::CONTENT_TYPE, "application/json")], format!("[{}]", replies.join(",")))
        .into_response()
}

async fn answer(head: &Parts, message: &[u8], run: &RunHandle) -> Response {
    let body = mended(message).map_or_else(|| message.to_vec(), String::into_bytes);
    match unreadable::http_reply(&body) {
        Some(reply) => reply,
        None => mcp::handle(run.clone(), Request::from_parts(head.clone(), body.into())).await,
    }
}

/// What a batch's reply holds for one of its messages: nothing, for a notification.
async fn batch_reply(message: &RawValue, response: Response) -> Option<String> {
    if response.status() == StatusCode::ACCEPTED {
        return None;
    }
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
    let text = String::from_utf8_lossy(&body).into_owned();
    if serde_json::from_str::<&RawValue>(&text).is_ok() {
        return Some(text);
    }
    let message: Value = serde_json::from_str(message.get()).unwrap_or_default();
    Some(unreadable::invalid(Some(&message["id"]), text).to_string())
}
