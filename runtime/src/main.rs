//! The `asof` binary: commands, batches and the control routes.
//!
//! It knows nothing of MCP or SQL, which stay behind the gateway and the store.

mod agent_config;
mod audit;
mod audit_text;
mod batch;
mod built_in;
mod challenge;
mod cli;
mod control;
mod draft;
mod harness;
mod lint;
mod output;
mod suite;
mod world_files;

use std::process::ExitCode;

/// A reply is made on one thread and freed on another, which the system allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    asof_confine::enter_if_shim();
    asof_databases::enter_if_janitor();
    cli::main()
}
