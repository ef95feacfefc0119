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
    guard::{self, Guard},
    handle::RunHandle,
    lenient, mcp,
    rest::{self, RestServer},
};
use crate::{
    call::arguments::{Arguments, MAX_ARGUMENT_BYTES},
    gateway::Gateway,
    tools::cache::ToolFormat,
    transport::refusal::HttpRefusal,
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
        Ok(Self {
            listener,
            address,
            url: public_url.unwrap_or_else(|| format!("http://{address}")),
            guard,
        })
    }

    /// Where a process on this machine reaches it.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves the gateway's runs, and `others` beside them, until the future is dropped.
    pub async fn serve(self, gateway: Arc<Gateway>, others: Router) {
        let unrouted = async || HttpRefusal::from(Code::NotFound.because("there is no such route"));
        let wrong_method = async || {
            let refusal = Code::InvalidArguments.because("this route does not take that method");
            (StatusCode::METHOD_NOT_ALLOWED, Json(refusal.body()))
        };
        let public_url = self.guard.public_host.is_some().then(|| self.url.as_str().into());
        let apis = any(rest::serve).with_state(RestServer { gateway: gateway.clone(), public_url });
        let router = Router::new()
            .route("/healthz", get(async || Json(Health { status: "ok" })))
            .route(
                "/r/{secret}/brief",
                get(async |Addressed { run, .. }| {
                    run.brief().await.map(Json).map_err(HttpRefusal::from)
                }),
            )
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
            .layer(DefaultBodyLimit::max(MAX_ARGUMENT_BYTES));
        self.serve_router(router).await
    }

    /// Serves these routes alone, with the same checks of `Host` and `Origin` and the same timeouts.
    pub async fn serve_router(self, router: Router) {
        let guard = middleware::from_fn_with_state(Arc::new(self.guard), guard::check);
        connection::accept(self.listener, router.layer(guard)).await
    }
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
        let unknown = || Code::NotFound.because("there is no run at this URL");
        let params =
            RawPathParams::from_request_parts(parts, gateway).await.map_err(|_| unknown())?;
        let mut values = params.iter().map(|(_, value)| value);
        let id =
            values.next().and_then(|secret| gateway.authenticate(secret)).ok_or_else(unknown)?;
        let run = gateway.run(id).map_or(RunHandle::Closed, RunHandle::Local);
        Ok(Self { run, tool: values.next().unwrap_or_default().to_owned() })
    }
}

async fn call(
    Addressed { run, tool }: Addressed,
    body: Result<Bytes, BytesRejection>,
) -> Result<impl IntoResponse, HttpRefusal> {
    let arguments = match body {
        Ok(body) => Arguments::parse(&body),
        Err(cause) if cause.status() == StatusCode::PAYLOAD_TOO_LARGE => Arguments::TooLarge,
        Err(cause) => Arguments::Malformed { text: String::new(), cause: cause.body_text() },
    };
    let reply = run.call(&tool, arguments).await?;
    Ok(([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], reply.into_json()))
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
        Some(_) => {
            return Err(Code::InvalidArguments
                .because("`format` must be `openai` or `anthropic`")
                .into());
        }
    };
    Ok(Json(ToolsReply { tools: run.tool_list(format) }))
}

async fn usage(
    Addressed { run, .. }: Addressed,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<UsageAccepted>, HttpRefusal> {
    let RunHandle::Local(run) = run else { return Err(Refusal::finished().into()) };
    let usage: Usage = asof_data::json::parse(body?).map_err(|cause| {
        Code::InvalidArguments.because(format!("this is not a usage report: {cause}"))
    })?;
    if usage.cost_usd.is_some_and(|cost| !(0.0..1e12).contains(&cost)) {
        return Err(Code::InvalidArguments.because("`cost_usd` must be from 0 to 1e12").into());
    }
    let stored = run.record(Body::Usage(usage)).await;
    stored.map_err(|_| Code::Internal.because("the report could not be stored"))?;
    Ok(Json(UsageAccepted { accepted: true }))
}

async fn mcp(Addressed { run, .. }: Addressed, request: Request) -> Response {
    lenient::serve(request, |request| mcp::handle(run.clone(), request)).await
}
