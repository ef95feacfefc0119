//! Slack's markup and blocks.

pub mod blocks;
pub mod markup;
