//! Writes to state that is kept elsewhere, by an environment. Only their timing and status are kept here.
//!
//! Nothing tells what such a write read, so each builds on all that are pending: they commit in the
//! order in which they were accepted, and one that fails takes the later ones with it.

use std::{collections::BTreeMap, sync::Arc};

use asof_data::{Action, Chance, OperationState, OperationStatus};
use asof_policies::OperationId;
use serde_json::Map;

use super::{Namespace, Participant, Transaction};
use crate::{Fault, Profile, layer::WritePlan};

/// What stands for the subsystem in such an operation's state.
const SUBSYSTEM: &str = "environment";

impl Namespace {
    /// Whether such a write, accepted now, would succeed before any other call is served.
    pub fn commits_at_once(
        &self,
        participant: &Participant,
        profile: &Profile,
        chance: Chance,
    ) -> bool {
        self.pending_of(participant).next().is_none()
            && profile.commit(chance).is_zero()
            && ![Fault::Fails, Fault::Hangs].iter().any(|fault| profile.strikes(*fault, chance))
    }

    /// The caller ends it with [`Self::submit_opaque`] or [`Self::abandon`].
    pub fn begin_opaque(&mut self, participant: &Participant) -> Transaction {
        let mut transaction = self.begin(participant);
        let last = self.queue.of(&participant.run, None).next_back();
        transaction.builds_on.extend(last.map(|(slot, _)| slot));
        transaction
    }

    /// Makes an operation that changes no record. `tool` stands for its record.
    pub fn submit_opaque(
        &mut self,
        participant: &Arc<Participant>,
        transaction: Transaction,
        tool: &str,
        profile: &Profile,
        chance: Chance,
    ) {
        let plan = WritePlan::unchecked(Action::Update, SUBSYSTEM.into(), tool.into(), Map::new());
        let state =
            self.first_state(transaction.handle(), None, &plan, participant, self.clock.now());
        self.accept(participant, transaction, state, profile, chance);
    }

    /// How far each of the run's own writes has come.
    pub fn statuses(&self, participant: &Participant) -> BTreeMap<OperationId, OperationStatus> {
        let ended = self.participants.get(&participant.ordinal).into_iter();
        let all = ended.flat_map(|state| state.ended.values()).chain(self.pending_of(participant));
        all.map(|OperationState { handle, status, .. }| (handle.clone(), *status)).collect()
    }
}
