//! Recordings, indexed by request, and served again as an MCP server.

mod http_index;
mod index;
mod requests;
mod server;

pub use http_index::RecordedRequest;
pub use index::Replay;
