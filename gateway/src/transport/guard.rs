//! Checks `Host` and `Origin`, to refuse cross-site and DNS-rebinding requests from a browser.

use std::{net::IpAddr, sync::Arc};

use asof_trace::Code;
use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Uri, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};

use crate::transport::refusal::HttpRefusal;

/// The hosts, besides loopback, under which the server may be addressed.
pub(super) struct Guard {
    /// The host of `--public-url`.
    pub(super) public_host: Option<String>,
    /// The server listens beyond loopback. DNS rebinding needs a name, so any address is safe.
    pub(super) any_address: bool,
}

/// The URL under which clients reach a server: `--public-url`, if that was given.
#[derive(Clone, Default)]
pub struct OwnUrl(pub(super) Option<Arc<str>>);

impl OwnUrl {
    /// The guard has checked the request's host. A confined agent's may differ from the listener's.
    pub fn for_request(&self, headers: &HeaderMap) -> String {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        self.0.as_deref().map_or_else(|| format!("http://{}", host.unwrap_or_default()), Into::into)
    }
}

impl Guard {
    fn is_allowed_host(&self, host: &str, any_address: bool) -> bool {
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        address.is_ok_and(|address| any_address || address.is_loopback())
            || host.eq_ignore_ascii_case("localhost")
            || self.public_host.as_ref().is_some_and(|public| host.eq_ignore_ascii_case(public))
    }

    fn admits_host(&self, value: &HeaderValue) -> bool {
        Authority::try_from(value.as_bytes())
            .is_ok_and(|at| self.is_allowed_host(at.host(), self.any_address))
    }

    fn admits_origin(&self, value: &HeaderValue) -> bool {
        let origin =
            Uri::try_from(value.as_bytes()).ok().filter(|origin| origin.scheme().is_some());
        origin.as_ref().and_then(Uri::host).is_some_and(|host| self.is_allowed_host(host, false))
    }
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let refusal = if !headers.get(header::HOST).is_some_and(|host| guard.admits_host(host)) {
        "this `Host` is not the server's; to serve under another name, give --public-url"
    } else if !headers.get_all(header::ORIGIN).iter().all(|origin| guard.admits_origin(origin)) {
        "requests from this `Origin` are not served"
    } else {
        return next.run(request).await;
    };
    HttpRefusal::from(Code::Forbidden.because(refusal)).into_response()
}
