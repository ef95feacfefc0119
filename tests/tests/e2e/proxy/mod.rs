//! Live HTTP services: recorded, replayed, audited, drafted and gated.

mod audit;
mod config;
mod gating;
mod recording;
mod secrets;
mod shop;
mod streams;
