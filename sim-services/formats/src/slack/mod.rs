//! Slack's markup, blocks and timestamps.

pub mod blocks;
pub mod markup;
mod ts;

pub use ts::Ts;
