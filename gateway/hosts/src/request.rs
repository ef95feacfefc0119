//! Hands a request to whoever answers for its host.

use std::sync::Arc;

use asof_gateway::{ApiUrl, Catalog, HttpRefusal, RestApi, Run};
use asof_model::Models;
use asof_trace::Code;
use axum::{
    Router,
    body::to_bytes,
    extract::Request,
    http::{Method, StatusCode, Uri, header, uri},
    response::{IntoResponse, Response},
};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use crate::{
    config::{self, HostMap, Target},
    model,
    witness::Witness,
};

/// A larger body is not searched for secrets.
const MAX_IGNORED_BYTES: usize = 16 << 20;

/// Answers the requests of one run's application.
pub(crate) struct Dispatcher {
    pub(crate) map: Arc<HostMap>,
    pub(crate) catalog: Arc<Catalog>,
    /// The routes under the runs' URLs.
    pub(crate) router: Router,
    pub(crate) run: Arc<Run>,
    pub(crate) witness: Witness,
}

impl Dispatcher {
    /// `scheme` is the connection's.
    pub(crate) async fn answer(&self, scheme: &str, request: Request) -> Response {
        if request.method() == Method::CONNECT {
            return invalid("a tunnel needs a connection of its own");
        }
        let Some(authority) = authority(&request) else {
            return invalid("the request names no host");
        };
        let host = config::normal(authority.host());
        match self.map.target(&host) {
            Some(Target::Model) if !model::is_telemetry(request.uri().path()) => {
                self.ask_model(&host, request).await
            }
            Some(Target::Model | Target::Ignore) => self.ignore(&host, request).await,
            Some(Target::Api(name)) if let Some(api) = self.catalog.api(name) => {
                let port = authority.port().map(|port| format!(":{port}")).unwrap_or_default();
                let scheme = request.uri().scheme_str().unwrap_or(scheme);
                let origin = format!("{scheme}://{host}{port}");
                self.ask_api(api, origin, request).await
            }
            _ => {
                let refusal = HttpRefusal::from(self.witness.unmapped(&host).await);
                (StatusCode::FORBIDDEN, refusal).into_response()
            }
        }
    }

    async fn ask_api(&self, api: &dyn RestApi, origin: String, request: Request) -> Response {
        let (path, prefix) = (request.uri().path(), api.path_on_host());
        let (url, rest) = match path.strip_prefix(prefix) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => (origin + prefix, rest),
            _ => (origin, path),
        };
        let path = format!("{}{rest}", api.base().trim_end_matches('/'));
        self.pass_on(&path, Some(ApiUrl(url)), request).await
    }

    async fn ask_model(&self, host: &str, mut request: Request) -> Response {
        let has_anthropic_header = request.headers().contains_key("anthropic-version");
        let (provider, rest) = model::route(request.uri().path(), has_anthropic_header);
        if !config::is_vendor(host) {
            *request.headers_mut() = model::plain_headers(request.headers());
            // The query may hold a key too.
            *request.uri_mut() = Uri::default();
        }
        self.pass_on(&format!("{}{rest}", Models::base(provider)), None, request).await
    }

    /// `path` is under the run's URL.
    async fn pass_on(&self, path: &str, url: Option<ApiUrl>, mut request: Request) -> Response {
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        let Ok(uri) = format!("{}/{path}{query}", self.run.path()).parse() else {
            return invalid("the URL is too long");
        };
        *request.uri_mut() = uri;
        // These are what the listener's own router has noted.
        request.extensions_mut().clear();
        if let Some(url) = url {
            request.extensions_mut().insert(url);
        }
        let Ok(response) = TowerToHyperService::new(self.router.clone()).call(request).await;
        response
    }

    async fn ignore(&self, host: &str, request: Request) -> Response {
        let (parts, body) = request.into_parts();
        let body = to_bytes(body, MAX_IGNORED_BYTES).await.unwrap_or_default();
        self.witness.ignored(host, &parts.uri.to_string(), &body).await;
        match parts.headers.get(header::CONTENT_TYPE) {
            Some(kind) if kind == "application/x-protobuf" => {
                [(header::CONTENT_TYPE, kind.clone())].into_response()
            }
            _ => ([(header::CONTENT_TYPE, "application/json")], "{}").into_response(),
        }
    }
}

/// A proxy is given the whole URL, which then counts in place of `Host`.
fn authority(request: &Request) -> Option<uri::Authority> {
    let named = || request.headers().get(header::HOST)?.as_bytes().try_into().ok();
    request.uri().authority().cloned().or_else(named)
}

fn invalid(cause: &str) -> Response {
    HttpRefusal::from(Code::InvalidArguments.because(cause)).into_response()
}
