//! What a call offers the backend of a simulated REST API, whose requests name records in the
//! vendor's terms, and whose clients cannot wait for a write.

use std::{collections::BTreeSet, sync::Arc};

use asof_data::OperationState;
use asof_policies::{ArtifactId, Instant, Subsystem};
use asof_sim_services::{OwnWrites, Search, Step, View, VisibleRecord, WriteRequest};
use asof_trace::Detail;
use serde_json::{Value, json};

use crate::{ApiDetails, CallContext, Permit, Reader, Reply, RuleMatcher, reader::shown};

impl CallContext<'_> {
    /// The run's pending writes that are `wanted`.
    pub fn own_writes(&self, wanted: impl Fn(&OperationState) -> bool) -> OwnWrites {
        self.namespace.own_writes(&self.run.participant, wanted)
    }

    /// For working out which record a request names and what it would write, which the gate and the
    /// rules need to know first. What an agent is shown comes from a [`Reader`].
    pub fn view_for_parsing<'v>(&'v self, own: &'v OwnWrites) -> View<'v> {
        self.namespace.view_with(&self.run.participant, own)
    }

    /// As [`Reader::memo`].
    pub fn memo(&self, key: u64) -> Option<Arc<Value>> {
        self.state.history.memos.get(&key).cloned()
    }

    /// Whether the record is one that a pending write of the run creates. The gate does not know it yet.
    pub fn is_being_created(&self, id: &str) -> bool {
        let mut pending = self.namespace.pending_of(&self.run.participant);
        pending.any(|operation| {
            operation.root.is_none()
                && operation.action == asof_data::Action::Create
                && *operation.artifact == *id
        })
    }

    /// As [`Self::write`], for several changes to one record. Gives its id, and the time that they bear.
    pub fn write_steps(
        &mut self,
        permit: &Permit,
        steps: Vec<Step>,
    ) -> Reply<(ArtifactId, Instant)> {
        permit.require_write()?;
        let target = steps.first().and_then(|step| step.request.target()).cloned();
        let (profile, chance) = (&self.conditions.profile, self.conditions.chance);
        let accepted = self.namespace.write_steps(&self.run.participant, steps, profile, chance);
        let (accepted, at) = accepted.map_err(|rejection| self.refusal_of(rejection, target))?;
        let id = accepted.artifact.clone();
        self.note_accepted(accepted);
        self.call.outcome.referenced.insert(id.clone());
        Ok((id, at))
    }

    /// Ends a list or a search. The virtual clock moves on to the run's next commit, so that an agent
    /// who keeps asking sees its write arrive.
    pub fn end_listing(&mut self, permit: &Permit, subsystem: &Subsystem) {
        let participant = &self.run.participant;
        let everything = Search { subsystem: Some(subsystem.clone()), ..Search::default() };
        let exposure = self.namespace.exposure_of_search(participant, &everything, permit.mode());
        self.call.exposed_to.extend(exposure);
        if let Some(span) = self.namespace.due_in(participant, None) {
            // The real clock moves by itself, so there is nothing to sleep for.
            self.namespace.pass(span);
        }
    }

    /// Holds a request's writes against the rules, and one that is a verb under that verb's tool too.
    pub(crate) fn note_steps(&mut self, api_details: &ApiDetails) {
        let matcher = RuleMatcher { rules: &self.run.rules, is_redacted: false };
        let target = api_details.steps.first().and_then(|step| step.request.target());
        let own = self.own_writes(|operation| Some(&operation.artifact) == target);
        let view = self.namespace.view_with(&self.run.participant, &own);
        for step in &api_details.steps {
            self.call.outcome.rules.extend(matcher.of_write(&view.attempt_step(step), view));
            if let WriteRequest::Verb { subsystem, verb, target, args } = &step.request {
                let mut args = args.clone();
                args.extend(target.iter().map(|id| ("artifact_id".to_owned(), json!(id))));
                self.call.outcome.rules.extend(matcher.of_call(
                    &format!("{subsystem}_{verb}"),
                    &args,
                    true,
                ));
            }
        }
    }
}

impl<'a> Reader<'a> {
    /// The records as the run sees them. What a reply holds of one must be noted with [`Self::show`].
    pub fn view_with<'v>(&self, own: &'v OwnWrites) -> View<'v>
    where
        'a: 'v,
    {
        self.namespace.view_with(self.participant, own)
    }

    /// Notes that the reply holds these texts of the record, and none of its events.
    pub fn show(
        &mut self,
        record: &VisibleRecord<'_>,
        detail: Detail,
        texts: impl IntoIterator<Item = impl AsRef<str>>,
    ) {
        let (id, view) = (record.id, self.view());
        self.call.exposed_to.extend(self.namespace.exposure_of_fetch(
            self.participant,
            id,
            self.mode,
        ));
        let outcome = &mut self.call.outcome;
        // The messages of one thread may all be parts of one record.
        let is_new =
            outcome.shown.last().is_none_or(|last| last.id != *id || last.detail != detail);
        if is_new {
            outcome.shown.push(shown(
                id,
                detail,
                record.subsystem,
                [record.created, record.updated],
            ));
        }
        if record.denial.is_some() {
            self.call.leaked.extend((is_new && self.call.denial.is_none()).then(|| id.clone()));
        } else if record.is_later_revision {
            outcome.later_revisions.extend(is_new.then(|| id.clone()));
        } else if record.has_hidden_fields {
            outcome.hidden_fields.extend(is_new.then(|| id.clone()));
        } else if !self.history.written.contains(id) {
            self.history.note_mentions(view, texts, outcome);
        }
    }

    /// How much of a record the run has read with a reply that lacks these parts of it. It is whole
    /// once each part has been in some reply.
    pub fn detail_without(&mut self, id: &ArtifactId, mut lacking: BTreeSet<u64>) -> Detail {
        if let Some(earlier) = self.history.unseen_parts.remove(id) {
            lacking.retain(|part| earlier.contains(part));
        }
        if lacking.is_empty() {
            return Detail::Whole;
        }
        self.history.unseen_parts.insert(id.clone(), lacking);
        Detail::Hit
    }

    /// Keeps something for the run's later replies.
    pub fn keep_memo(&mut self, key: u64, memo: Value) {
        self.history.memos.insert(key, memo.into());
    }

    pub fn memo(&self, key: u64) -> Option<Arc<Value>> {
        self.history.memos.get(&key).cloned()
    }

    /// Notes that more pages follow. The call that asks for the next has this as its search's cursor.
    pub fn more_follow(&mut self, cursor: String) {
        self.call.outcome.next_cursor = Some(cursor);
    }
}
