//! Recordings, indexed by request, and served again as an MCP server.

mod fingerprint;
mod http_index;
mod index;
#[cfg(test)]
mod properties;
mod requests;
mod server;

pub use http_index::RecordedRequest;
pub use index::Replay;
pub use {fingerprint::Fingerprinter, requests::Recorded};
pub(crate) use {index::mcp_key, server::RUN_KEY};
