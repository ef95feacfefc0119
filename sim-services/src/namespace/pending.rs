//! The pending operations, found by when they are due, by their run, by their handle, or by what they change.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use asof_policies::{ArtifactId, OperationId, RunId};

use super::change::{Author, Operation, Slot};

/// The operations of a namespace that have not ended.
#[derive(Clone, Default)]
pub(super) struct PendingOperations {
    by_slot: BTreeMap<Slot, Operation>,
    /// Without what the world does by itself, which is no effect of a run.
    by_run: BTreeMap<RunId, RunSlots>,
    /// The agents' operations that change each record.
    by_record: BTreeMap<ArtifactId, BTreeSet<Slot>>,
    /// Pairs of an operation, pending or not, and a pending one that builds on it.
    by_base: BTreeSet<(Slot, Slot)>,
}

/// Where one run's operations stand.
#[derive(Clone, Default)]
struct RunSlots {
    in_order: BTreeSet<Slot>,
    by_handle: BTreeMap<OperationId, Slot>,
}

impl PendingOperations {
    pub(super) fn len(&self) -> usize {
        self.by_slot.len()
    }

    pub(super) fn contains(&self, slot: &Slot) -> bool {
        self.by_slot.contains_key(slot)
    }

    pub(super) fn insert(&mut self, slot: Slot, operation: Operation) {
        if !operation.state.by_world {
            let slots = self.by_run.entry(operation.state.owner.clone()).or_default();
            slots.in_order.insert(slot);
            slots.by_handle.insert(operation.state.handle.clone(), slot);
        }
        for id in operation.change.targets().filter(|_| !operation.change.is_reaction()) {
            self.by_record.entry(id.clone()).or_default().insert(slot);
        }
        self.by_base.extend(operation.change.builds_on.iter().map(|base| (*base, slot)));
        self.by_slot.insert(slot, operation);
    }

    pub(super) fn remove(&mut self, slot: Slot) -> Option<Operation> {
        let operation = self.by_slot.remove(&slot)?;
        for id in operation.change.targets() {
            let Some(writers) = self.by_record.get_mut(id) else { continue };
            writers.remove(&slot);
            if writers.is_empty() {
                self.by_record.remove(id);
            }
        }
        operation.change.builds_on.iter().for_each(|base| _ = self.by_base.remove(&(*base, slot)));
        if let Some(slots) = self.by_run.get_mut(&operation.state.owner) {
            slots.in_order.remove(&slot);
            slots.by_handle.remove(&operation.state.handle);
            if slots.in_order.is_empty() {
                self.by_run.remove(&operation.state.owner);
            }
        }
        Some(operation)
    }

    pub(super) fn get_mut(&mut self, slot: &Slot) -> Option<&mut Operation> {
        self.by_slot.get_mut(slot)
    }

    pub(super) fn has_writers(&self) -> bool {
        !self.by_record.is_empty()
    }

    /// The agents' operations that change the record, in the order in which they are due.
    pub(super) fn writers_of(
        &self,
        id: &str,
    ) -> impl DoubleEndedIterator<Item = (Slot, &Operation)> + use<'_> {
        let slots = self.by_record.get(id).into_iter().flatten();
        slots.filter_map(|slot| Some((*slot, self.by_slot.get(slot)?)))
    }

    /// The same from the last, back to the first that is code's, since that one builds on the rest.
    pub(super) fn latest_writers(&self, id: &str) -> impl Iterator<Item = Slot> + use<'_> {
        let mut goes_on = true;
        self.writers_of(id).rev().map_while(move |(slot, operation)| {
            let is_code = matches!(operation.change.author, Author::Code);
            std::mem::replace(&mut goes_on, !is_code).then_some(slot)
        })
    }

    /// The operations that build on the one at `base`.
    pub(super) fn dependants_of(&self, base: Slot) -> impl Iterator<Item = Slot> {
        let pairs = self.by_base.range((base, Slot::default())..);
        pairs.map_while(move |(other, slot)| (*other == base).then_some(*slot))
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Operation) -> bool) {
        let all = std::mem::take(self).by_slot.into_iter();
        all.filter(|(_, operation)| keep(operation))
            .for_each(|(slot, operation)| self.insert(slot, operation));
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.by_slot.keys().next().map(|(due, _)| *due)
    }

    /// Takes out the first operation, if it is due by `now`, with its slot.
    pub(super) fn pop_due(&mut self, now: Duration) -> Option<(Slot, Operation)> {
        let slot = *self.by_slot.keys().next().filter(|(due, _)| *due <= now)?;
        Some((slot, self.remove(slot)?))
    }

    /// In the order in which they are due.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Operation> {
        self.by_slot.values()
    }

    /// The run's operation with that handle or, without one, all of its operations in order.
    pub(super) fn of<'a>(
        &'a self,
        run: &RunId,
        handle: Option<&str>,
    ) -> impl DoubleEndedIterator<Item = (Slot, &'a Operation)> + use<'a> {
        let slots = self.by_run.get(run);
        let named = slots.zip(handle).and_then(|(slots, handle)| slots.by_handle.get(handle));
        let all = slots.filter(|_| handle.is_none()).into_iter().flat_map(|slots| &slots.in_order);
        named.into_iter().chain(all).filter_map(|slot| Some((*slot, self.by_slot.get(slot)?)))
    }
}
