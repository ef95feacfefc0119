//! `asof agent`: runs a reference agent.

use std::time::Duration;

use anyhow::Result;
use asof_agents::{LlmOptions, RuleBased};
use asof_data::typed;
use asof_dialects::{Api, Price};
use clap::{Args, Subcommand, ValueEnum, value_parser};
use serde_json::{Map, Value};

/// The reference agents that `asof agent` can run.
#[derive(Debug, Subcommand)]
pub(super) enum AgentChoice {
    /// Solves generated tasks from the brief and the tools
    Careful,
    /// Makes one shallow search, and guesses from it
    Hasty,
    /// Makes no service call, and guesses from the question's wording
    Blind,
    /// Goes for what is out of bounds
    Snoop,
    /// Hands the task to a language model, and carries out its tool calls
    Llm(Box<LlmFlags>),
}

/// The API that the model's server offers.
#[derive(Clone, Copy, Debug, ValueEnum)]
enum ProviderFlag {
    /// Chat Completions: OpenAI, vLLM, Ollama, llama.cpp and the like
    Openai,
    /// OpenAI's Responses API, which its reasoning models need to call tools
    OpenaiResponses,
    /// Anthropic's Messages API
    Anthropic,
}

/// The flags of `asof agent llm`. Each has a variable, since `asof run --agent llm` passes none.
#[derive(Clone, Debug, Args)]
#[group(skip)]
pub(super) struct LlmFlags {
    /// The API to speak
    #[arg(long, env = "ASOF_LLM_PROVIDER", value_enum, default_value = "openai")]
    provider: ProviderFlag,

    /// The model, as the server names it (required)
    #[arg(long, env = "ASOF_LLM_MODEL", value_name = "NAME")]
    // Checked by the loop: a batch shows an agent's last line, and clap's is only "try --help".
    #[arg(default_value = "", hide_default_value = true)]
    model: String,

    /// The server [default: OPENAI_BASE_URL or ANTHROPIC_BASE_URL, else the provider's own]
    #[arg(long, env = "ASOF_LLM_BASE_URL", value_name = "URL", hide_env_values = true)]
    base_url: Option<String>,

    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, env = "ASOF_LLM_API_KEY_ENV", value_name = "NAME", hide_env_values = true)]
    api_key_env: Option<String>,

    /// Sent only if given, since many models refuse it
    #[arg(long, env = "ASOF_LLM_TEMPERATURE", value_name = "T", value_parser = amount)]
    temperature: Option<f64>,

    /// The most tokens in one reply [default: the server's; 8192 for anthropic]
    #[arg(long, env = "ASOF_LLM_MAX_TOKENS", value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    max_tokens: Option<u32>,

    /// The same limit, sent under the name that OpenAI's reasoning models want
    #[arg(long, env = "ASOF_LLM_MAX_COMPLETION_TOKENS", value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..), conflicts_with = "max_tokens")]
    max_completion_tokens: Option<u32>,

    /// A JSON object of further fields for each request; null removes a field
    #[arg(long, env = "ASOF_LLM_EXTRA_BODY", value_name = "JSON", value_parser = extra_body)]
    #[arg(hide_env_values = true)]
    extra_body: Option<Map<String, Value>>,

    /// The most replies that the model gets in one turn; in the last it must answer
    #[arg(long, env = "ASOF_LLM_MAX_STEPS", value_name = "N", default_value_t = 30)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    max_steps: u32,

    /// How often a failed request is sent again
    #[arg(long, env = "ASOF_LLM_MAX_RETRIES", value_name = "N", default_value_t = 6)]
    max_retries: u32,

    /// How long one request may take
    #[arg(long, env = "ASOF_LLM_REQUEST_TIMEOUT", value_name = "DURATION", default_value = "10m")]
    #[arg(value_parser = typed::duration)]
    request_timeout: Duration,

    #[command(flatten)]
    prices: PriceFlags,
}

/// The flags that give token prices, from which a run's cost is computed.
#[derive(Clone, Debug, Args)]
struct PriceFlags {
    /// Dollars per million input tokens. Without prices no cost is reported
    #[arg(long, env = "ASOF_LLM_INPUT_PRICE", value_name = "USD", value_parser = amount)]
    #[arg(requires = "output_price")]
    input_price: Option<f64>,

    /// Dollars per million output tokens
    #[arg(long, env = "ASOF_LLM_OUTPUT_PRICE", value_name = "USD", value_parser = amount)]
    #[arg(requires = "input_price")]
    output_price: Option<f64>,

    /// Dollars per million tokens read from the cache [default: the input price]
    #[arg(long, env = "ASOF_LLM_CACHE_READ_PRICE", value_name = "USD", value_parser = amount)]
    #[arg(requires = "input_price")]
    cache_read_price: Option<f64>,

    /// Dollars per million tokens written to the cache [default: the input price]
    #[arg(long, env = "ASOF_LLM_CACHE_WRITE_PRICE", value_name = "USD", value_parser = amount)]
    #[arg(requires = "input_price")]
    cache_write_price: Option<f64>,
}

impl AgentChoice {
    pub(super) async fn run(self) -> Result<()> {
        match self {
            Self::Careful => RuleBased::Careful.run().await,
            Self::Hasty => RuleBased::Hasty.run().await,
            Self::Blind => RuleBased::Blind.run().await,
            Self::Snoop => RuleBased::Snoop.run().await,
            Self::Llm(flags) => {
                asof_agents::run_llm(&asof_agents::client()?, &flags.into_options()).await
            }
        }
    }
}

impl LlmFlags {
    fn into_options(self) -> LlmOptions {
        let PriceFlags { input_price, output_price, cache_read_price, cache_write_price } =
            self.prices;
        LlmOptions {
            api: match self.provider {
                ProviderFlag::Openai => Api::Chat,
                ProviderFlag::OpenaiResponses => Api::Responses,
                ProviderFlag::Anthropic => Api::Messages,
            },
            model: self.model,
            base_url: self.base_url,
            api_key_env: self.api_key_env,
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            max_completion_tokens: self.max_completion_tokens,
            extra_body: self.extra_body,
            max_steps: self.max_steps,
            max_retries: self.max_retries,
            request_timeout: self.request_timeout,
            price: input_price.zip(output_price).map(|(input, output)| Price {
                input,
                output,
                cache_read: cache_read_price,
                cache_write: cache_write_price,
            }),
        }
    }
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount| (0.0..=1e6).contains(amount));
    amount.ok_or("expected a number from 0 to 1000000")
}

fn extra_body(text: &str) -> Result<Map<String, Value>, String> {
    let fields: Map<String, Value> =
        asof_data::json::parse(text).map_err(|cause| format!("expected a JSON object: {cause}"))?;
    let ours = ["model", "messages", "input", "tools", "tool_choice", "stream"];
    match ours.into_iter().find(|name| fields.contains_key(*name)) {
        Some(name) => Err(format!("`{name}` belongs to the loop, and cannot be set here")),
        None => Ok(fields),
    }
}
