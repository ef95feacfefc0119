//! Takes what MCP clients send over HTTP and rmcp would refuse: batches, and sloppy headers.

use axum::{
    body::to_bytes,
    extract::Request,
    http::{HeaderValue, Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use rmcp::ErrorData;
use serde_json::{Value, json, value::RawValue};

use super::{mend::mended, unreadable};

const MAX_BATCH_MESSAGES: usize = 100;

/// Has `serve_one` answer each message of the request, in order.
pub(super) async fn serve<F: Future<Output = Response>>(
    request: Request,
    serve_one: impl Fn(Request) -> F,
) -> Response {
    if request.method() != Method::POST {
        return serve_one(request).await;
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
        return answer(&head, body, &serve_one).await;
    };
    if !(1..=MAX_BATCH_MESSAGES).contains(&batch.len()) {
        let message = format!("a batch holds from 1 to {MAX_BATCH_MESSAGES} messages");
        return json_response(StatusCode::BAD_REQUEST, invalid(&Value::Null, message));
    }
    let mut replies = Vec::new();
    for message in batch {
        let response = answer(&head, message.get().as_bytes(), &serve_one).await;
        replies.extend(batch_reply(message, response).await);
    }
    if replies.is_empty() {
        return StatusCode::ACCEPTED.into_response();
    }
    json_response(StatusCode::OK, format!("[{}]", replies.join(",")))
}

async fn answer<F: Future<Output = Response>>(
    head: &Parts,
    message: &[u8],
    serve_one: impl Fn(Request) -> F,
) -> Response {
    let body = mended(message).map_or_else(|| message.to_vec(), String::into_bytes);
    match unreadable::http_reply(&body) {
        Some(reply) => reply,
        None => serve_one(Request::from_parts(head.clone(), body.into())).await,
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
    Some(invalid(&message["id"], text))
}

fn invalid(id: &Value, message: String) -> String {
    json!({"jsonrpc": "2.0", "id": id, "error": ErrorData::invalid_request(message, None)})
        .to_string()
}

fn json_response(status: StatusCode, body: String) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}
