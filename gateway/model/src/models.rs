//! A world's models, and who answers for them.

use std::{path::Path, sync::OnceLock};

use asof_dialects::Provider;
use asof_live::Environment;

use crate::{
    ModelConfig,
    provider::{PLACEHOLDER_KEY, Providers},
    replay::Replay,
};

/// Why the models cannot be reached. It holds no credential.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ModelError(pub(crate) String);

/// The way to the models, for all runs of a world.
pub struct Models {
    pub config: ModelConfig,
    answerer: OnceLock<Answerer>,
}

pub(crate) enum Answerer {
    Providers(Box<Providers>),
    Replay(Box<Replay>),
}

impl Models {
    pub fn new(config: ModelConfig) -> Self {
        Self { config, answerer: OnceLock::new() }
    }

    /// Finds the providers in the environment, or opens the store to `replay`. Gives the keys, and the
    /// variables that hold one.
    pub fn connect(&self, replay: Option<&Path>) -> Result<Environment, ModelError> {
        let (providers, environment) = Providers::from_environment(self.config.stand_in.clone())?;
        let answerer = match replay {
            Some(store) => Answerer::Replay(Replay::open(store)?.into()),
            None => Answerer::Providers(providers.into()),
        };
        drop(self.answerer.set(answerer));
        Ok(environment)
    }

    pub(crate) fn answerer(&self) -> Option<&Answerer> {
        self.answerer.get()
    }

    /// The environment variables that send an application's SDKs to the run at this URL.
    pub fn variables(run_url: &str) -> Vec<(String, String)> {
        let of = |provider: Provider| {
            let url = format!("{run_url}/{}", Self::base(provider));
            let urls = provider.url_variables().map(|name| (name, url.clone()));
            urls.into_iter().chain([(provider.key_variable(), PLACEHOLDER_KEY.to_owned())])
        };
        // This SDK would send each prompt to its vendor, whatever the base URL.
        let telemetry = [("OPENAI_AGENTS_DISABLE_TRACING", "1".to_owned())];
        let all = Provider::ALL.into_iter().flat_map(of).chain(telemetry);
        all.map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// Where a provider's base URL lies under a run's URL.
    pub fn base(provider: Provider) -> &'static str {
        match provider {
            Provider::OpenAi => "openai/v1",
            Provider::Anthropic => "anthropic",
        }
    }
}
