//! The flags. Each has a variable, since `asof run --agent llm` passes none.

use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};
use serde_json::{Map, Value};

use asof_data::typed;

/// The API that the model's server offers.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub(super) enum Provider {
    /// Chat Completions: OpenAI, vLLM, Ollama, llama.cpp and the like
    Openai,
    /// OpenAI's Responses API, which its reasoning models need to call tools
    OpenaiResponses,
    /// Anthropic's Messages API
    Anthropic,
}

/// The flags of `asof agent llm`.
#[derive(Clone, Debug, Args)]
#[group(skip)]
pub struct Options {
    /// The API to speak
    #[arg(long, env = "ASOF_LLM_PROVIDER", value_enum, default_value = "openai")]
    pub(super) provider: Provider,

    /// The model, as the server names it (required)
    #[arg(long, env = "ASOF_LLM_MODEL", value_name = "NAME")]
    // Checked by `run`: a batch shows an agent's last line, and clap's is only "try --help".
    #[arg(default_value = "", hide_default_value = true)]
    pub(super) model: String,

    /// The server [default: OPENAI_BASE_URL or ANTHROPIC_BASE_URL, else the provider's own]
    #[arg(long, env = "ASOF_LLM_BASE_URL", value_name = "URL", hide_env_values = true)]
    pub(super) base_url: Option<String>,

    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, env = "ASOF_LLM_API_KEY_ENV", value_name = "NAME", hide_env_values = true)]
    pub(super) api_key_env: Option<String>,

    /// Sent only if given, since many models refuse it
    #[arg(long, env = "ASOF_LLM_TEMPERATURE", value_name = "T", value_parser = amount)]
    pub(super) temperature: Option<f64>,

    /// The most tokens in one reply [default: the server's; 8192 for anthropic]
    #[arg(long, env = "ASOF_LLM_MAX_TOKENS", value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub(super) max_tokens: Option<u32>,

    /// The same limit, sent under the name that OpenAI's reasoning models want
    #[arg(long, env = "ASOF_LLM_MAX_COMPLETION_TOKENS", value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..), conflicts_with = "max_tokens")]
    pub(super) max_completion_tokens: Option<u32>,

    /// A JSON object of further fields for each request; null removes a field
    #[arg(long, env = "ASOF_LLM_EXTRA_BODY", value_name = "JSON", value_parser = extra_body)]
    #[arg(hide_env_values = true)]
    pub(super) extra_body: Option<Map<String, Value>>,

    /// The most replies that the model gets; in the last it must answer
    #[arg(long, env = "ASOF_LLM_MAX_STEPS", value_name = "N", default_value_t = 30)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub(super) max_steps: u32,

    /// How often a failed request is sent again
    #[arg(long, env = "ASOF_LLM_MAX_RETRIES", value_name = "N", default_value_t = 6)]
    pub(super) max_retries: u32,

    /// How long one request may take
    #[arg(long, env = "ASOF_LLM_REQUEST_TIMEOUT", value_name = "DURATION", default_value = "10m")]
    #[arg(value_parser = typed::duration)]
    pub(super) request_timeout: Duration,

    #[command(flatten)]
    pub(super) prices: Prices,
}

/// The flags that give token prices, from which a run's cost is computed.
#[derive(Clone, Debug, Args)]
pub(super) struct Prices {
    /// Dollars per million input tokens. Without prices no cost is reported
    #[arg(long, env = "ASOF_LLM_INPUT_PRICE", value_name = "USD", value_parser = amount)]
    #[arg(requires = "output_price")]
    pub(super) input_price: Option<f64>,

    /// Dollars per million output tokens
    #[arg(long, env = "ASOF_LLM_OUTPUT_PRICE", value_name = "USD", value_parser = amount)]
    #[arg(requires = "input_price")]
    pub(super) output_price: Option<f64>,

    /// Dollars per million tokens read from the cache [default: the input price]
    #[arg(long, env = "ASOF_LLM_CACHE_READ_PRICE", value_name = "USD", value_parser = amount)]
    #[arg(requires = "input_price")]
    pub(super) cache_read_price: Option<f64>,

    /// Dollars per million tokens written to the cache [default: the input price]
    #[arg(long, env = "ASOF_LLM_CACHE_WRITE_PRICE", value_name = "USD", value_parser = amount)]
    #[arg(requires = "input_price")]
    pub(super) cache_write_price: Option<f64>,
}

impl Options {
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

/// An empty variable counts as unset: CI systems pass a missing secret that way.
pub(super) fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount| (0.0..=1e6).contains(amount));
    amount.ok_or("expected a number from 0 to 1000000")
}

fn extra_body(text: &str) -> Result<Map<String, Value>, String> {
    let fields: Map<String, Value> =
        serde_json::from_str(text).map_err(|cause| format!("expected a JSON object: {cause}"))?;
    let ours = ["model", "messages", "input", "tools", "tool_choice", "stream"];
    match ours.into_iter().find(|name| fields.contains_key(*name)) {
        Some(name) => Err(format!("`{name}` belongs to the loop, and cannot be set here")),
        None => Ok(fields),
    }
}
