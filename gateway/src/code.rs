//! What a call offers a backend that runs a user's code: reads that earn nothing by themselves, and
//! several writes as one operation.

use std::borrow::Cow;

use asof_data::{Chance, Lazy, text, value};
use asof_policies::{ArtifactId, Instant};
use asof_sim_services::{Rejection, Transaction, View, Withheld, WriteRequest};
use asof_trace::{Body, Code, Refusal, Written};
use serde_json::Value;
use tokio::sync::OwnedMutexGuard;

use crate::{CallContext, Permit, Reply, Response, RunLocal};

impl CallContext<'_> {
    /// The run's clock.
    pub fn now(&self) -> Instant {
        self.namespace.now(&self.run.participant)
    }

    pub fn run_local(&self) -> RunLocal {
        self.run.local.clone()
    }

    /// The call's own source of chance.
    pub fn chance(&self) -> Chance {
        self.conditions.chance
    }

    /// What the code reads: within its transaction if it has one, and as the actor unless `system`.
    /// Nothing is noted in the outcome, since the agent sees only what the code passes on.
    pub fn view_for_code<'v>(
        &'v self,
        _: &Permit,
        transaction: Option<&'v Transaction>,
        system: bool,
    ) -> View<'v> {
        self.namespace.view_for_code(&self.run.participant, transaction, system)
    }

    /// Notes the other runs whose writes the code met in this record.
    pub fn note_exposure(&mut self, permit: &Permit, id: &str) {
        self.call.exposed_to.extend(self.namespace.exposure_of_fetch(
            &self.run.participant,
            id,
            permit.mode(),
        ));
    }

    /// Whether the run has begun a write to the record, which may then hold the agent's own words.
    pub fn is_written(&self, id: &str) -> bool {
        self.state.history.written.contains(id)
    }

    /// Notes the hidden records that these texts of a reply name.
    pub fn note_mentions(&mut self, texts: &[Cow<'_, str>]) {
        self.state.history.note_mentions(
            self.namespace.view(&self.run.participant),
            texts,
            &mut self.call.outcome,
        );
    }

    /// Waits until no other tool of the namespace is writing. A transaction is begun and ended under it.
    pub fn write_lock(&self) -> impl Future<Output = OwnedMutexGuard<()>> + use<> {
        self.run.write_lock.clone().lock_owned()
    }

    pub fn begin(&mut self, permit: &Permit) -> Reply<Transaction> {
        permit.require_write()?;
        self.namespace.catch_up();
        Ok(self.namespace.begin(&self.run.participant))
    }

    /// Whether a transaction sees more than is committed.
    pub fn has_pending_changes(&self) -> bool {
        self.namespace.has_pending_changes()
    }

    /// Notes that the code has read the record, or has found it missing.
    pub fn depend_on(&self, transaction: &mut Transaction, id: &str) {
        self.namespace.depend_on(transaction, id);
    }

    /// Adds a change, and gives its record's id. A write that the role may not make is a violation.
    /// One to a hidden record is only refused here: whether the agent named it is the backend's to say.
    pub fn stage(
        &mut self,
        transaction: &mut Transaction,
        request: &WriteRequest,
        system: bool,
    ) -> Reply<ArtifactId> {
        self.note_write_attempt(request, Some(transaction));
        let staged = self.namespace.stage(&self.run.participant, transaction, request, system);
        staged.map_err(|rejection| match rejection {
            Rejection::Withheld(_) => {
                self.refusal_of(Rejection::Withheld(Withheld::Absent), request.target().cloned())
            }
            other => self.refusal_of(other, None),
        })
    }

    /// Makes the changes one operation, under the call's commit delay and faults.
    pub fn submit(&mut self, transaction: Transaction) {
        let (profile, chance) = (&self.conditions.profile, self.conditions.chance);
        let accepted = self
            .namespace
            .submit(&self.run.participant, transaction, profile, chance)
            .unwrap_or_default();
        self.call.outcome.write = accepted.first().map(|first| {
            // Only if every change is private does the write have readers of its own.
            let audiences: Option<Vec<_>> =
                accepted.iter().map(|one| one.audience.as_ref()).collect();
            Written {
                operation: Some(first.handle.clone()),
                subsystem: Some(first.subsystem.clone()),
                records: accepted.iter().map(|one| one.artifact.clone()).collect(),
                readers: audiences
                    .map(|all| all.into_iter().flatten().map(ToString::to_string).collect()),
            }
        });
    }

    /// Drops the changes.
    pub fn abandon(&mut self, transaction: &Transaction) {
        self.namespace.abandon(&self.run.participant, transaction);
    }

    /// The reply that the first call with this idempotency key got. `call` is its tool and arguments.
    pub fn earlier_reply(&self, key: &str, call: &Value) -> Reply<Option<Response>> {
        match self.state.replies.get(key) {
            Some((first, reply)) if value::same(first, call) => Ok(Some(Response::new(reply))),
            Some(_) => {
                Err(Code::Conflict.because("that `idempotency_key` was used with other arguments"))
            }
            None => Ok(None),
        }
    }

    pub fn keep_reply(&mut self, key: String, call: Value, reply: &Value) {
        self.state.replies.insert(key, (call, Lazy::new(reply)));
    }

    /// Traces a fault of the code, and gives the refusal for the agent. The run goes on.
    pub fn code_fault(&mut self, toolset: &str, traceback: &str) -> Refusal {
        self.journal.redactor.learn_from(&self.call.arguments);
        let traceback = self.journal.redactor.text(traceback);
        // Its cause stands at its end.
        let message = traceback
            [traceback.ceil_char_boundary(traceback.len().saturating_sub(MAX_TRACEBACK_BYTES))..]
            .to_owned();
        let cause =
            message.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("no cause was given");
        (self.call.outcome.outage, self.call.outcome.code_fault) =
            (true, Some(text::clip(cause, 500)));
        self.journal.record(Body::UpstreamError { upstream: toolset.to_owned(), message });
        Code::Internal.because("the tool failed, and changed nothing")
    }
}

const MAX_TRACEBACK_BYTES: usize = 16 << 10;
