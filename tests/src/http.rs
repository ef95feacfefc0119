//! HTTP requests whose replies are kept byte for byte.

use std::sync::LazyLock;

use reqwest::{
    blocking::{Body, Client, RequestBuilder},
    header::HeaderMap,
};
use serde_json::Value;

use crate::{Expect, process::WAIT_TIMEOUT};

static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    #[expect(deprecated, reason = "it is the provider that the workspace builds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().tls_certs_only([]).timeout(WAIT_TIMEOUT).build().unwrap()
});

#[must_use]
pub struct Request(RequestBuilder);

impl Request {
    pub fn get(url: &str) -> Self {
        Self(CLIENT.get(url))
    }

    pub fn post(url: &str, body: impl Into<Body>) -> Self {
        Self(CLIENT.post(url).header("content-type", "application/json").body(body))
    }

    /// With any method.
    pub fn of(method: &str, url: &str, body: impl Into<Body>) -> Self {
        Self(CLIENT.request(method.parse().unwrap(), url).body(body))
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value))
    }

    pub fn send(self) -> Reply {
        self.try_send().expect("the server replies")
    }

    /// For a server that may have gone.
    pub fn try_send(self) -> reqwest::Result<Reply> {
        let response = self.0.send()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = response.text()?;
        Ok(Reply { status, headers, json: serde_json::from_str(&body).unwrap_or_default(), body })
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
    /// `null` if the body is not JSON.
    pub json: Value,
}

impl Reply {
    /// The JSON of a reply that must be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "HTTP {}: {}", self.status, self.body);
        self.json
    }

    /// The code of a reply that must be a refusal.
    #[track_caller]
    pub fn code(&self) -> &str {
        self.error()["code"].text()
    }

    /// The message of a reply that must be a refusal.
    #[track_caller]
    pub fn message(&self) -> &str {
        self.error()["message"].text()
    }

    #[track_caller]
    fn error(&self) -> &Value {
        assert!(self.status >= 400, "expected a refusal, got HTTP {}: {}", self.status, self.body);
        &self.json["error"]
    }
}
