//! Answers an application's requests to the hosts that are written into it, over HTTP and HTTPS.
//!
//! It never dials: a request is handed to the gateway's own routes, or answered or refused here.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod authority;
mod config;
mod connection;
mod hosts;
mod model;
mod request;
mod witness;

pub use config::HostMap;
pub use hosts::{Hosts, RunListener};
