//! What a reply used, and what that cost.

use asof_trace::Usage;
use serde_json::Value;

use super::options::Prices;

/// The token counts of one response.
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
