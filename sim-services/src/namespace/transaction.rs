//! Several changes as one operation, which commit together or not at all.
//!
//! A transaction sees the committed writes, those of earlier transactions that are still pending, and
//! its own. So two of them never spend the same balance. One that met a pending transaction's changes
//! commits after it, and fails with it.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use asof_data::{Action, Chance, OperationState, value};
use asof_policies::{ArtifactId, OperationId};
use serde_json::Value;

use super::{
    Namespace,
    operation::{Operation, Slot, StagedWrite, Work},
    participant::Participant,
    queue::Accepted,
};
use crate::{
    Fault, Profile, Rejection, View, VisibleRecord, WriteRequest,
    layer::{Layer, Layers},
};

/// The changes that one call of a tool has made so far.
pub struct Transaction {
    /// Its place among the run's writes.
    number: usize,
    staged: Layer,
    writes: Vec<StagedWrite>,
    /// How many records it has created.
    created: usize,
    pub(super) builds_on: BTreeSet<Slot>,
}

impl Transaction {
    /// The id that its operation will have.
    pub fn handle(&self) -> OperationId {
        format!("op-{}", self.number).into()
    }
}

impl Namespace {
    /// The caller lets only one transaction of a namespace be open at a time, and ends it with
    /// [`Self::submit`] or [`Self::abandon`].
    pub fn begin(&mut self, participant: &Participant) -> Transaction {
        let state = self.participants.entry(participant.ordinal).or_default();
        state.writes += 1;
        Transaction {
            number: state.writes,
            staged: Layer::EMPTY,
            writes: Vec::new(),
            created: 0,
            builds_on: BTreeSet::new(),
        }
    }

    /// Whether any transaction is pending, so that a new one's view differs from the committed one.
    pub fn has_pending_changes(&self) -> bool {
        self.pending_layer.iter().next().is_some()
    }

    /// Notes that the transaction's code has read the record, or has found it missing.
    pub fn depend_on(&self, transaction: &mut Transaction, id: &str) {
        transaction.builds_on.extend(self.queue.writers_of(id).next_back());
    }

    /// What a transaction's own changes lie over.
    fn accepted_layers(&self) -> Layers<'_> {
        Layers { pending: &self.pending_layer, ..Layers::of(&self.layer) }
    }

    /// What code reads: within a transaction if it has one, and as the actor unless `system`.
    pub fn view_for_code<'a>(
        &'a self,
        participant: &'a Participant,
        transaction: Option<&'a Transaction>,
        system: bool,
    ) -> View<'a> {
        let layers = transaction.map_or(Layers::of(&self.layer), |open| Layers {
            staged: &open.staged,
            ..self.accepted_layers()
        });
        participant.view(&self.world, layers, system)
    }

    /// Adds a change to the transaction, and gives the id of its record. One that is refused adds nothing.
    pub fn stage(
        &self,
        participant: &Participant,
        transaction: &mut Transaction,
        request: &WriteRequest,
        system: bool,
    ) -> Result<ArtifactId, Rejection> {
        request.target().into_iter().for_each(|id| self.depend_on(transaction, id));
        let fresh = match transaction.created {
            0 => participant.fresh_id(transaction.number),
            earlier => {
                format!("{}-{}", participant.fresh_id(transaction.number), earlier + 1).into()
            }
        };
        let (at, view) =
            (self.now(participant), self.view_for_code(participant, Some(transaction), system));
        let plan =
            view.plan_for_code(request, participant.viewpoint.actor(), system, &fresh, at)?;
        let record = view.state(&plan.target).map(|record| record.fields).unwrap_or_default();
        let before = plan
            .fields
            .keys()
            .map(|name| (name.clone(), record.get(name).cloned().unwrap_or_default()))
            .collect();
        transaction.staged.apply_over(self.accepted_layers(), &plan, &participant.run, at);
        transaction.created += usize::from(plan.action == Action::Create);
        let target = plan.target.clone();
        transaction.writes.push(StagedWrite { plan, before, at });
        Ok(target)
    }

    /// Makes the changes one operation. `None` if there are none.
    pub fn submit(
        &mut self,
        participant: &Arc<Participant>,
        transaction: Transaction,
        profile: &Profile,
        chance: Chance,
    ) -> Option<Vec<Accepted>> {
        let Some((first, rest)) = transaction.writes.split_first() else {
            self.abandon(participant, &transaction);
            return None;
        };
        let (now, handle) = (self.clock.now(), transaction.handle());
        let mut state = self.first_state(handle.clone(), None, &first.plan, participant, now);
        rest.iter().for_each(|write| self.add_change(&mut state, &write.plan, participant));
        let accepted = transaction
            .writes
            .iter()
            .map(|write| Accepted::of(handle.clone(), &write.plan))
            .collect();
        self.accept(participant, transaction, state, profile, chance);
        Some(accepted)
    }

    /// Queues the transaction behind those that it builds on.
    pub(super) fn accept(
        &mut self,
        participant: &Arc<Participant>,
        transaction: Transaction,
        state: OperationState,
        profile: &Profile,
        chance: Chance,
    ) {
        // One may have ended while the code ran, and then this one is held against the committed state.
        let builds_on: BTreeSet<_> = transaction
            .builds_on
            .into_iter()
            .filter(|slot| self.queue.contains(slot) || self.failed.contains(slot))
            .collect();
        let due = builds_on
            .iter()
            .filter(|slot| self.queue.contains(slot))
            .map(|(due, _)| *due)
            .fold(self.due(profile, chance), Duration::max);
        let failed = builds_on.intersection(&self.failed).copied().collect();
        let operation = Operation {
            state,
            participant: participant.clone(),
            work: Work::Transaction { writes: transaction.writes, builds_on },
            fresh: participant.fresh_id(transaction.number),
            fails: profile.strikes(Fault::Fails, chance),
            cancellable: profile.cancellable(),
            chance,
            depth: 0,
        };
        let slot = self.enqueue(due, operation);
        self.lay_over(slot, |_| true);
        self.fail_dependants(failed, BTreeSet::new());
        self.catch_up();
    }

    /// Gives the transaction's number back, unless a later write has taken the next.
    pub fn abandon(&mut self, participant: &Participant, transaction: &Transaction) {
        let state = self.participants.get_mut(&participant.ordinal);
        state
            .filter(|state| state.writes == transaction.number)
            .into_iter()
            .for_each(|state| state.writes -= 1);
    }

    /// Why the changes can no longer be applied, if another write has come between.
    pub(super) fn conflict(
        &self,
        participant: &Participant,
        writes: &[StagedWrite],
    ) -> Option<String> {
        let mut staged = Layer::EMPTY;
        for StagedWrite { plan, before, at } in writes {
            let view = participant.view(
                &self.world,
                Layers { staged: &staged, ..Layers::of(&self.layer) },
                true,
            );
            if plan.action != Action::Create {
                let record = view.state(&plan.target);
                let is_unchanged = |record: &VisibleRecord<'_>| {
                    before.iter().all(|(name, was)| {
                        value::same(record.fields.get(name).unwrap_or(&Value::Null), was)
                    })
                };
                // It names no record, since `ctx.system` may have written to a hidden one.
                if !record.as_ref().is_some_and(is_unchanged) {
                    return Some(
                        "another write changed or deleted one of its records first".into(),
                    );
                }
            }
            staged.apply_over(Layers::of(&self.layer), plan, &participant.run, *at);
        }
        None
    }
}
