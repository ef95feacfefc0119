//! The `asof` binary: tasks, the scorer, batches, confinement, control routes, reference agents
//! and the command line.
//!
//! It knows nothing of MCP or SQL: both stay behind the gateway.

mod agents;
mod audit;
mod batch;
mod built_in;
mod cli;
mod control;
mod draft;
mod export;
mod harness;
mod lint;
mod process;
mod score;
mod show;
mod stats;
mod suite;
mod task;

use std::process::ExitCode;

fn main() -> ExitCode {
    process::enter_if_shim();
    cli::main()
}
