//! The one HTTP service that a proxy talks to.

use asof_gateway::{
    http_client, is_loopback,
    route::{decoded, has_dot_segment},
};
use asof_trace::{Code, Refusal};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::{
    Body, Client, Method, Response, Url,
    header::{self, HeaderMap, HeaderName},
    redirect,
};

use super::links::Links;
use crate::{
    Address, Environment, LiveError,
    credentials::{self, header_text},
    environment::header_map,
    failure::root_cause,
};

/// These concern one connection, and not the message (RFC 9110, section 7.6.1). The listener has
/// answered `Expect`, and `Host` is the service's own.
const CONNECTION_HEADERS: [&str; 10] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// A client that can reach only what lies under one URL.
pub struct HttpService {
    client: Client,
    base: Url,
    pub(crate) links: Links,
    /// Added to each request, in place of any of the same name.
    headers: HeaderMap,
}

impl HttpService {
    /// Notes the address's credentials in `environment`.
    pub(crate) fn new(address: &Address, environment: &mut Environment) -> Result<Self, LiveError> {
        Self::with_proxy(address, environment, false)
    }

    /// With `uses_proxy` it goes through the proxy that the environment names, as an SDK would. A proxy
    /// would take a loopback address to mean its own machine.
    pub fn with_proxy(
        address: &Address,
        environment: &mut Environment,
        uses_proxy: bool,
    ) -> Result<Self, LiveError> {
        let Address::Url { url, headers } = environment.resolve(address)? else {
            return Err(LiveError("an HTTP service needs a URL".into()));
        };
        let base = Url::parse(&url).map_err(LiveError::of)?;
        let mut headers = header_map(&headers)?;
        if !base.username().is_empty() || base.password().is_some() {
            let pair =
                decoded(&format!("{}:{}", base.username(), base.password().unwrap_or_default()));
            let basic =
                [("authorization".into(), format!("Basic {}", BASE64_STANDARD.encode(pair)))];
            let given = std::mem::replace(&mut headers, header_map(&basic)?);
            headers.extend(given);
        }
        environment
            .secrets
            .extend(credentials::of_message(base.query().unwrap_or_default(), &headers));
        let links = Links::to(&url).ok_or_else(|| LiveError("its URL has no host".into()))?;
        let client = http_client(&base).redirect(redirect::Policy::none());
        let client =
            if uses_proxy && !is_loopback(&base) { client } else { client.no_proxy() }.build();
        Ok(Self { client: client.map_err(LiveError::of)?, base, links, headers })
    }

    /// Where a request goes. `path` and `query` are encoded.
    pub fn url(&self, path: &str, query: &str) -> Result<Url, Refusal> {
        if !path.starts_with('/') || has_dot_segment(path) {
            return Err(Code::InvalidArguments
                .because("the path must start with `/`, and have no segment `.` or `..`"));
        }
        let mut url = self.base.clone();
        // A URL takes `\` for `/`.
        let path = path.replace('\\', "%5C");
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        let queries = [query, self.base.query().unwrap_or_default()];
        let queries: Vec<_> = queries.into_iter().filter(|query| !query.is_empty()).collect();
        url.set_query(Some(queries.join("&")).filter(|query| !query.is_empty()).as_deref());
        Ok(url)
    }

    /// Gives the reply once its head has come. A refusal is an outage.
    pub async fn send(
        &self,
        method: Method,
        url: Url,
        mut headers: HeaderMap,
        body: Body,
    ) -> Result<Response, Refusal> {
        remove_connection_headers(&mut headers);
        headers.extend(self.headers.clone());
        let request = self.client.request(method, url).headers(headers).body(body);
        let mut response = request.send().await.map_err(outage)?;
        remove_connection_headers(response.headers_mut());
        Ok(response)
    }
}

pub(super) fn remove_connection_headers(headers: &mut HeaderMap) {
    let named: Vec<_> = headers.get_all(header::CONNECTION).iter().map(header_text).collect();
    // With both, the length is not to be believed.
    if headers.contains_key(header::TRANSFER_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
    }
    for name in named.iter().flat_map(|names| names.split(',')).chain(CONNECTION_HEADERS) {
        if let Ok(name) = HeaderName::try_from(name.trim()) {
            headers.remove(name);
        }
    }
}

pub fn outage(cause: reqwest::Error) -> Refusal {
    Code::Unavailable.because(format!("the upstream gave no whole reply: {}", root_cause(cause)))
}
