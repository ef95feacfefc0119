//! A recording, served again as an MCP server.

mod index;
mod requests;
mod server;

pub use index::Replay;
