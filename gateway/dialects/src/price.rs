//! What a reply cost.

use asof_trace::Tokens;

/// Dollars per million tokens. Cached tokens that have no price of their own cost as much as other input.
#[derive(Clone, Copy, Debug)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Price {
    pub fn of(self, Tokens { input, cache_read, cache_write, output }: Tokens) -> f64 {
        let parts = [
            (input.saturating_sub(cache_read).saturating_sub(cache_write), self.input),
            (cache_read, self.cache_read.unwrap_or(self.input)),
            (cache_write, self.cache_write.unwrap_or(self.input)),
            (output, self.output),
        ];
        parts.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}
