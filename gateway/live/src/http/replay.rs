//! The HTTP server of a replay.

use std::sync::Arc;

use asof_gateway::{HttpRefusal, HttpResponse, Listener};
use asof_trace::Code;
use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
};

use super::{
    body::{read_request, streamed},
    request::Content,
    stored::response,
};
use crate::Replay;

/// Answers HTTP requests from the recording, until the future is dropped.
pub async fn serve_replay(replay: Replay, listener: Listener) {
    listener.serve_router(Router::new().fallback(answer).with_state(Arc::new(replay))).await
}

async fn answer(
    State(replay): State<Arc<Replay>>,
    request: Request,
) -> Result<Response, HttpRefusal> {
    let (parts, body) = request.into_parts();
    let cut_short = |_| Code::InvalidArguments.because("the request did not arrive whole");
    let content =
        Content::of(read_request(body).await.map_err(cut_short)?.0.as_deref(), &parts.headers);
    let arguments = content.into_arguments(parts.uri.query().unwrap_or_default());
    let reply = replay.http.reply(parts.method.as_str(), parts.uri.path(), arguments.into())?;
    let broke_off = reply.broke_off;
    let HttpResponse { status, headers, body } = response(reply);
    let body = match broke_off {
        false => Body::from(body),
        true => {
            let (pieces, unfinished) = streamed();
            drop(pieces.send(Some(body)).await);
            unfinished
        }
    };
    Ok((status, headers, body).into_response())
}
