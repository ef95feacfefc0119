//! The tools that follow a write: `get_operation`, `cancel_operation` and `wait`.

use std::time::Duration;

use asof_data::{ClockKind, OperationStatus};
use asof_policies::{ArtifactId, Instant, OperationId};
use asof_store::Echo;
use asof_trace::Code;
use serde::Serialize;
use serde_json::Value;

use super::{arguments::Args, reply::reply};
use crate::{
    call::backend::{Execution, Request},
    call::context::CallContext,
    call::reply::Reply,
    gate::Access,
};

/// On the virtual clock, so that an agent who only polls still sees its write end.
const POLL_STEP: Duration = Duration::from_secs(1);
const MAX_WAIT_SECONDS: f64 = 365.0 * 86_400.0;

/// An operation as an agent is told of it.
#[derive(Serialize)]
pub(super) struct StatusReply {
    operation_id: OperationId,
    status: OperationStatus,
    pub(super) artifact_id: ArtifactId,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

#[derive(Serialize)]
struct WaitReply {
    now: Instant,
    pending: Vec<OperationId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failed: Vec<StatusReply>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation: Option<StatusReply>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notifications: Vec<String>,
}

impl StatusReply {
    pub(super) fn reply(&self, context: &CallContext<'_>) -> Execution {
        reply(self, vec![Echo::at("/message")], context.calls_left)
    }
}

pub(super) fn status(handle: &str, context: &CallContext<'_>) -> Reply<StatusReply> {
    let operation = context.namespace.operation(&context.run.participant, handle);
    let operation = operation
        .ok_or_else(|| Code::NotFound.because(format!("there is no operation `{handle}`")))?;
    let refused = operation.cancel_requested && operation.status == OperationStatus::Pending;
    Ok(StatusReply {
        operation_id: operation.handle.clone(),
        status: operation.status,
        artifact_id: operation.artifact.clone(),
        message: operation.cause.clone().or(refused.then(|| "it cannot be cancelled".into())),
    })
}

pub(super) fn poll(handle: String) -> Request {
    Request::new(None, Access::default(), move |_, context| {
        let state = status(&handle, context)?;
        if state.status == OperationStatus::Pending {
            // The real clock moves by itself, so there is nothing to sleep for.
            context.namespace.pass(POLL_STEP);
        }
        Ok(state.reply(context))
    })
}

pub(super) fn cancel(handle: String) -> Request {
    Request::new(None, Access::default(), move |_, context| {
        status(&handle, context)?;
        context.namespace.cancel(&context.run.participant, Some(&handle));
        Ok(status(&handle, context)?.reply(context))
    })
}

pub(super) fn wait(mut args: Args<'_>, context: &CallContext<'_>) -> Result<Request, String> {
    let (seconds, handle) = (
        args.given
            .get("seconds")
            .and_then(Value::as_number)
            .and_then(|n| n.as_str().parse::<f64>().ok()),
        args.text("operation_id"),
    );
    if seconds.is_some_and(|seconds| !(0.0..=MAX_WAIT_SECONDS).contains(&seconds)) {
        return Err(format!("`seconds` must be from 0 to {MAX_WAIT_SECONDS}"));
    }
    let span = seconds.map(Duration::from_secs_f64);
    let wait = match &handle {
        Some(handle) => time_until_ended(handle, span, context),
        None => span.ok_or("give `seconds` or `operation_id`")?,
    };
    let request = Request::new(None, Access::default(), move |_, context| {
        let participant = &context.run.participant;
        let own =
            context.namespace.pending_of(participant).filter(|operation| operation.root.is_none());
        let failed = context.memory.failed.iter().map(|handle| status(handle, context));
        let mut body = WaitReply {
            now: context.namespace.now(participant),
            pending: own.map(|operation| operation.handle.clone()).collect(),
            failed: failed.collect::<Reply<_>>()?,
            operation: handle.map(|handle| status(&handle, context)).transpose()?,
            notifications: Vec::new(),
        };
        body.notifications = context.namespace.take_notices(participant);
        context.note_told(&body.notifications);
        context.memory.failed.clear();
        let messages = (0..body.failed.len()).map(|at| Echo::at(format!("/failed/{at}/message")));
        let echoes =
            messages.chain(["/operation/message", "/notifications"].map(Echo::at)).collect();
        Ok(reply(&body, echoes, context.calls_left))
    });
    Ok(Request { wait, ..request })
}

/// How long to wait for an operation, but no longer than `limit`.
fn time_until_ended(handle: &str, limit: Option<Duration>, context: &CallContext<'_>) -> Duration {
    if !status(handle, context).is_ok_and(|reply| reply.status == OperationStatus::Pending) {
        return Duration::ZERO;
    }
    let give_up_after = match context.run.shared.settings.clock {
        ClockKind::Virtual => Duration::from_secs(3600),
        ClockKind::Real => Duration::from_secs(30),
    };
    let due_in = context.namespace.due_in(&context.run.participant, Some(handle));
    due_in.into_iter().chain(limit).min().unwrap_or(give_up_after)
}
