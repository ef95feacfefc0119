//! Live MCP servers and HTTP services: gated as a backend, recorded, audited and replayed.
//!
//! It knows nothing of tasks or scores.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod answer;
mod audit;
mod backend;
mod config;
mod connection;
mod credentials;
mod empty;
mod environment;
mod failure;
mod filter;
mod http;
mod link;
mod mapping;
mod named;
mod own_records;
mod peer;
mod pointers;
mod recorded;
mod recorder;
mod replay;
mod server;

pub use audit::{Audit, Auditor, Ruling};
pub use config::{Address, Source, Upstream};
pub use environment::Environment;
pub use failure::LiveError;
use failure::{timed_out, tool_error};
pub use http::{HttpRecorder, HttpService, decoded, outage, serve_replay, streamed};
pub use mapping::Mapping;
pub use pointers::RecordPointers;
pub use recorded::Recording;
pub use recorder::Recorder;
pub use replay::{Fingerprinter, Recorded, RecordedRequest, Replay};
pub use server::LiveServers;
