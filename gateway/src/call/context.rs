//! What a backend may use while it serves one call: the run's facts, and handles to read, write and trace.

use std::{borrow::Cow, collections::BTreeSet};

use asof_data::{Chance, OperationStatus, value};
use asof_policies::{ArtifactId, Instant, RunId, Viewpoint};
use asof_sim_services::{Fate, Namespace, Profile, View, World};
use asof_store::Journal;
use asof_trace::Call;
use serde_json::{Map, Value};

use super::{
    local::RunLocal, memory::Memory, reader::Reader, reply::Reply, shared::RunContext,
    tracer::Tracer,
};
use crate::{
    gate::{ExternalRecords, Permit},
    writes::writer::Writer,
};

/// The delays and faults that apply to one call, and its source of random draws.
pub(crate) struct Conditions {
    pub(crate) profile: Profile,
    pub(crate) chance: Chance,
}

/// One call of a run, with the run and its namespace locked.
pub struct CallContext<'a> {
    pub(crate) run: &'a RunContext,
    pub(crate) namespace: &'a mut Namespace,
    pub(crate) journal: &'a mut Journal,
    pub(crate) memory: &'a mut Memory,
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

    pub fn run_id(&self) -> &'a RunId {
        &self.run.id
    }

    pub fn task_id(&self) -> Option<&'a str> {
        self.run.start.task_id.as_deref()
    }

    pub fn local(&self) -> &'a RunLocal {
        &self.run.local
    }

    /// The run's clock.
    pub fn now(&self) -> Instant {
        self.namespace.now(&self.run.participant)
    }

    /// The call's own source of chance.
    pub fn chance(&self) -> Chance {
        self.conditions.chance
    }

    /// For working out which record a request names and what it would write, which the gate and the
    /// rules need to know first. What an agent is shown comes from a [`Reader`].
    pub fn view_for_parsing(&self, with_pending: bool) -> View<'_> {
        self.namespace.view_with(&self.run.participant, with_pending)
    }

    /// Whether a pending write of the run creates the record. The gate does not know it yet.
    pub fn is_being_created(&self, id: &str) -> bool {
        self.namespace.is_being_created(&self.run.participant, id)
    }

    /// Of one of the run's own writes.
    pub fn status_of(&self, handle: &str) -> Option<OperationStatus> {
        Some(self.namespace.operation(&self.run.participant, handle)?.status)
    }

    /// Says why the backend will refuse one of them when it is due, or that it no longer will.
    pub fn foresee(&mut self, handle: &str, refusal: Option<String>) {
        self.namespace.foresee(&self.run.participant, handle, refusal);
    }

    /// Moves the virtual clock on to the run's next commit. The real one moves by itself.
    pub fn skip_to_next_commit(&mut self) {
        if let Some(span) = self.namespace.due_in(&self.run.participant, None) {
            self.namespace.pass(span);
        }
    }

    /// Reads the world's records, and notes in the outcome what it shows.
    pub fn reader(&mut self, permit: &Permit) -> Reader<'_> {
        Reader {
            namespace: self.namespace,
            participant: &self.run.participant,
            local: &self.run.local,
            mode: permit.mode(),
            history: &mut self.memory.history,
            call: self.call,
        }
    }

    /// Hands changes to their services, under the call's commit delay and faults.
    pub fn writer(&mut self, permit: &Permit) -> Reply<Writer<'_>> {
        permit.require_write()?;
        let fate = Fate::drawn(&self.conditions.profile, self.conditions.chance);
        Ok(Writer { run: self.run, namespace: self.namespace, fate, call: self.call })
    }

    /// Adds to the trace what goes on outside the world.
    pub fn tracer(&mut self) -> Tracer<'_> {
        let Memory { external, history, .. } = self.memory;
        Tracer { journal: self.journal, external, history, call: self.call }
    }

    /// The call as it will be traced, for a backend that fills in the outcome itself.
    pub fn call(&mut self) -> &mut Call {
        self.call
    }

    /// The records of outside services that the run has met.
    pub fn external_records(&mut self) -> &mut ExternalRecords {
        &mut self.memory.external
    }

    /// Takes the credentials of outside services out of a reply, before the agent gets it.
    pub fn remove_credentials(&self, reply: &mut Value) {
        self.journal.redactor.by_configured(reply);
    }

    /// Notes what the user or a notice says. The agent may repeat it, and may ask for a record that it names.
    pub(crate) fn note_told(&mut self, texts: &[String]) {
        let view = self.namespace.view(&self.run.participant);
        self.memory.history.note_mentions(view, texts, &mut self.call.outcome);
        self.memory.told.extend_from_slice(texts);
    }

    /// Notes the secrets in the arguments as they came, whatever their shape.
    pub(crate) fn note_disclosures(&mut self) {
        self.call.disclosed = match &self.call.arguments {
            Value::Object(fields) => self.disclosed_by(fields),
            other => self.disclosed_by(&Map::from_iter([(String::new(), other.clone())])),
        };
    }

    pub(crate) fn disclosed_by(&self, fields: &Map<String, Value>) -> BTreeSet<ArtifactId> {
        self.disclosed_in(&value::texts_and_keys(fields))
    }

    /// What the run has been told, which is no secret from it.
    pub(crate) fn known_texts(&self) -> Vec<String> {
        let brief = self.run.brief.peek();
        let shown = self.memory.history.text().map(Cow::from);
        let texts = value::texts([&*brief]).into_iter().chain(shown);
        texts.map(Cow::into_owned).chain(self.memory.told.iter().cloned()).collect()
    }
}
