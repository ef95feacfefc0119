//! Several changes as one operation, which commit together or not at all.
//!
//! A transaction sees the committed writes, those of earlier transactions that are still pending, and
//! its own. So two of them never spend the same balance. One that met a pending transaction's changes
//! commits after it, and fails with it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use asof_data::{Action, Chance, OperationState, OperationStatus, RecordChange, value};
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
    /// For each record that pending transactions change, the last of them by its slot.
    pending_writers: BTreeMap<ArtifactId, Slot>,
    pub(super) builds_on: BTreeSet<Slot>,
}

impl Transaction {
    /// The id that its operation will have.
    pub fn handle(&self) -> OperationId {
        format!("op-{}", self.number).into()
    }

    /// Whether any earlier transaction is pending, so that its view differs from the committed one.
    pub fn sees_pending(&self) -> bool {
        !self.pending_writers.is_empty()
    }

    /// Notes that the code has read the record, or has found it missing.
    pub fn depend_on(&mut self, id: &str) {
        self.builds_on.extend(self.pending_writers.get(id));
    }
}

impl Namespace {
    /// The caller lets only one transaction of a namespace be open at a time, and ends it with
    /// [`Self::submit`] or [`Self::abandon`].
    pub fn begin(&mut self, participant: &Participant) -> Transaction {
        let state = self.participants.entry(participant.ordinal).or_default();
        state.writes += 1;
        let mut transaction = Transaction {
            number: state.writes,
            staged: Layer::EMPTY,
            writes: Vec::new(),
            pending_writers: BTreeMap::new(),
            builds_on: BTreeSet::new(),
        };
        // Two that change one record are due in the order in which they were accepted.
        for (slot, operation) in self.queue.iter() {
            let Work::Transaction { writes, .. } = &operation.work else { continue };
            for StagedWrite { plan, at, .. } in writes {
                transaction.staged.apply_over(&self.layer, plan, &operation.state.owner, *at);
                transaction.pending_writers.insert(plan.target.clone(), *slot);
            }
        }
        transaction
    }

    /// What code reads: within a transaction if it has one, and as the actor unless `system`.
    pub fn view_for_code<'a>(
        &'a self,
        participant: &'a Participant,
        transaction: Option<&'a Transaction>,
        system: bool,
    ) -> View<'a> {
        let committed = Layers::of(&self.layer);
        let layers =
            transaction.map_or(committed, |open| Layers { staged: &open.staged, ..committed });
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
        request.target().into_iter().for_each(|id| transaction.depend_on(id));
        let fresh = match transaction
            .writes
            .iter()
            .filter(|write| write.plan.action == Action::Create)
            .count()
        {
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
        transaction.staged.apply_over(&self.layer, &plan, &participant.run, at);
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
        for StagedWrite { plan, .. } in rest {
            let reach = crate::write::reach_of(plan, &participant.behaviour.reactions, &self.world);
            state.reach.artifacts.extend(reach.artifacts);
            state.reach.subsystems.extend(reach.subsystems);
            state.reach.anywhere |= reach.anywhere;
            state.further.push(RecordChange {
                action: plan.action,
                subsystem: plan.subsystem.clone(),
                artifact: plan.target.clone(),
                changed: None,
            });
        }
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
        self.enqueue(due, operation);
        self.fail_dependants();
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
                Layers { committed: &self.layer, staged: &staged },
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
            staged.apply_over(&self.layer, plan, &participant.run, *at);
        }
        None
    }

    /// Ends each pending transaction that built on one which has failed or was cancelled.
    pub(super) fn fail_dependants(&mut self) {
        if self.failed.is_empty() {
            return;
        }
        // A transaction stands after all that it builds on, so one pass finds them all.
        let mut dependants = Vec::new();
        for (slot, operation) in self.queue.iter() {
            if let Work::Transaction { builds_on, .. } = &operation.work
                && !builds_on.is_disjoint(&self.failed)
            {
                self.failed.insert(*slot);
                dependants.push(*slot);
            }
        }
        for slot in dependants {
            let Some(mut operation) = self.queue.remove(slot) else { continue };
            operation.state.clock = self.now(&operation.participant);
            operation.state.status = OperationStatus::Failed;
            operation.state.cause =
                Some("it built on an earlier write, which did not succeed".into());
            self.announce(&operation);
        }
    }
}
