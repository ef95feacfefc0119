//! Carries a request under a run's URL to the API that it addresses, and its response back.

use std::sync::Arc;

use asof_trace::Code;
use axum::{
    body::Bytes,
    extract::{State, rejection::BytesRejection},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};

use super::{
    guard::OwnUrl,
    handle::RunHandle,
    refusal::{HttpRefusal, run_ended_header},
};
use crate::{
    call::reply::Delivered,
    gateway::Gateway,
    tools::rest::{ApiUrl, HttpRequest, HttpResponse, path_under},
};

pub(super) async fn serve(
    State((gateway, own_url)): State<(Arc<Gateway>, OwnUrl)>,
    parts: Parts,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, HttpRefusal> {
    let unrouted = || Code::NotFound.because("there is no such route");
    let under_run = parts.uri.path().strip_prefix("/r/").and_then(|rest| rest.split_once('/'));
    let (secret, path) = under_run.ok_or_else(unrouted)?;
    let mut apis = gateway.catalog().apis().iter();
    let (api, path) =
        apis.find_map(|api| Some((api, path_under(api.base(), path)?))).ok_or_else(unrouted)?;
    let run = RunHandle::at(&gateway, secret)?;
    let body = match body {
        Ok(body) => {
            Some(body).filter(|body| !HttpRequest::has_too_many_values(body, &parts.headers))
        }
        Err(cause) if cause.status() == StatusCode::PAYLOAD_TOO_LARGE => None,
        Err(cause) => return Err(cause.into()),
    };
    let base_url = parts.extensions.get().map(|ApiUrl(url)| url.clone()).unwrap_or_else(|| {
        let server = own_url.for_request(&parts.headers);
        format!("{server}/r/{secret}/{}", api.base().trim_end_matches('/'))
    });
    let request = HttpRequest {
        base_url,
        path: path.to_owned(),
        query: parts.uri.query().unwrap_or_default().to_owned(),
        method: parts.method,
        headers: parts.headers,
        body,
    };
    let (tool, arguments) = api.to_call(&request);
    let Delivered { reply, run_ended } = run.call(&tool, arguments).await;
    let HttpResponse { status, headers, body } = api.to_response(&request, &tool, reply);
    Ok((status, headers, run_ended_header(run_ended), axum::body::Body::from(body)).into_response())
}
