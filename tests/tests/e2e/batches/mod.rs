//! `asof run`, with shell scripts for agents. These tests need `curl`.

mod agent_processes;
#[cfg(target_os = "linux")]
mod confinement;
mod gates;
mod merge;
mod modes;
mod planning;
mod project;
mod resume;
mod script_server;
mod statistics;
mod trust;
