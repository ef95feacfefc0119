//! The generic write tools and the services' verbs.

use asof_sim_services::{Author, Step, WriteRequest};
use asof_trace::Act;

use super::operations;
use crate::{
    call::{
        backend::{Execution, Request},
        context::CallContext,
        reply::Reply,
    },
    gate::Access,
};

pub(super) fn request(write: WriteRequest, context: &CallContext<'_>) -> Request {
    let (artifact, subsystem) = (write.target().cloned(), write.subsystem().cloned());
    let records = Vec::from_iter(artifact.clone());
    let access = Access { writes: true, subsystem: subsystem.clone(), records, external: false };
    let fields = write.fields().cloned().unwrap_or_default();
    let (act, steps) =
        (Act::Write { artifact, subsystem, operation: None }, vec![Step::from(write)]);
    let judged = if context.run.rules.is_empty() { Vec::new() } else { steps.clone() };
    let request = Request::new(Some(act), access, |permit, context| {
        let accepted = context.writer(&permit)?.write(Author::Agent, steps)?;
        present_state(&accepted.handle, context)
    });
    Request { repeat: Some(present_state), ..request.writing(&fields, context).with_steps(judged) }
}

fn present_state(handle: &str, context: &mut CallContext<'_>) -> Reply<Execution> {
    let status = operations::status(handle, context)?;
    context.call.outcome.referenced.insert(status.artifact_id.clone());
    Ok(status.reply(context))
}
