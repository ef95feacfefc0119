//! The listener, and the routes under a run's URL.

use std::{
    collections::BTreeMap,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use asof_data::Lazy;
use asof_trace::{Body, Code, Refusal, Usage};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{
        DefaultBodyLimit, FromRequestParts, Query, RawPathParams, Request,
        rejection::BytesRejection,
    },
    http::{HeaderValue, StatusCode, header, request::Parts},
    middleware,
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use reqwest::Url;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use tokio::net::TcpListener;

use super::{
    connection,
    guard::{self, Guard, OwnUrl},
    handle::RunHandle,
    lenient,
    refusal::{HttpRefusal, parse_body, run_ended_header},
    rest,
};
use crate::{
    call::arguments::{Arguments, MAX_ARGUMENT_BYTES},
    call::reply::Delivered,
    gateway::Gateway,
    tools::cache::ToolFormat,
};

/// A bound listener, and the URL under which agents reach it.
pub struct Listener {
    listener: TcpListener,
    address: SocketAddr,
    url: String,
    guard: Guard,
}

impl Listener {
    pub async fn bind(address: SocketAddr, public_url: Option<&Url>) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let mut address = listener.local_addr()?;
        let guard = Guard {
            public_host: public_url.and_then(Url::host_str).map(Into::into),
            any_address: !address.ip().is_loopback(),
        };
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let public_url = public_url.map(|url| url.as_str().trim_end_matches('/').to_owned());
        let url = public_url.unwrap_or_else(|| format!("http://{address}"));
        Ok(Self { listener, address, url, guard })
    }

    /// Where a process on this machine reaches it.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn own_url(&self) -> OwnUrl {
        OwnUrl(self.guard.public_host.is_some().then(|| self.url.as_str().into()))
    }

    /// Serves the gateway's runs, and `others` beside them, until the future is dropped.
    pub async fn serve(self, gateway: Arc<Gateway>, others: Router) {
        let router = run_routes(gateway, self.own_url(), others);
        self.serve_router(router).await
    }

    /// Serves these routes alone, with the same checks of `Host` and `Origin` and the same timeouts.
    pub async fn serve_router(self, router: Router) {
        let guard = middleware::from_fn_with_state(Arc::new(self.guard), guard::check);
        connection::accept(self.listener, router.layer(guard)).await
    }
}

/// The routes under the URLs of the gateway's runs, and `others` beside them.
pub fn run_routes(gateway: Arc<Gateway>, own_url: OwnUrl, others: Router) -> Router {
    let unrouted = async || HttpRefusal::from(Code::NotFound.because("there is no such route"));
    let wrong_method = async || {
        let refusal = Code::InvalidArguments.because("this route does not take that method");
        (StatusCode::METHOD_NOT_ALLOWED, Json(refusal.body()))
    };
    let apis = any(rest::serve).with_state((gateway.clone(), own_url));
    Router::new()
        .route("/healthz", get(async || Json(Health { status: "ok" })))
        .route("/r/{secret}/brief", get(brief))
        .route("/r/{secret}/tools", get(tools))
        .route("/r/{secret}/tools/{tool}", post(call))
        .route("/r/{secret}/usage", post(usage))
        .route("/r/{secret}/mcp", any(mcp))
        .route("/r/{secret}/mcp/", any(mcp))
        .route("/r/{secret}/{*path}", apis)
        .with_state(gateway)
        .merge(others)
        .fallback(unrouted)
        .method_not_allowed_fallback(wrong_method)
        .layer(DefaultBodyLimit::max(MAX_ARGUMENT_BYTES))
}

/// The reply of `/healthz`.
#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: &'static str,
}

/// A run's tools, in the format that was asked for.
#[derive(Serialize, JsonSchema)]
pub struct ToolsReply {
    #[schemars(with = "Vec<Map<String, Value>>")]
    tools: Lazy<Value>,
}

/// The reply to a report of usage.
#[derive(Serialize, JsonSchema)]
pub struct UsageAccepted {
    accepted: bool,
}

/// The run, and the tool, that a request's path names.
struct Addressed {
    run: RunHandle,
    tool: String,
}

impl FromRequestParts<Arc<Gateway>> for Addressed {
    type Rejection = HttpRefusal;

    async fn from_request_parts(
        parts: &mut Parts,
        gateway: &Arc<Gateway>,
    ) -> Result<Self, HttpRefusal> {
        let params = RawPathParams::from_request_parts(parts, gateway).await;
        let mut values = params.iter().flat_map(RawPathParams::iter).map(|(_, value)| value);
        let run = RunHandle::at(gateway, values.next().unwrap_or_default())?;
        Ok(Self { run, tool: values.next().unwrap_or_default().to_owned() })
    }
}

async fn brief(Addressed { run, .. }: Addressed) -> Response {
    call(Addressed { run, tool: "get_brief".into() }, Ok(Bytes::new())).await
}

async fn call(Addressed { run, tool }: Addressed, body: Result<Bytes, BytesRejection>) -> Response {
    let arguments = match body {
        Ok(body) => Arguments::parse(&body),
        Err(cause) if cause.status() == StatusCode::PAYLOAD_TOO_LARGE => Arguments::TooLarge,
        Err(cause) => Arguments::Malformed { text: String::new(), cause: cause.body_text() },
    };
    let Delivered { reply, run_ended } = run.call(&tool, arguments).await;
    let json = [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
    let reply = reply.map(|reply| (json, reply.into_json())).map_err(HttpRefusal::from);
    (run_ended_header(run_ended), reply).into_response()
}

async fn tools(
    Addressed { run, .. }: Addressed,
    Query(query): Query<BTreeMap<String, String>>,
) -> Result<Json<ToolsReply>, HttpRefusal> {
    let run = match run {
        RunHandle::Local(run) if !run.has_ended() => run,
        _ => return Err(Refusal::finished().into()),
    };
    let format = match query.get("format").map(String::as_str) {
        None => ToolFormat::Plain,
        Some("anthropic") => ToolFormat::Anthropic,
        Some("openai") => ToolFormat::OpenAi,
        Some(_) => Err(Code::InvalidArguments.because("`format` must be `openai` or `anthropic`"))?,
    };
    Ok(Json(ToolsReply { tools: run.tool_list(format) }))
}

async fn usage(
    Addressed { run, .. }: Addressed,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<UsageAccepted>, HttpRefusal> {
    let RunHandle::Local(run) = run else { return Err(Refusal::finished().into()) };
    let usage: Usage = parse_body(&body?, "this is not a usage report")?;
    if usage.cost_usd.is_some_and(|cost| !(0.0..1e12).contains(&cost)) {
        return Err(Code::InvalidArguments.because("`cost_usd` must be from 0 to 1e12").into());
    }
    let stored = run.record(Body::Usage(usage)).await;
    stored.map_err(|_| Code::Internal.because("the report could not be stored"))?;
    Ok(Json(UsageAccepted { accepted: true }))
}

async fn mcp(Addressed { run, .. }: Addressed, request: Request) -> Response {
    lenient::serve(run, request).await
}
