//! The providers that asof's own environment names, and the way to them.

use asof_dialects::{MIN_SECRET_BYTES, Provider, variable};
use asof_live::{Address, Environment, HttpService};
use asof_trace::{Code, Refusal};
use axum::http::header::{ACCEPT_ENCODING, AUTHORIZATION};

use crate::{ModelError, exchange::Request, key::Keys, stand_in::StandIn};

/// What an agent has in place of each key.
pub(crate) const PLACEHOLDER_KEY: &str = "sk-asof-stand-in-key";
const ANTHROPIC_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
const KEY_HEADERS: [&str; 2] = ["authorization", "x-api-key"];

/// Both providers, with their keys.
pub(crate) struct Providers {
    all: [Upstream; 2],
    /// It answers for both.
    stand_in: Option<StandIn>,
    pub(crate) keys: Keys,
}

struct Upstream {
    /// Made when it is first needed, since reading the system's certificates takes its time.
    service: std::sync::OnceLock<Result<HttpService, String>>,
    address: Address,
    has_key: bool,
    /// The variable that gives its URL, unless it is the vendor's own.
    named_by: Option<&'static str>,
}

impl Providers {
    /// Also gives the keys, and the variables that hold one.
    pub(crate) fn from_environment(
        stand_in: Option<StandIn>,
    ) -> Result<(Self, Environment), ModelError> {
        let mut found = Environment::default();
        let [first, second] = Provider::ALL.map(|provider| Upstream::of(provider, &mut found));
        let all = [first?, second?];
        found
            .secrets
            .retain(|secret| secret.len() >= MIN_SECRET_BYTES && !secret.contains(PLACEHOLDER_KEY));
        let holds_one = |value: &str| found.secrets.iter().any(|secret| value.contains(secret));
        let holders = std::env::vars_os().filter(|(_, value)| holds_one(&value.to_string_lossy()));
        let holders = holders.map(|(name, _)| name.to_string_lossy().into_owned());
        found.variables = holders.chain([ANTHROPIC_TOKEN.into()]).collect();
        Ok((Self { all, stand_in, keys: Keys::new(&found.secrets) }, found))
    }

    /// Gives the reply once its head has come. A refusal is an outage.
    pub(crate) async fn send(&self, request: &Request) -> Result<reqwest::Response, Refusal> {
        if let Some(stand_in) = &self.stand_in {
            return stand_in.answer(request).await;
        }
        let (upstream, mut headers) =
            (&self.all[request.provider as usize], request.headers.clone());
        let is_own = |name: &str| {
            let value =
                request.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
            value.is_some_and(|value| !value.contains(PLACEHOLDER_KEY))
        };
        if upstream.has_key {
            KEY_HEADERS.iter().for_each(|name| drop(headers.remove(*name)));
        } else if upstream.named_by.is_none() && !KEY_HEADERS.into_iter().any(is_own) {
            let (key, [url, _]) =
                (request.provider.key_variable(), request.provider.url_variables());
            let cause =
                format!("{key} is not set where asof runs: set it, or {url}, or give --replay");
            return Err(Code::Unauthorized.because(cause));
        }
        // A reply that is not compressed can be read as it passes.
        headers.remove(ACCEPT_ENCODING);
        let connect = || {
            let service =
                HttpService::with_proxy(&upstream.address, &mut Environment::default(), true);
            service.map_err(|cause| cause.to_string())
        };
        let service = upstream.service.get_or_init(connect).as_ref();
        let service = service.map_err(|cause| Code::Unavailable.because(cause))?;
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let url = service.url(path, query)?;
        let sent = service.send(request.method.clone(), url, headers, request.body.clone().into());
        sent.await.map_err(|refusal| match upstream.named_by {
            // Not the URL itself, which may hold a key.
            Some(name) => refusal.code.because(format!("{} (its URL is {name})", refusal.message)),
            None => refusal,
        })
    }
}

impl Upstream {
    fn of(provider: Provider, found: &mut Environment) -> Result<Self, ModelError> {
        let named =
            provider.url_variables().into_iter().find_map(|name| Some((name, variable(name)?)));
        let [key, token] = match provider {
            Provider::OpenAi => [None, variable(provider.key_variable())],
            Provider::Anthropic => [provider.key_variable(), ANTHROPIC_TOKEN].map(variable),
        };
        found.secrets.extend(key.iter().chain(&token).cloned());
        let bearer = token.map(|token| (AUTHORIZATION.to_string(), format!("Bearer {token}")));
        let headers =
            Vec::from_iter(key.map(|key| ("x-api-key".into(), key)).into_iter().chain(bearer));
        let url = named.as_ref().map_or(provider.default_url().into(), |(_, url)| url.clone());
        let (has_key, address) = (!headers.is_empty(), Address::Url { url, headers });
        let named_by = named.map(|(name, _)| name);
        if let Some(name) = named_by {
            found
                .resolve(&address)
                .map_err(|cause| ModelError(format!("cannot use {name}: {cause}")))?;
        }
        Ok(Self { service: Default::default(), address, has_key, named_by })
    }
}
