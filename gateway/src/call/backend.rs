//! The seam between the call path and whatever serves a tool: the simulated services, a vendor's API,
//! a live server or a user's code.
//!
//! A backend says what a call asks for, and carries it out once the gate has given a [`Permit`]. The
//! budget, the gate, delays, faults, idempotency and the trace are the call path's, and the same for all.

use std::{collections::BTreeSet, time::Duration};

use asof_policies::{ArtifactId, Subsystem, Viewpoint};
use asof_sim_services::{Step, World};
use asof_trace::{Act, Call, Refusal};
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};

use super::{
    context::CallContext,
    reply::{Reply, Response},
};
use crate::{
    gate::{Access, Blocked, Permit},
    tools::spec::ToolSpec,
};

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
    fn is_listed(&self, _world: &World, _viewpoint: &Viewpoint) -> bool {
        true
    }

    /// What to add to a parameter's description for this viewpoint.
    fn param_note(&self, _name: &str, _world: &World, _viewpoint: &Viewpoint) -> Option<String> {
        None
    }

    /// The tool as its server or its code describes it, where that says more than its parameters do.
    fn spec(&self) -> Option<ToolSpec> {
        None
    }
}

/// A step that runs while the run is locked.
pub(crate) type Continuation = Box<dyn FnOnce(&mut CallContext<'_>) -> Reply<Execution> + Send>;
type Execute = Box<dyn FnOnce(Permit, &mut CallContext<'_>) -> Reply<Execution> + Send>;
type WhenBlocked = Box<dyn FnOnce(&Blocked, &mut Call) -> Option<Refusal> + Send>;
/// From the id of the first call's operation.
pub(crate) type Repeat = fn(&str, &mut CallContext<'_>) -> Reply<Execution>;

/// A call that a backend has understood.
pub struct Request {
    /// What the trace keeps of it. Its record and subsystem also choose the call's delays.
    pub(crate) act: Option<Act>,
    pub(crate) access: Access,
    /// The hidden records that have a secret in what the agent wrote.
    pub(crate) disclosed: BTreeSet<ArtifactId>,
    /// Time that passes before it is served, unless a notice comes first.
    pub(crate) wait: Duration,
    /// The writes that it asks for, for rules to judge.
    pub(crate) steps: Vec<Step>,
    /// The subsystem and the tool whose delays it has, in place of those of its act.
    pub(crate) timed_as: Option<(Subsystem, Option<String>)>,
    pub(crate) uses_chance: bool,
    pub(crate) when_blocked: Option<WhenBlocked>,
    /// Answers a repeat under an idempotency key, in place of the first reply.
    pub(crate) repeat: Option<Repeat>,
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
            uses_chance: access.writes,
            access,
            disclosed: BTreeSet::new(),
            wait: Duration::ZERO,
            steps: Vec::new(),
            timed_as: None,
            when_blocked: None,
            repeat: None,
            execute: Box::new(execute),
        }
    }

    /// Checks what the agent wrote, in an answer or a write, for the secrets of hidden records.
    pub fn writing(self, fields: &Map<String, Value>, context: &CallContext<'_>) -> Self {
        Self { disclosed: context.disclosed_by(fields), ..self }
    }

    pub fn with_steps(self, steps: Vec<Step>) -> Self {
        Self { steps, ..self }
    }

    /// Whether it names a hidden record or none then does not show in what is drawn for it. `like_tool`
    /// does the same work, and its delays apply unless this tool has its own.
    pub fn timed_as(self, subsystem: Subsystem, like_tool: Option<String>) -> Self {
        Self { timed_as: Some((subsystem, like_tool)), ..self }
    }

    /// For a read that calls [`CallContext::chance`].
    pub fn using_chance(self) -> Self {
        Self { uses_chance: true, ..self }
    }

    /// `refuse` may add to the trace, and give a refusal in place of the gate's.
    pub fn when_blocked(
        self,
        refuse: impl FnOnce(&Blocked, &mut Call) -> Option<Refusal> + Send + 'static,
    ) -> Self {
        Self { when_blocked: Some(Box::new(refuse)), ..self }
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

impl From<Response> for Execution {
    fn from(response: Response) -> Self {
        Self::Done(response)
    }
}
