//! Stands between an application and its model: passes each request on, traces and prices it, and can
//! answer it from an earlier store. It also has a model play a task's user.
//!
//! It knows nothing of tasks or scores.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod client;
mod config;
mod exchange;
mod key;
mod models;
mod noting;
mod payload;
mod provider;
mod replay;
mod route;
mod stand_in;
mod user;

pub use config::ModelConfig;
pub use models::{ModelError, Models};
