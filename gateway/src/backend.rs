//! The seam between the call path and whatever serves a tool: the simulated services, a vendor's API,
//! a live server or a user's code.
//!
//! A backend says what a call asks for, and carries it out once the gate has given a [`Permit`]. The
//! budget, the gate, delays, faults and the trace are the call path's, and the same for every backend.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use asof_data::{Chance, Lazy};
use asof_policies::{ArtifactId, Subsystem, Viewpoint};
use asof_sim_services::{Snapshot, Step, World, WriteRequest};
use asof_store::Echo;
use asof_trace::{Act, CodeVerdict, Refusal};
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Access, CallContext, Permit, RunLocal, ToolSpec};

/// What an agent gets for a call.
pub type Reply<T = Value> = Result<T, Refusal>;

/// What serves a tool.
pub trait Backend: Send + Sync {
    /// Understands a call, and changes nothing. `arguments` have passed the tool's parameters, if it
    /// declares any. An error tells the agent what is wrong with them.
    fn parse(
        &self,
        arguments: Map<String, Value>,
        context: &CallContext<'_>,
    ) -> Result<Request, String>;

    /// Whether a run is told of the tool. A call of one that it is not told of still meets the gate.
    ///
    /// This and [`Self::param_note`] may depend only on the viewpoint's role, since runs share their lists.
    fn is_listed(&self, world: &World, viewpoint: &Viewpoint) -> bool;

    /// What to add to a parameter's description for this viewpoint.
    fn param_note(&self, _name: &str, _world: &World, _viewpoint: &Viewpoint) -> Option<String> {
        None
    }

    /// The tool as its server or its code describes it, where that says more than its parameters do.
    fn spec(&self) -> Option<ToolSpec> {
        None
    }
}

/// A check of a task that a user's code decides.
pub trait CodeCheck: Send + Sync {
    fn read(
        &self,
        state: Arc<Snapshot>,
        answer: Map<String, Value>,
        chance: Chance,
        run: RunLocal,
    ) -> BoxFuture<'static, CodeVerdict>;
}

/// A step that runs while the run is locked.
pub(crate) type Continuation = Box<dyn FnOnce(&mut CallContext<'_>) -> Reply<Execution> + Send>;
type Execute = Box<dyn FnOnce(Permit, &mut CallContext<'_>) -> Reply<Execution> + Send>;

/// What the call path needs to know of a request to a simulated API.
#[derive(Clone, Debug)]
pub struct ApiDetails {
    /// The API's, whatever record the request names.
    pub subsystem: Subsystem,
    /// The tool that does the same work. Its delays apply, unless the route has its own.
    pub like_tool: Option<String>,
    /// What the agent is told if the record is hidden or absent. The gate's words would give its id.
    pub not_found: Option<Refusal>,
    /// The writes that it asks for, for rules to judge.
    pub steps: Vec<Step>,
}

/// A call that a backend has understood.
pub struct Request {
    /// What the trace keeps of it. Its record and subsystem also choose the call's delays.
    pub(crate) act: Option<Act>,
    pub(crate) access: Access,
    /// The hidden records that have a secret in what the agent wrote.
    pub(crate) disclosed: BTreeSet<ArtifactId>,
    /// Time that passes before it is served, besides any latency.
    pub(crate) wait: Duration,
    /// The write that it asks of a simulated service, for rules to judge.
    pub(crate) write: Option<WriteRequest>,
    pub(crate) api_details: Option<Box<ApiDetails>>,
    pub(crate) execute: Execute,
}

impl Request {
    /// `execute` runs under the run's lock, if the gate allows `access` and no fault strikes.
    pub fn new(
        act: Option<Act>,
        access: Access,
        execute: impl FnOnce(Permit, &mut CallContext<'_>) -> Reply<Execution> + Send + 'static,
    ) -> Self {
        Self {
            act,
            access,
            disclosed: BTreeSet::new(),
            wait: Duration::ZERO,
            write: None,
            api_details: None,
            execute: Box::new(execute),
        }
    }

    pub fn with_api_details(self, api_details: ApiDetails) -> Self {
        Self { api_details: Some(api_details.into()), ..self }
    }

    /// Checks what the agent wrote, in an answer or a write, for the secrets of hidden records.
    pub fn writing(mut self, fields: &Map<String, Value>, context: &CallContext<'_>) -> Self {
        self.disclosed = context.disclosed_by(fields);
        self
    }
}

/// How far a backend has come with a call.
pub enum Execution {
    Done(Response),
    /// It waits for something outside. The run is not locked meanwhile.
    Waiting(BoxFuture<'static, Continuation>),
}

impl Execution {
    /// Waits for `future`, once all that has been traced so far is committed, and then goes on with `next`.
    pub fn after<T: Send + 'static>(
        future: impl Future<Output = T> + Send + 'static,
        next: impl FnOnce(T, &mut CallContext<'_>) -> Reply<Execution> + Send + 'static,
    ) -> Self {
        Self::Waiting(Box::pin(async {
            let awaited = future.await;
            Box::new(|context: &mut CallContext<'_>| next(awaited, context)) as Continuation
        }))
    }
}

/// A reply, in whatever shape the tool has.
pub struct Response {
    /// Written as JSON once, for both the trace and the agent.
    pub(crate) body: Lazy<Value>,
    pub(crate) echoes: Vec<Echo>,
}

impl Response {
    /// The trace keeps it without any credential that the agent has sent, wherever that stands.
    pub fn new(body: &impl Serialize) -> Self {
        Self::echoing(body, vec![Echo::EVERYWHERE])
    }

    /// Only `echoes` can repeat what the agent sent, so the agent cannot have the rest redacted.
    pub(crate) fn echoing(body: &impl Serialize, echoes: Vec<Echo>) -> Self {
        Self { body: Lazy::new(body), echoes }
    }
}

impl From<Response> for Execution {
    fn from(response: Response) -> Self {
        Self::Done(response)
    }
}
