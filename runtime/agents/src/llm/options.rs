//! The settings of the model loop.

use std::time::Duration;

use asof_dialects::{Api, Price};
use serde_json::{Map, Value};

/// Which model the loop calls, and how. `None` leaves a setting at its default.
#[derive(Clone, Debug)]
pub struct LlmOptions {
    pub api: Api,
    pub model: String,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub max_completion_tokens: Option<u32>,
    pub extra_body: Option<Map<String, Value>>,
    pub max_steps: u32,
    pub max_retries: u32,
    pub request_timeout: Duration,
    pub price: Option<Price>,
}

impl LlmOptions {
    pub(super) fn output_limit(&self) -> Option<u32> {
        self.max_completion_tokens.or(self.max_tokens)
    }

    /// Adds the fields that all the APIs share, and then those of `--extra-body`.
    pub(super) fn add_common_fields(&self, request: &mut Map<String, Value>) {
        request.insert("model".into(), self.model.as_str().into());
        request.insert("temperature".into(), self.temperature.into());
        request.extend(self.extra_body.clone().unwrap_or_default());
        request.retain(|_, value| !value.is_null());
    }
}
