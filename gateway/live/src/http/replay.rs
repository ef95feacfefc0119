//! The HTTP server of a replay.

use std::sync::Arc;

use asof_gateway::{HttpRefusal, HttpResponse, Listener, OwnUrl};
use asof_trace::Code;
use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
};

use futures_util::TryStreamExt;

use super::{
    body::{read_request, streamed},
    links::replace_url,
    request,
    service::remove_connection_headers,
    stored::response,
};
use crate::Replay;

/// Answers HTTP requests from the recording, until the future is dropped.
pub async fn serve_replay(replay: Replay, listener: Listener) {
    let state = Arc::new((replay, listener.own_url()));
    listener.serve_router(Router::new().fallback(answer).with_state(state)).await
}

async fn answer(
    State(state): State<Arc<(Replay, OwnUrl)>>,
    request: Request,
) -> Result<Response, HttpRefusal> {
    let ((replay, own_url), (mut parts, body)) = (&*state, request.into_parts());
    let cut_short = |_| Code::InvalidArguments.because("the request did not arrive whole");
    let (known, all) = read_request(body).await.map_err(cut_short)?;
    Body::new(all).into_data_stream().try_for_each(async |_| Ok(())).await.map_err(cut_short)?;
    let own_url = own_url.for_request(&parts.headers);
    remove_connection_headers(&mut parts.headers);
    let (path, query) = (parts.uri.path(), parts.uri.query().unwrap_or_default());
    let mut key =
        request::Request::read(parts.method.as_str(), path, query, &parts.headers, &known).key();
    if let Some(links) = replay.http.links.last() {
        replace_url(&mut key, &own_url, &links.base);
    }
    let mut reply = replay.http.reply(&key, "")?;
    let links = replay.http.links.iter().find(|links| reply.base.as_ref() == Some(&links.base));
    if let Some((links, body)) = links.zip(reply.body.as_mut()) {
        *body = links.redirected(body, &own_url, None).into_owned();
    }
    let broke_off = reply.broke_off;
    let HttpResponse { status, mut headers, body } = response(reply);
    links.inspect(|links| links.redirect_headers(&mut headers, &own_url));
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
