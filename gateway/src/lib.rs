//! Serves gated tools to agents over HTTP and MCP, and traces every call.
//!
//! Every call, on any transport and of any [`Backend`], takes the one path in `run/call.rs`. Keys are
//! stored and never judged here: this crate cannot tell a right answer from a wrong one.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod application;
mod call;
mod conversation;
mod environment;
#[cfg(test)]
mod fixture;
mod gate;
mod gateway;
mod grader;
mod process;
mod run;
mod token;
mod tools;
mod transport;
mod writes;

pub use application::databases::{Copies, Databases};
pub use call::{
    arguments::Arguments,
    backend::{Backend, Execution, Request},
    context::CallContext,
    local::RunLocal,
    reader::{Reader, outcome_of_records},
    reply::{Delivered, Reply, Response},
    rule_matcher::{RuleMatcher, linking_names},
    shared::Secrets,
};
pub use conversation::{
    transcript::Exchange,
    user::{Heard, Script, SimulatedUser, Turn, User, UserModels},
};
pub use environment::{
    ANSWER_TEXT, ENVIRONMENT_ACTOR, Environment, ListedCall, ListedTask, ListedTurn, TaskListing,
};
pub use gate::{Access, Blocked, ExternalRecords, Permit, authorize_external};
pub use gateway::{Gateway, OpenError, RunSpec};
pub use grader::{Grader, InterimState, Submission};
pub use process::{
    child::{ChildGroup, ChildPipes, ProcessGroup},
    envelope::Envelope,
    lines::{InputLine, MAX_LINE_BYTES, log_line, read_lines},
};
pub use run::{
    fork::{ForkError, Peek},
    observing::Aside,
    state::Run,
};
pub use token::random_token;
pub use tools::{
    alias::Alias,
    cache::ToolFormat,
    catalog::{Additions, Catalog},
    effect::ToolEffect,
    list::{ToolList, WorldToolLists},
    rest::{ApiAddress, ApiUrl, HttpRequest, HttpResponse, RestApi},
    route,
    spec::ToolSpec,
    tool::Tool,
};
pub use transport::{
    Client, ClientError, DeferredRun, Health, HttpRefusal, Listener, OwnUrl, RUN_ENDED_HEADER,
    RunHandle, ToolsReply, UsageAccepted, http_client, is_loopback, parse_body, run_routes,
    serve_on_stdio, serve_stdio, serve_stream, status_of,
};
pub use writes::idempotency::IDEMPOTENCY_KEY;
