//! Serves gated tools to agents over HTTP and MCP, and traces every call.
//!
//! Every call, on any transport and of any [`Backend`], takes the one path in `run/call.rs`. Keys are
//! stored and never judged here: this crate cannot tell a right answer from a wrong one.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod alias;
mod api_call;
mod arguments;
mod backend;
mod catalog;
mod child;
mod code;
mod context;
mod envelope;
mod environment;
#[cfg(test)]
mod fixture;
mod gate;
mod gateway;
mod lines;
mod portable;
mod reader;
mod rest;
mod rule_matcher;
mod rule_notes;
mod run;
mod run_local;
mod shared;
mod simulated;
mod token;
mod tool;
mod tool_cache;
mod tool_effect;
mod tool_list;
mod tool_spec;
mod transport;

pub use alias::Alias;
pub use arguments::Arguments;
pub use backend::{ApiDetails, Backend, CodeCheck, Execution, Reply, Request, Response};
pub use catalog::{Additions, Catalog};
pub use child::{ChildGroup, ChildPipes, ProcessGroup};
pub use context::CallContext;
pub use envelope::Envelope;
pub use environment::{
    ANSWER_TEXT, ENVIRONMENT_ACTOR, Environment, EnvironmentRun, ListedCall, ListedTask, Statuses,
    TaskListing,
};
pub use gate::{Access, Blocked, ExternalRecords, Permit, authorize_external};
pub use gateway::{Gateway, OpenError, RunSpec};
pub use lines::{InputLine, MAX_LINE_BYTES, log_line, read_lines};
pub use reader::{Reader, outcome_of_records};
pub use rest::{HttpRequest, HttpResponse, RestApi};
pub use rule_matcher::{RuleMatcher, linking_names};
pub use run::{ForkError, Run};
pub use run_local::RunLocal;
pub use shared::Secrets;
pub use token::random_token;
pub use tool::Tool;
pub use tool_cache::ToolFormat;
pub use tool_effect::ToolEffect;
pub use tool_list::{ToolList, WorldToolLists};
pub use tool_spec::ToolSpec;
pub use transport::{
    Client, ClientError, DeferredRun, Health, HttpRefusal, Listener, RunHandle, ToolsReply,
    UsageAccepted, http_client, serve_on_stdio, serve_stdio, status_of,
};
