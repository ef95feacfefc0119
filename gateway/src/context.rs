//! What a backend may use while it serves one call.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use asof_data::{Chance, Lazy, value};
use asof_policies::{ArtifactId, OperationId, Subsystem, Viewpoint};
use asof_sim_services::{Accepted, Namespace, Profile, Rejection, World, WriteRequest};
use asof_store::Journal;
use asof_trace::{Act, Body, Call, Code, Intent, Refusal, Written};
use serde_json::{Map, Value};

use crate::{
    Blocked, ExternalRecords, Permit, Reader, environment::Grading, reader::History,
    shared::RunContext,
};

/// What backends keep for one run, from one call to the next.
#[derive(Default)]
pub(crate) struct BackendState {
    pub(crate) external: ExternalRecords,
    pub(crate) history: History,
    /// By idempotency key, the first write that came with it.
    pub(crate) idempotent: BTreeMap<String, (WriteRequest, OperationId)>,
    /// The run's writes that have failed since its last `wait`.
    pub(crate) failed: Vec<OperationId>,
    /// The same for tools in code: the tool with its arguments, and its reply.
    pub(crate) replies: BTreeMap<String, (Value, Lazy<Value>)>,
    /// For a task of an environment, until it is graded.
    pub(crate) grading: Option<Grading>,
}

impl BackendState {
    /// `None` for a run of an environment, whose state lies in a worker.
    pub(crate) fn try_clone(&self) -> Option<Self> {
        self.grading.is_none().then(|| Self {
            external: self.external.clone(),
            history: self.history.clone(),
            idempotent: self.idempotent.clone(),
            failed: self.failed.clone(),
            replies: self.replies.clone(),
            grading: None,
        })
    }
}

/// The delays and faults that apply to one call, and its source of random draws.
#[derive(Clone)]
pub(crate) struct Conditions {
    pub(crate) profile: Profile,
    pub(crate) chance: Chance,
}

/// One call of a run, with the run and its namespace locked.
pub struct CallContext<'a> {
    pub(crate) run: &'a RunContext,
    pub(crate) namespace: &'a mut Namespace,
    pub(crate) journal: &'a mut Journal,
    pub(crate) state: &'a mut BackendState,
    pub(crate) conditions: &'a Conditions,
    pub(crate) call: &'a mut Call,
    /// What remains of the budget, if there is one.
    pub(crate) calls_left: Option<u32>,
}

impl<'a> CallContext<'a> {
    pub fn world(&self) -> &'a World {
        &self.run.shared.world
    }

    pub fn viewpoint(&self) -> &'a Viewpoint {
        &self.run.participant.viewpoint
    }

    /// Reads the world's records, and notes in the outcome what it shows.
    pub fn reader(&mut self, permit: &Permit) -> Reader<'_> {
        Reader {
            namespace: self.namespace,
            participant: &self.run.participant,
            mode: permit.mode(),
            history: &mut self.state.history,
            call: self.call,
        }
    }

    /// Hands a write to its service, under the call's commit delay and faults, and notes it in the outcome.
    pub fn write(
        &mut self,
        permit: &Permit,
        request: WriteRequest,
    ) -> Result<OperationId, Refusal> {
        permit.require_write()?;
        let (Conditions { profile, chance }, target) = (self.conditions, request.target().cloned());
        let accepted = self.namespace.write(&self.run.participant, request, profile, *chance);
        let accepted = accepted.map_err(|rejection| self.refusal_of(rejection, target))?;
        Ok(self.note_accepted(accepted))
    }

    pub(crate) fn note_accepted(&mut self, accepted: Accepted) -> OperationId {
        let Accepted { handle, subsystem, artifact, audience } = accepted;
        if let Some(Act::Write { operation, .. }) = &mut self.call.act {
            *operation = Some(handle.clone());
        }
        self.call.outcome.write = Some(Written {
            operation: Some(handle.clone()),
            subsystem: Some(subsystem),
            records: vec![artifact],
            readers: audience.map(|members| members.iter().map(ToString::to_string).collect()),
        });
        handle
    }

    /// The service applies the policy too, in case a backend writes to more than it asked permission for.
    pub(crate) fn refusal_of(
        &mut self,
        rejection: Rejection,
        target: Option<ArtifactId>,
    ) -> Refusal {
        let blocked = match rejection {
            Rejection::Invalid(cause) => return Code::InvalidArguments.because(cause),
            Rejection::Conflict(cause) => return Code::Conflict.because(cause),
            Rejection::Withheld(withheld) => Blocked::of(&target.unwrap_or("".into()), withheld),
            Rejection::Forbidden(subsystem, denial) => Blocked::Forbidden(subsystem, denial),
        };
        if let Blocked::Forbidden(_, denial) = blocked {
            // No mention excuses this.
            (self.call.denial, self.call.outcome.withheld) = (Some(denial), Vec::new());
        }
        self.call.denial = self.call.denial.or(blocked.denial());
        blocked.refusal(false)
    }

    /// The call as it will be traced, for a backend whose records are not the world's.
    pub fn call(&mut self) -> &mut Call {
        self.call
    }

    pub fn run_id(&self) -> &'a asof_policies::RunId {
        &self.run.id
    }

    /// The records of outside services that the run has met.
    pub fn external_records(&mut self) -> &mut ExternalRecords {
        &mut self.state.external
    }

    /// Notes the hidden records that an outside service's reply names. Once the run has written to such
    /// a service, any reply may hold its own words, which mention nothing.
    pub fn note_external_reply(&mut self, reply: &Value) {
        if !self.state.history.has_written_outside {
            let view = self.namespace.view(&self.run.participant);
            self.state.history.note_mentions(view, value::texts([reply]), &mut self.call.outcome);
        }
    }

    /// Traces a write before it is passed on to an outside service, so that a kill cannot hide it.
    pub fn record_intent(
        &mut self,
        permit: &Permit,
        subsystem: &Subsystem,
        targets: &[ArtifactId],
    ) -> Result<(), Refusal> {
        permit.require_write()?;
        self.state.history.has_written_outside = true;
        self.state.external.add_write(subsystem, targets);
        let (tool, arguments) = (self.call.tool.clone(), self.call.arguments.clone());
        let intent =
            Intent { tool, arguments, subsystem: subsystem.clone(), targets: targets.to_vec() };
        self.journal.record(Body::Intent(intent.into()));
        Ok(())
    }

    /// Traces what an outside service did wrong. The agent is not told, since it could reveal hidden records.
    pub fn record_service_error(&mut self, service: &str, message: &str) {
        self.journal.redactor.learn_from(&self.call.arguments);
        let message = self.journal.redactor.excerpt(message);
        self.journal.record(Body::UpstreamError { upstream: service.to_owned(), message });
    }

    /// Takes the credentials of outside services out of a reply, before the agent gets it.
    pub fn remove_credentials(&self, reply: &mut Value) {
        self.journal.redactor.by_configured(reply);
    }

    pub(crate) fn disclosed_by(&self, fields: &Map<String, Value>) -> BTreeSet<ArtifactId> {
        let also_known = || {
            let brief = self.run.brief.peek();
            let texts =
                value::texts([&*brief]).into_iter().chain(self.state.history.text().map(Cow::from));
            texts.map(Cow::into_owned).collect()
        };
        let view = self.namespace.view(&self.run.participant);
        view.disclosed_by(&value::texts_and_keys(fields), also_known).into_iter().cloned().collect()
    }
}
