//! Sends a conversation to the provider until it replies, or until patience runs out.

use std::{
    net::IpAddr,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, bail, ensure};
use reqwest::{RequestBuilder, StatusCode, Url, header::HeaderMap, redirect};
use serde_json::Value;

use super::{
    Options,
    dialect::{Dialect, Step, Turn},
    key::Key,
    options::variable,
    patience::{Patience, asked_pause},
    rejection::{Cause, Rejection},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// What the model did. What the provider did wrong is an error instead.
pub(super) enum Outcome {
    Turn(Turn),
    Garbled(Rejection),
    Overflow(Rejection),
}

pub(super) struct Endpoint {
    http: reqwest::Client,
    url: Url,
    key: Key,
    patience: Patience,
}

impl Endpoint {
    pub(super) fn new<D: Dialect>(options: &Options, patience: Patience) -> anyhow::Result<Self> {
        let given = options.base_url.clone().filter(|url| !url.is_empty());
        let given = given.or_else(|| variable(D::URL_VARIABLE));
        let key = Key::from_environment(options.api_key_env.as_deref(), D::KEY_VARIABLE)?;
        ensure!(
            given.is_some() || key.expose().is_some(),
            "{} is not set: set it, or give --base-url for a server that needs no key",
            D::KEY_VARIABLE
        );
        let url = Url::parse(given.as_deref().unwrap_or(D::DEFAULT_URL)).ok();
        let mut url = url.filter(|url| matches!(url.scheme(), "http" | "https")).context(
            "the base URL must be an http or https URL, such as http://127.0.0.1:8000/v1",
        )?;
        url.set_path(&D::path(url.path().trim_end_matches('/')));

        // A redirect would carry `x-api-key` to wherever it points.
        let http = asof_gateway::http_client(&url)
            .redirect(redirect::Policy::none())
            .user_agent(concat!("asof/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(options.request_timeout);
        let http = if is_loopback(&url) { http.no_proxy() } else { http };
        Ok(Self { http: http.build().context("cannot set up HTTP")?, url, key, patience })
    }

    pub(super) async fn ask(
        &mut self,
        dialect: &mut impl Dialect,
        step: Step,
    ) -> anyhow::Result<Outcome> {
        let outcome = self.persist(dialect, step).await;
        // The rest of the URL may hold a credential.
        let origin = self.url.origin().ascii_serialization();
        outcome.map_err(|cause| anyhow!("the provider at {origin} failed: {cause:#}"))
    }

    async fn persist(&mut self, dialect: &mut impl Dialect, step: Step) -> anyhow::Result<Outcome> {
        let mut retries = 0;
        loop {
            let request = self.http.post(self.url.clone()).json(&dialect.request(step));
            let request = dialect.headers(request, self.key.expose());
            let sent = Instant::now();
            let (failure, asked) = match self.patience.wait_for(exchange(request), retries).await? {
                Err(cause) => {
                    let cause = anyhow::Error::new(cause.without_url());
                    (self.key.scrub_message(&format!("{cause:#}")), None)
                }
                Ok((status, headers, body)) => {
                    let reply = status.is_success().then(|| self.read(&body)).flatten();
                    if let Some(turn) = reply.and_then(|reply| dialect.hear(&reply)) {
                        self.patience.replied(sent.elapsed());
                        return Ok(Outcome::Turn(turn));
                    }
                    let rejection = Rejection::new(status, &headers, &body, &self.key);
                    match rejection.cause() {
                        Cause::Overflow => return Ok(Outcome::Overflow(rejection)),
                        Cause::Garbled => {
                            self.patience.replied(sent.elapsed());
                            return Ok(Outcome::Garbled(rejection));
                        }
                        Cause::Lasting if dialect.give_way(&rejection, step) => {
                            eprintln!("{rejection}; asking another way");
                            continue;
                        }
                        Cause::Lasting => bail!("{rejection}"),
                        Cause::Passing => (rejection.to_string(), asked_pause(&headers)),
                    }
                }
            };
            let pause = self.patience.failed(sent.elapsed(), retries, asked);
            let pause = pause.map_err(|reason| anyhow!("{failure}; {reason}"))?;
            eprintln!("{failure}; trying again in {pause:.1?}");
            tokio::time::sleep(pause).await;
            retries += 1;
        }
    }

    fn read(&self, body: &[u8]) -> Option<Value> {
        let mut reply = serde_json::from_slice(body).ok()?;
        self.key.scrub_reply(&mut reply);
        Some(reply)
    }
}

async fn exchange(request: RequestBuilder) -> reqwest::Result<(StatusCode, HeaderMap, Vec<u8>)> {
    let response = request.send().await?;
    let (status, headers) = (response.status(), response.headers().clone());
    Ok((status, headers, response.bytes().await?.into()))
}

/// A proxy would take such an address to mean its own machine.
fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
