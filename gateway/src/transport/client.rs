//! A client of a run's URL.

use asof_trace::{Brief, Refusal, RefusalBody, Usage};
use reqwest::{ClientBuilder, RequestBuilder, Url};
use serde::Deserialize;
use serde_json::Value;

use crate::{call::reply::Delivered, tools::spec::ToolSpec};

/// A reply has this header, set to `true`, if its call has ended the run or found it over.
pub const RUN_ENDED_HEADER: &str = "asof-run-ended";

/// Why a call did not get through to a run.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("the run's URL is not an http or https URL")]
    Url,
    #[error("cannot reach the gateway")]
    Transport(#[source] reqwest::Error),
    #[error("the gateway's reply cannot be read: {0}")]
    Reply(#[from] serde_json::Error),
    #[error("the gateway refused: {0}")]
    Refused(#[from] Refusal),
}

impl From<reqwest::Error> for ClientError {
    /// The URL is a secret, so it stays out of messages.
    fn from(cause: reqwest::Error) -> Self {
        Self::Transport(cause.without_url())
    }
}

/// The start of any HTTP client, for `url`.
pub fn http_client(url: &Url) -> ClientBuilder {
    // Fails only if a provider is installed already.
    #[expect(
        deprecated,
        reason = "the provider with post-quantum key exchange is a far larger C build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder();
    // Reading the system's certificates takes longer than a whole run, and fails where there are none.
    if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

/// Calls a run's tools over HTTP.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: Url,
}

impl Client {
    pub fn new(url: &str) -> Result<Self, ClientError> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(ClientError::Url)?;
        Ok(Self { http: http_client(&url).no_proxy().build()?, url })
    }

    pub async fn brief(&self) -> Result<Brief, ClientError> {
        let brief = send(self.http.get(self.below(&["brief"]))).await?.reply?;
        // From a `Value`, serde's buffer for flattened fields would refuse an integer of over 64 bits.
        Ok(serde_json::from_str(&brief.to_string())?)
    }

    pub async fn tools(&self) -> Result<Vec<ToolSpec>, ClientError> {
        let listed = send(self.http.get(self.below(&["tools"]))).await?.reply?;
        Ok(Vec::deserialize(&listed["tools"])?)
    }

    /// The same, with names and schemas that the models' APIs accept. A call may use these names.
    pub async fn portable_tools(&self) -> Result<Vec<ToolSpec>, ClientError> {
        let mut url = self.below(&["tools"]);
        // This form has the fields of a `ToolSpec`.
        url.set_query(Some("format=anthropic"));
        Ok(Vec::deserialize(&send(self.http.get(url)).await?.reply?["tools"])?)
    }

    /// The arguments are text, as a model wrote them, so that malformed ones are traced and refused.
    pub async fn call(&self, tool: &str, arguments: String) -> Result<Delivered, ClientError> {
        send(self.http.post(self.below(&["tools", tool])).body(arguments)).await
    }

    pub async fn report(&self, usage: &Usage) -> Result<(), ClientError> {
        send(self.http.post(self.below(&["usage"])).json(usage)).await?.reply?;
        Ok(())
    }

    fn below(&self, segments: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }
}

async fn send(request: RequestBuilder) -> Result<Delivered, ClientError> {
    let response = request.send().await?;
    let refused = !response.status().is_success();
    let run_ended = response.headers().contains_key(RUN_ENDED_HEADER);
    let body: Value = response.json().await?;
    let reply = if refused { Err(RefusalBody::deserialize(body)?.error) } else { Ok(body) };
    Ok(Delivered { reply, run_ended })
}
