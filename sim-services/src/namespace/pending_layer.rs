//! Keeps the changes of pending transactions as one layer, so that a write tool's call costs the same
//! however many are pending.

use std::collections::BTreeSet;

use asof_data::OperationStatus;
use asof_policies::ArtifactId;

use super::{
    Namespace,
    operation::{Slot, StagedWrite},
};
use crate::layer::Layers;

impl Namespace {
    /// Adds the changes of the pending transaction at `slot` to the records that are `wanted`.
    pub(super) fn lay_over(&mut self, slot: Slot, wanted: impl Fn(&ArtifactId) -> bool) {
        let Some(operation) = self.queue.get(&slot) else { return };
        for StagedWrite { plan, at, .. } in operation.staged_writes() {
            if wanted(&plan.target) {
                let below = Layers::of(&self.layer);
                self.pending_layer.apply_over(below, plan, &operation.state.owner, *at);
            }
        }
    }

    /// Works these records out anew, after a change to what is committed or pending.
    pub(super) fn restage(&mut self, ids: &BTreeSet<ArtifactId>) {
        ids.iter().for_each(|id| self.pending_layer.remove(id));
        let writers = BTreeSet::from_iter(ids.iter().flat_map(|id| self.queue.writers_of(id)));
        writers.into_iter().for_each(|slot| self.lay_over(slot, |id| ids.contains(id)));
    }

    pub(super) fn restage_all(&mut self) {
        self.restage(&self.pending_layer.iter().map(|(id, _)| id.clone()).collect());
    }

    /// Ends each pending transaction that built on one of `failed`, which have left the queue without
    /// committing. `targets` are the records that those would have changed.
    pub(super) fn fail_dependants(
        &mut self,
        mut failed: BTreeSet<Slot>,
        mut targets: BTreeSet<ArtifactId>,
    ) {
        while let Some(slot) = failed.pop_first() {
            self.failed.insert(slot);
            failed.extend(self.queue.dependants_of(slot));
            let Some(mut operation) = self.queue.remove(slot) else { continue };
            targets.extend(operation.targets().cloned());
            operation.state.clock = self.now(&operation.participant);
            operation.state.status = OperationStatus::Failed;
            operation.state.cause =
                Some("it built on an earlier write, which did not succeed".into());
            self.record_state_change(&operation);
        }
        self.restage(&targets);
    }
}
