//! Live HTTP services: recorded, replayed, audited, drafted and gated.

mod audit;
mod config;
mod gating;
mod recording;
mod scripted;
mod secrets;
pub(crate) mod shop;
mod streams;
