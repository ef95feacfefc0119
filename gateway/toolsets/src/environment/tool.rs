//! The backend of an environment's tool.

use std::sync::Arc;

use asof_gateway::{
    Access, Backend, CallContext, Execution, Permit, Reply, Request, Response, ToolSpec,
};
use asof_policies::Viewpoint;
use asof_sim_services::World;
use asof_trace::{Act, Code, CodeCall, Refusal};
use serde_json::{Map, Value, json};
use tokio::sync::OwnedMutexGuard;

use super::{
    EnvironmentConfig,
    protocol::ToolCall,
    state::{RunState, States},
    workers::Failure,
};
use crate::tool::take_key;

#[derive(Clone)]
pub(super) struct EnvironmentTool {
    pub(super) spec: Arc<ToolSpec>,
    pub(super) writes: bool,
    pub(super) side_effects: bool,
    /// The code has a parameter for the idempotency key, and is given it.
    pub(super) takes_key: bool,
}

impl Backend for EnvironmentTool {
    fn parse(
        &self,
        mut arguments: Map<String, Value>,
        _: &CallContext<'_>,
    ) -> Result<Request, String> {
        let key = take_key(&mut arguments, self.writes, self.takes_key);
        let act = match self.writes {
            true => Act::Write { artifact: None, subsystem: None, operation: None },
            false => Act::Code(CodeCall::default()),
        };
        let (tool, access) = (self.clone(), Access { writes: self.writes, ..Access::default() });
        Ok(Request::new(Some(act), access, move |permit, context| {
            let state = context.environment_run::<RunState>(&permit).ok_or_else(|| {
                Code::Conflict.because("only a run of one of the environment's tasks has a state")
            })?;
            Ok(Execution::after(state.lock(), move |mut states, context| {
                context.catch_up();
                states.note_statuses(|handle| context.status_of(handle));
                let call = ToolCall { tool: tool.spec.name.clone(), arguments, now: context.now() };
                match tool.writes {
                    true => write(states, call, key, &permit, context),
                    false => Ok(read(states, call, tool.side_effects)),
                }
            }))
        }))
    }

    fn is_listed(&self, _: &World, _: &Viewpoint) -> bool {
        true
    }

    fn spec(&self) -> Option<ToolSpec> {
        Some((*self.spec).clone())
    }
}

fn read(mut states: OwnedMutexGuard<States>, call: ToolCall, side_effects: bool) -> Execution {
    Execution::after(async move { states.call(call, side_effects).await }, |reply, context| {
        Ok(Response::new(&answered(reply, context)?).into())
    })
}

fn write(
    mut states: OwnedMutexGuard<States>,
    call: ToolCall,
    key: Option<String>,
    permit: &Permit,
    context: &mut CallContext<'_>,
) -> Reply<Execution> {
    let identity = json!([call.tool, call.arguments]);
    if let Some(key) = &key
        && let Some(reply) = context.earlier_reply(key, &identity)?
    {
        return Ok(reply.into());
    }
    let (at_once, transaction) = (context.commits_at_once(), context.begin_opaque(permit)?);
    let carried_out = async move {
        let reply = match at_once {
            true => states.call(call.clone(), true).await,
            false => states.try_write(&call).await,
        };
        (states, call, reply)
    };
    Ok(Execution::after(carried_out, move |(mut states, call, reply), context| {
        let reply = answered(reply, context).inspect_err(|_| context.abandon(&transaction))?;
        let handle = transaction.handle();
        context.submit_opaque(transaction, &call.tool);
        if !at_once {
            states.add_pending(handle, call);
        }
        if let Some(key) = key {
            context.keep_reply(key, identity, &reply);
        }
        Ok(Response::new(&reply).into())
    }))
}

/// A fault on the run's own call is traced, and the run goes on. The loss of its worker is the harness's
/// failure, and ends it.
fn answered(reply: Result<Reply, Failure>, context: &mut CallContext<'_>) -> Reply {
    reply.map_err(|failure| match failure {
        Failure::Raised(cause) | Failure::Broken(cause) => Refusal {
            // Unlike a toolset's, it may have changed something.
            message: "the tool failed".into(),
            ..context.code_fault(EnvironmentConfig::KEY, &cause)
        },
        Failure::Lost(cause) => Code::Internal.because(cause),
    })?
}
