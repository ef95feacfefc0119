//! Sends a conversation to the provider, and retries until it replies or the retry policy gives up.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use asof_dialects::{Api, variable};
use asof_gateway::{ToolSpec, is_loopback};
use reqwest::{RequestBuilder, StatusCode, Url, header::HeaderMap, redirect};
use serde_json::Value;

use super::{
    LlmOptions,
    dialect::{Dialect, ModelTurn, ToolChoice},
    error::{ProviderError, ProviderErrorKind as Kind},
    key::ApiKey,
    retry::{RetryPolicy, retry_after},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The result of a request, including failures that are the model's. A failure of the provider is
/// an `Err` instead.
pub(super) enum Completion {
    /// With the response that it was read from.
    Turn(ModelTurn, Value),
    MalformedCall(ProviderError),
    ContextOverflow(ProviderError),
}

/// The HTTP client for one provider's API.
pub(super) struct ProviderClient {
    http: reqwest::Client,
    url: Url,
    key: ApiKey,
    retry_policy: RetryPolicy,
    /// An API may refuse a forced tool call, as Anthropic's does while thinking is on.
    can_force_tool: bool,
}

impl ProviderClient {
    pub(super) fn new(options: &LlmOptions) -> anyhow::Result<Self> {
        let provider = options.api.provider();
        let retry_policy = RetryPolicy::start(options)?;
        let given = options.base_url.clone().filter(|url| !url.is_empty());
        let given = given.or_else(|| variable(provider.url_variables()[0]));
        let key =
            ApiKey::from_environment(options.api_key_env.as_deref(), provider.key_variable())?;
        ensure!(
            given.is_some() || key.expose().is_some(),
            "{} is not set: set it, or give --base-url for a server that needs no key",
            provider.key_variable()
        );
        let url = Url::parse(given.as_deref().unwrap_or(provider.default_url())).ok();
        let mut url = url.filter(|url| matches!(url.scheme(), "http" | "https")).context(
            "the base URL must be an http or https URL, such as http://127.0.0.1:8000/v1",
        )?;
        let base = match (options.api, url.path().trim_end_matches('/')) {
            (Api::Messages, base) => base.strip_suffix("/v1").unwrap_or(base),
            (_, "") => "/v1",
            (_, base) => base,
        };
        url.set_path(&format!("{base}{}", options.api.route()));

        // A redirect would carry `x-api-key` to wherever it points.
        let http = asof_gateway::http_client(&url)
            .redirect(redirect::Policy::none())
            .user_agent(concat!("asof/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(options.request_timeout);
        // A proxy would take a loopback address to mean its own machine.
        let http = if is_loopback(&url) { http.no_proxy() } else { http };
        let http = http.build().context("cannot set up HTTP")?;
        Ok(Self { http, url, key, retry_policy, can_force_tool: true })
    }

    pub(super) async fn complete(
        &mut self,
        dialect: &mut impl Dialect,
        tools: &[ToolSpec],
        tool_choice: ToolChoice,
    ) -> anyhow::Result<Completion> {
        let outcome = self.send_with_retries(dialect, tools, tool_choice).await;
        // The rest of the URL may hold a credential.
        let origin = self.url.origin().ascii_serialization();
        outcome.map_err(|cause| anyhow!("the provider at {origin} failed: {cause:#}"))
    }

    async fn send_with_retries(
        &mut self,
        dialect: &mut impl Dialect,
        tools: &[ToolSpec],
        mut tool_choice: ToolChoice,
    ) -> anyhow::Result<Completion> {
        let mut retries = 0;
        loop {
            if tool_choice == ToolChoice::SubmitForced && !self.can_force_tool {
                tool_choice = ToolChoice::SubmitAsked;
            }
            let request =
                self.http.post(self.url.clone()).json(&dialect.request(tools, tool_choice));
            let request = dialect.headers(request, self.key.expose());
            let sent = Instant::now();
            let exchanged = self.retry_policy.wait_for(exchange(request), retries).await?;
            let (failure, asked) = match exchanged {
                Err(cause) => {
                    let cause = anyhow::Error::new(cause.without_url());
                    (self.key.scrub_message(&format!("{cause:#}")), None)
                }
                Ok((status, headers, body)) => {
                    let reply = status.is_success().then(|| self.read(&body)).flatten();
                    if let Some((turn, reply)) =
                        reply.and_then(|reply| Some((dialect.push_response(&reply)?, reply)))
                    {
                        self.retry_policy.record_reply(sent.elapsed());
                        return Ok(Completion::Turn(turn, reply));
                    }
                    let error = ProviderError::new(status, &headers, &body, &self.key);
                    let is_forced = tool_choice == ToolChoice::SubmitForced;
                    match error.kind() {
                        Kind::Transient => (error.to_string(), retry_after(&headers)),
                        Kind::ContextOverflow => return Ok(Completion::ContextOverflow(error)),
                        Kind::MalformedCall => {
                            self.retry_policy.record_reply(sent.elapsed());
                            return Ok(Completion::MalformedCall(error));
                        }
                        Kind::Permanent => {
                            if !dialect.drop_rejected_field(&error) {
                                ensure!(is_forced && error.rejects_tool_choice(), "{error}");
                                self.can_force_tool = false;
                            }
                            eprintln!("{error}; asking another way");
                            continue;
                        }
                    }
                }
            };
            let pause = self.retry_policy.next_pause(sent.elapsed(), retries, asked);
            let pause = pause.map_err(|reason| anyhow!("{failure}; {reason}"))?;
            eprintln!("{failure}; trying again in {pause:.1?}");
            tokio::time::sleep(pause).await;
            retries += 1;
        }
    }

    fn read(&self, body: &[u8]) -> Option<Value> {
        let mut reply = asof_data::json::parse(body).ok()?;
        self.key.scrub_reply(&mut reply);
        Some(reply)
    }
}

async fn exchange(request: RequestBuilder) -> reqwest::Result<(StatusCode, HeaderMap, Vec<u8>)> {
    let response = request.send().await?;
    let (status, headers) = (response.status(), response.headers().clone());
    Ok((status, headers, response.bytes().await?.into()))
}
