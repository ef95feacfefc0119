//! The transports: plain HTTP, and MCP over HTTP and stdio. They only carry calls and replies.

mod client;
mod connection;
mod deferred;
mod guard;
mod handle;
mod http;
mod lenient;
mod mcp;
mod mend;
mod refusal;
mod rest;
mod stdio;
mod unreadable;

pub use client::{Client, ClientError, RUN_ENDED_HEADER, http_client, is_loopback};
pub use connection::serve_stream;
pub use deferred::DeferredRun;
pub use guard::OwnUrl;
pub use handle::RunHandle;
pub use http::{Health, Listener, ToolsReply, UsageAccepted, run_routes};
pub use mcp::{serve_on_stdio, serve_stdio};
pub use refusal::{HttpRefusal, parse_body, status_of};
