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
mod grading;
mod harness;
mod lint;
mod process;
mod report;
mod score;
mod show;
mod stats;
mod suite;
mod task;
mod text;
mod typed;

use std::process::ExitCode;

/// A reply is made on one thread and freed on another, which the system allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    process::enter_if_shim();
    cli::main()
}
