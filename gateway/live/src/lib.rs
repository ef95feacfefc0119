//! Live MCP servers: gated as a backend, recorded, audited and replayed.
//!
//! It knows nothing of tasks or scores.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod audit;
mod audit_rules;
mod backend;
mod config;
mod environment;
mod failure;
mod filter;
mod link;
mod peer;
mod recorded;
mod recorder;
mod replay;
mod server;

pub use audit::{Audit, Auditor, Ruling};
pub use config::{Address, Mapping, RecordPointers, Upstream};
use environment::Environment;
pub use failure::LiveError;
use failure::{timed_out, tool_error};
pub use recorder::{Recorder, Recording};
pub use replay::Replay;
pub use server::{Credentials, LiveServers};
