//! The listener, and the routes under a run's URL.

use std::{
    collections::BTreeMap,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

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
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{
    Door, connection,
    guard::{self, Guard},
    mcp,
};
use crate::{
    Arguments, Code, Gateway, Refusal, ToolSpec,
    run::LARGEST_ARGUMENTS,
    trace::{Body, Usage},
};

/// A bound listener, and the URL under which agents reach it.
pub struct Site {
    listener: TcpListener,
    address: SocketAddr,
    url: String,
    guard: Guard,
}

impl Site {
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
        let unrouted = async || Code::NotFound.because("there is no such route");
        let wrong_method = async || {
            let refusal = Code::InvalidArguments.because("this route does not take that method");
            (StatusCode::METHOD_NOT_ALLOWED, Json(refusal.body()))
        };
        let router = Router::new()
            .route("/healthz", get(async || Json(json!({"status": "ok"}))))
            .route("/r/{secret}/brief", get(async |At { door, .. }| door.brief().await.map(Json)))
            .route("/r/{secret}/tools", get(tools))
            .route("/r/{secret}/tools/{tool}", post(call))
            .route("/r/{secret}/usage", post(usage))
            .route("/r/{secret}/mcp", any(mcp))
            .with_state(gateway)
            .merge(others)
            .fallback(unrouted)
            .method_not_allowed_fallback(wrong_method)
            .layer(DefaultBodyLimit::max(LARGEST_ARGUMENTS))
            .layer(middleware::from_fn_with_state(Arc::new(self.guard), guard::check));
        connection::accept(self.listener, router).await
    }
}

/// The run, and the tool, that a request's path names.
struct At {
    door: Door,
    tool: String,
}

impl FromRequestParts<Arc<Gateway>> for At {
    type Rejection = Refusal;

    async fn from_request_parts(
        parts: &mut Parts,
        gateway: &Arc<Gateway>,
    ) -> Result<Self, Refusal> {
        let unknown = || Code::NotFound.because("there is no run at this URL");
        let params =
            RawPathParams::from_request_parts(parts, gateway).await.map_err(|_| unknown())?;
        let mut values = params.iter().map(|(_, value)| value);
        let door = values.next().and_then(|secret| gateway.door(secret)).ok_or_else(unknown)?;
        Ok(Self { door, tool: values.next().unwrap_or_default().to_owned() })
    }
}

impl From<BytesRejection> for Refusal {
    fn from(cause: BytesRejection) -> Self {
        match cause.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Code::TooLarge.because("the body is larger than 1 MiB")
            }
            _ => Code::InvalidArguments.because(cause.body_text()),
        }
    }
}

async fn call(
    At { door, tool }: At,
    body: Result<Bytes, BytesRejection>,
) -> Result<impl IntoResponse, Refusal> {
    let arguments = match body {
        Ok(body) => Arguments::parse(&body),
        Err(cause) if cause.status() == StatusCode::PAYLOAD_TOO_LARGE => Arguments::TooLarge,
        Err(cause) => Arguments::Malformed { text: String::new(), cause: cause.body_text() },
    };
    let reply = door.call(&tool, arguments).await?;
    Ok(([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], reply.into_json()))
}

async fn tools(
    At { door, .. }: At,
    Query(query): Query<BTreeMap<String, String>>,
) -> Result<Json<Value>, Refusal> {
    if matches!(&door, Door::Local(run) if run.has_ended()) {
        return Err(Refusal::finished());
    }
    let tools = door.tools().await?;
    let tools: Vec<_> = match query.get("format").map(String::as_str) {
        // Anthropic's form is ours.
        None | Some("anthropic") => tools.iter().map(|tool| json!(tool)).collect(),
        Some("openai") => tools.iter().map(ToolSpec::for_openai).collect(),
        Some(_) => {
            return Err(Code::InvalidArguments.because("`format` must be `openai` or `anthropic`"));
        }
    };
    Ok(Json(json!({"tools": tools})))
}

impl ToolSpec {
    /// In the form of the Chat Completions API.
    pub fn for_openai(&self) -> Value {
        let Self { name, description, input_schema } = self;
        json!({"type": "function", "function": {"name": name, "description": description, "parameters": input_schema}})
    }
}

async fn usage(
    At { door, .. }: At,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Value>, Refusal> {
    let Door::Local(run) = door else { return Err(Refusal::finished()) };
    let usage: Usage = serde_json::from_slice(&body?).map_err(|cause| {
        Code::InvalidArguments.because(format!("this is not a usage report: {cause}"))
    })?;
    if usage.cost_usd.is_some_and(|cost| !(0.0..1e12).contains(&cost)) {
        return Err(Code::InvalidArguments.because("`cost_usd` must be from 0 to 1e12"));
    }
    let stored = run.note(Body::Usage(usage)).await;
    stored.map_err(|_| Code::Internal.because("the report could not be stored"))?;
    Ok(Json(json!({"accepted": true})))
}

async fn mcp(At { door, .. }: At, request: Request) -> Response {
    mcp::handle(door, request).await
}
