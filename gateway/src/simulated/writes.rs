//! The generic write tools and the services' verbs.

use asof_sim_services::WriteRequest;
use asof_trace::{Act, Code};

use super::operations;
use crate::{Access, CallContext, Execution, Permit, Reply, Request};

pub(super) fn request(
    write: WriteRequest,
    key: Option<String>,
    context: &CallContext<'_>,
) -> Request {
    let (artifact, subsystem) = (write.target().cloned(), write.subsystem().cloned());
    let first = key.as_ref().and_then(|key| context.state.idempotent.get(key));
    let access = match first {
        // A repeat only reads its operation. The first call may have deleted the record that it names.
        Some((first, _)) if first.normalized() == write.normalized() => Access::default(),
        _ => Access {
            writes: true,
            subsystem: subsystem.clone(),
            records: Vec::from_iter(artifact.clone()),
            external: false,
        },
    };
    let fields = write.fields().cloned().unwrap_or_default();
    let act = Act::Write { artifact, subsystem, operation: None };
    let judged = (!context.run.rules.is_empty()).then(|| write.clone());
    let request =
        Request::new(Some(act), access, |permit, context| execute(write, key, &permit, context));
    Request { write: judged, ..request.writing(&fields, context) }
}

fn execute(
    write: WriteRequest,
    key: Option<String>,
    permit: &Permit,
    context: &mut CallContext<'_>,
) -> Reply<Execution> {
    let handle = match key.as_ref().and_then(|key| context.state.idempotent.get(key)) {
        Some((first, handle)) if first.normalized() == write.normalized() => handle.clone(),
        Some(_) => {
            return Err(
                Code::Conflict.because("that `idempotency_key` was used with other arguments")
            );
        }
        None => {
            let handle = context.write(permit, write.clone())?;
            context.state.idempotent.extend(key.map(|key| (key, (write, handle.clone()))));
            handle
        }
    };
    let status = operations::status(&handle, context)?;
    context.call.outcome.referenced.insert(status.artifact_id.clone());
    Ok(status.reply(context))
}
