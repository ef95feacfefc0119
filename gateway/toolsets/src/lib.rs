//! Users' own tools and checks, in worker processes behind the gate.
//!
//! A toolset keeps no state. Its reads and writes come back over a JSON-lines protocol and go to the run's
//! namespace, so gates, delays, faults, finality and separation apply as they do to built-in tools.
//! An environment keeps its own, and only the timing and the fate of its writes are the namespace's.
//! The crate knows nothing of keys or of live servers.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod api;
mod check;
mod config;
mod declared;
mod environment;
mod evidence;
mod pool;
mod protocol;
mod reads;
mod schema;
mod sources;
mod spawner;
mod start;
mod tool;
mod worker;

pub use config::ToolsetConfig;
pub use environment::{EnvironmentConfig, start_environment};
pub use sources::{SourceFile, Sources};
pub use start::start_toolsets;
