//! Drives the built `asof` binary as its users do: by command line and over HTTP.
//!
//! It links none of the product's crates, so no test can lean on a private item.
//!
//! ```no_run
//! use asof_tests::{World, json};
//!
//! let world = World::built_in();
//! let batch = world.asof("run").args(["--agent", "careful"]).json();
//! assert_eq!(batch["summary"]["fail"], 0);
//!
//! let server = world.serve(&[]);
//! let run = server.explore("auditor", "2026-03-03T12:00:00Z");
//! assert_eq!(run.call("fetch_artifact", json!({"artifact_id": "NONE-1"})).code(), "not_found");
//! ```

#![expect(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a panic is how a harness fails its test"
)]

mod binary;
mod command;
mod http;
mod process;
mod python;
mod run;
mod scratch;
mod server;
mod value;
mod world;

pub use binary::{binary, repository};
pub use command::{Command, Output, asof};
pub use http::{Reply, Request};
pub use nix::sys::signal::Signal;
pub use process::{Process, eventually};
pub use python::{chromium, python_with};
pub use run::Run;
pub use scratch::Scratch;
pub use serde_json::{Value, json};
pub use server::Server;
pub use value::Expect;
pub use world::World;
