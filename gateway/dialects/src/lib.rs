//! The models' APIs: Chat Completions, Responses and Messages. The model proxy, the model loop and the
//! reports all read them through this crate, which does no I/O.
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
pub use provider::{Provider, has_no_credit};
pub use stream::Stream;
