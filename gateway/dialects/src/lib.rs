//! The models' APIs: Chat Completions, Responses and Messages. The model proxy, the model loop and the
//! reports all read them through this crate, which sends nothing itself.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod api;
mod chat;
mod events;
mod messages;
mod part;
mod price;
mod provider;
mod responses;
mod stream;
#[cfg(test)]
mod tests;

pub use api::{Api, Tool, had_other_model, tokens};
pub use part::{Part, ToolCall};
pub use price::Price;
pub use provider::{MIN_SECRET_BYTES, Provider, has_no_credit, variable};
pub use stream::Stream;
