//! The backend of an environment's tool.

use std::sync::Arc;

use asof_gateway::{
    Access, Backend, CallContext, Execution, Permit, Reply, Request, Response, ToolSpec,
};
use asof_sim_services::Author;
use asof_trace::{Act, Code, CodeCall, Refusal};
use serde_json::{Map, Value};
use tokio::sync::OwnedMutexGuard;

use super::{
    config::EnvironmentConfig,
    protocol::ToolCall,
    state::{Delayed, States},
    workers::{Failure, Workers},
};
use crate::declared::Declared;

#[derive(Clone)]
pub(super) struct EnvironmentTool {
    pub(super) declared: Arc<Declared>,
    pub(super) workers: Arc<Workers>,
}

impl Backend for EnvironmentTool {
    fn parse(&self, given: Map<String, Value>, _: &CallContext<'_>) -> Result<Request, String> {
        let (Self { declared, workers }, arguments) = (self.clone(), self.declared.for_code(given));
        let act = match declared.writes {
            true => Act::Write { artifact: None, subsystem: None, operation: None },
            false => Act::Code(CodeCall::default()),
        };
        let access = Access { writes: declared.writes, ..Access::default() };
        Ok(Request::new(Some(act), access, move |permit, context| {
            with_states(&workers, context, move |states, context| {
                let (tool, now, turn) = (declared.spec.name.clone(), context.now(), context.turn());
                let call = ToolCall { tool, arguments, now, turn };
                match declared.writes {
                    true => write(states, call, permit, context),
                    false => Ok(read(states, call, declared.side_effects)),
                }
            })
        }))
    }

    fn spec(&self) -> Option<ToolSpec> {
        Some(self.declared.spec.clone())
    }
}

/// Goes on with the run's states, once no other call has them.
pub(super) fn with_states(
    workers: &Arc<Workers>,
    context: &CallContext<'_>,
    next: impl FnOnce(OwnedMutexGuard<States>, &mut CallContext<'_>) -> Reply<Execution>
    + Send
    + 'static,
) -> Reply<Execution> {
    let task = context.task_id().ok_or_else(|| {
        Code::Conflict.because("only a run of one of the environment's tasks has a state")
    })?;
    let states = States::of(context.local(), workers, task).lock_owned();
    Ok(Execution::after(states, |mut states, context| {
        states.note_statuses(|handle| context.status_of(handle));
        states.note_conversation(context.conversation());
        next(states, context)
    }))
}

/// For after a side effect, which may have doomed a pending write or saved one.
pub(super) fn foresee_refusals(states: &States, context: &mut CallContext<'_>) {
    for Delayed { handle, reply, .. } in states.pending() {
        context.foresee(handle, reply.as_ref().err().map(|refusal| refusal.message.clone()));
    }
}

fn read(mut states: OwnedMutexGuard<States>, call: ToolCall, side_effects: bool) -> Execution {
    let carried_out = async move { (states.call(call, side_effects).await, states) };
    Execution::after(carried_out, move |(reply, states), context| {
        if side_effects {
            foresee_refusals(&states, context);
        }
        Ok(Response::new(&answered(reply, context)?).into())
    })
}

fn write(
    mut states: OwnedMutexGuard<States>,
    call: ToolCall,
    permit: Permit,
    context: &mut CallContext<'_>,
) -> Reply<Execution> {
    let writer = context.writer(&permit)?;
    let (at_once, change) =
        (writer.commits_at_once(), writer.begin(Author::Elsewhere(call.tool.as_str().into())));
    let carried_out = async move {
        let reply = match at_once {
            true => states.call(call.clone(), true).await,
            false => states.try_write(&call).await,
        };
        (states, call, reply)
    };
    Ok(Execution::after(carried_out, move |(mut states, call, reply), context| {
        let (reply, handle) = (answered(reply, context)?, change.handle().clone());
        context.writer(&permit)?.submit(change);
        let response = Response::new(&reply);
        if !at_once {
            states.add_pending(Delayed { handle, call, reply: Ok(reply) });
        }
        Ok(response.into())
    }))
}

/// A fault on the run's own call is traced, and the run goes on. The loss of its worker is the harness's
/// failure, and ends it.
pub(super) fn answered(reply: Result<Reply, Failure>, context: &mut CallContext<'_>) -> Reply {
    reply.map_err(|failure| match failure {
        Failure::Raised(cause) | Failure::Broken(cause) => Refusal {
            // Unlike a toolset's, it may have changed something.
            message: "the tool failed".into(),
            ..context.tracer().code_fault(EnvironmentConfig::KEY, &cause)
        },
        Failure::Lost(cause) => Code::Internal.because(cause),
    })?
}
