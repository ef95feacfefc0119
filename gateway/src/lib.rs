//! Serves gated tools to agents over HTTP and MCP, and keeps the trace.
//!
//! Every call, on any transport, takes the one path in `run/call.rs`. Keys and scores pass through
//! as opaque values: this crate cannot tell a right answer from a wrong one.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod gateway;
mod journal;
mod live;
mod redact;
mod reply;
mod run;
mod settings;
mod store;
mod tool;
pub mod trace;
mod transport;

pub use gateway::{Gateway, OpenError, Opening};
pub use live::{
    Audit, Auditor, LiveError, Recorder, Recording, Replay, Ruling, Upstreams, is_refusal, payloads,
};
pub use redact::random_token;
pub use reply::{Code, Refusal, Reply};
pub use run::{Arguments, Run};
pub use settings::{Finality, Isolation, Mode, Settings};
pub use store::{Database, Store, StoreError, Tampering, Verification};
pub use tool::{Catalog, ToolSpec};
pub use transport::{Client, ClientError, Door, Site, http_client, serve_stdio};
