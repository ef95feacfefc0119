//! What a reply used, and what that cost.

use asof_gateway::trace::Usage;
use clap::Args;
use serde_json::Value;

use super::options::amount;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tokens {
    /// All that the model read, the two cached parts included.
    pub(super) input: u64,
    pub(super) cache_read: u64,
    pub(super) cache_write: u64,
    /// Reasoning included.
    pub(super) output: u64,
}

impl Tokens {
    /// OpenAI's two APIs differ only in what they call the input and the output.
    pub(super) fn of_openai(usage: &Value, input: &str, output: &str) -> Option<Self> {
        let details = &usage[format!("{input}_details")];
        Some(Self {
            input: usage[input].as_u64()?,
            cache_read: details["cached_tokens"].as_u64().unwrap_or(0),
            cache_write: details["cache_write_tokens"].as_u64().unwrap_or(0),
            output: usage[output].as_u64().unwrap_or(0),
        })
    }
}

#[derive(Clone, Debug, Args)]
pub(super) struct Prices {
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

impl Tokens {
    pub(super) fn usage(self, prices: &Prices) -> Usage {
        Usage {
            input_tokens: Some(self.input),
            output_tokens: Some(self.output),
            cost_usd: self.cost(prices),
        }
    }

    fn cost(self, prices: &Prices) -> Option<f64> {
        let input_price = prices.input_price?;
        let uncached = self.input.saturating_sub(self.cache_read).saturating_sub(self.cache_write);
        let parts = [
            (uncached, input_price),
            (self.cache_read, prices.cache_read_price.unwrap_or(input_price)),
            (self.cache_write, prices.cache_write_price.unwrap_or(input_price)),
            (self.output, prices.output_price?),
        ];
        Some(parts.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6)
    }
}
