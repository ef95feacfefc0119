//! Carries a request under a run's URL to the API that it addresses, and its response back.

use std::sync::Arc;

use asof_trace::{Code, Refusal};
use axum::{
    body::Bytes,
    extract::{State, rejection::BytesRejection},
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};

use crate::{
    gateway::Gateway,
    tools::rest::{HttpRequest, HttpResponse, path_under},
    transport::refusal::HttpRefusal,
};

/// What the route needs of the server.
#[derive(Clone)]
pub(super) struct RestServer {
    pub(super) gateway: Arc<Gateway>,
    /// `--public-url`, if it was given.
    pub(super) public_url: Option<Arc<str>>,
}

pub(super) async fn serve(
    State(RestServer { gateway, public_url }): State<RestServer>,
    parts: Parts,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, HttpRefusal> {
    let unrouted = || Code::NotFound.because("there is no such route");
    let under_run = parts.uri.path().strip_prefix("/r/").and_then(|rest| rest.split_once('/'));
    let (secret, path) = under_run.ok_or_else(unrouted)?;
    let mut apis = gateway.catalog().apis().iter();
    let (api, path) =
        apis.find_map(|api| Some((api, path_under(api.base(), path)?))).ok_or_else(unrouted)?;
    let id = gateway
        .authenticate(secret)
        .ok_or_else(|| Code::NotFound.because("there is no run at this URL"))?;
    let body = match body {
        Ok(body) => Some(body),
        Err(cause) if cause.status() == StatusCode::PAYLOAD_TOO_LARGE => None,
        Err(cause) => return Err(cause.into()),
    };
    // The guard has checked the host. A confined agent's may differ from the listener's.
    let host = parts.headers.get(header::HOST).and_then(|host| host.to_str().ok());
    let server = public_url
        .map_or_else(|| format!("http://{}", host.unwrap_or_default()), |url| url.to_string());
    let request = HttpRequest {
        base_url: format!("{server}/r/{secret}/{}", api.base().trim_end_matches('/')),
        path: path.to_owned(),
        query: parts.uri.query().unwrap_or_default().to_owned(),
        method: parts.method,
        headers: parts.headers,
        body,
    };
    let (tool, arguments) = api.to_call(&request);
    let reply = match gateway.run(id) {
        Some(run) => run.call(&tool, arguments).await,
        None => Err(Refusal::finished()),
    };
    let HttpResponse { status, headers, body } = api.to_response(&request, &tool, reply);
    Ok((status, headers, axum::body::Body::from(body)).into_response())
}
