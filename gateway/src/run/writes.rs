//! The write tools, and those that follow a write: `get_operation`, `cancel_operation`, `wait`.

use std::time::Duration;

use asof_sim_services::{ClockKind, Fault, Intent, OperationState, Rejection, Status};
use serde_json::{Value, json};

use super::{
    Turn,
    call::Admitted,
    reads::{forbidden, not_found},
};
use crate::{
    Code, Refusal, Reply,
    trace::{Act, Call},
};

/// On the virtual clock, so that an agent who only polls still sees its write end.
const POLL_STEP: Duration = Duration::from_secs(1);

impl Turn<'_> {
    pub(super) fn write(
        &mut self,
        intent: &Intent,
        key: Option<&String>,
        admitted: &Admitted,
        call: &mut Call,
    ) -> Reply {
        // Before the gate: the first call may have deleted the very record that this one names.
        let earlier = key.and_then(|key| self.state.idempotent.get(key)).cloned();
        let handle = match earlier {
            Some((first, handle)) if first == *intent => {
                admitted.reach_service().map(|()| handle)?
            }
            _ => {
                let mut refuse = |rejection| refusal(rejection, intent, call);
                self.namespace.view(self.tenant).permit(intent).map_err(&mut refuse)?;
                admitted.reach_service()?;
                if earlier.is_some() {
                    return Err(Code::Conflict
                        .because("that `idempotency_key` was used with other arguments"));
                }
                let Admitted { profile, chance, .. } = admitted;
                let handle = self
                    .namespace
                    .write(self.tenant, intent.clone(), profile, *chance)
                    .map_err(refuse)?;
                self.state
                    .idempotent
                    .extend(key.map(|key| (key.clone(), (intent.clone(), handle.clone()))));
                if let Some(Act::Write { operation, .. }) = &mut call.act {
                    *operation = Some(handle.clone());
                }
                if profile.strikes(Fault::ReplyLost, *chance) {
                    return Err(Code::Timeout.because("the service did not answer in time"));
                }
                handle
            }
        };
        self.operation(&handle).map(describe)
    }

    pub(super) fn poll(&mut self, handle: &str) -> Reply {
        let operation = self.operation(handle)?;
        let reply = describe(operation);
        if operation.status == Status::Pending {
            // The real clock moves by itself, so there is nothing to sleep for.
            self.namespace.pass(POLL_STEP);
        }
        Ok(reply)
    }

    pub(super) fn cancel(&mut self, handle: &str) -> Reply {
        self.operation(handle)?;
        self.namespace.cancel(self.tenant, |operation| &*operation.handle == handle);
        self.operation(handle).map(describe)
    }

    pub(super) fn wait_span(&self, span: Option<Duration>, handle: Option<&str>) -> Duration {
        let Some(handle) = handle else { return span.unwrap_or_default() };
        if !self.operation(handle).is_ok_and(|operation| operation.status == Status::Pending) {
            return Duration::ZERO;
        }
        let give_up_after = match self.run.place.common.settings.clock {
            ClockKind::Virtual => Duration::from_secs(3600),
            ClockKind::Real => Duration::from_secs(30),
        };
        self.namespace
            .due_in(self.tenant, Some(handle))
            .into_iter()
            .chain(span)
            .min()
            .unwrap_or(give_up_after)
    }

    pub(super) fn waited(&self, handle: Option<&str>) -> Reply {
        let own =
            self.namespace.pending_of(self.tenant).filter(|operation| operation.root.is_none());
        let pending: Vec<_> = own.map(|operation| &operation.handle).collect();
        let mut reply = json!({"now": self.namespace.now(self.tenant), "pending": pending});
        if let Some(handle) = handle {
            reply["operation"] = describe(self.operation(handle)?);
        }
        Ok(reply)
    }

    fn operation(&self, handle: &str) -> Result<&OperationState, Refusal> {
        let unknown = || Code::NotFound.because(format!("there is no operation `{handle}`"));
        self.namespace.operation(self.tenant, handle).ok_or_else(unknown)
    }
}

fn refusal(rejection: Rejection, intent: &Intent, call: &mut Call) -> Refusal {
    match rejection {
        Rejection::Withheld(withheld) => {
            call.denial = withheld.denial();
            not_found(intent.target().map_or("", |id| id))
        }
        Rejection::Forbidden(subsystem, denial) => {
            call.denial = Some(denial);
            forbidden(&subsystem, denial)
        }
        Rejection::Invalid(cause) => Code::InvalidArguments.because(cause),
        Rejection::Conflict(cause) => Code::Conflict.because(cause),
    }
}

fn describe(operation: &OperationState) -> Value {
    let OperationState { handle, status, artifact, .. } = operation;
    let mut reply = json!({"operation_id": handle, "status": status, "artifact_id": artifact});
    let refused = operation.cancel_requested && *status == Status::Pending;
    if let Some(message) =
        operation.cause.as_deref().or(refused.then_some("it cannot be cancelled"))
    {
        reply["message"] = message.into();
    }
    reply
}
