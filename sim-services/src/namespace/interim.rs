//! The state in the middle of a run, for the checks of a turn and for those with a deadline.

use std::{borrow::Cow, sync::Arc, time::Duration};

use asof_data::{Action, Observation, WatchList};
use asof_policies::Instant;

use super::{participant::Participant, snapshot::Snapshot, state::Namespace};
use crate::layer::Layers;

/// What a run's checks read at one moment.
#[derive(Clone)]
pub struct Interim {
    pub clock: Instant,
    /// Of the changes, it has only what `created` checks read.
    pub observation: Observation,
    /// Kept if a check in code is to read it.
    pub state: Option<Arc<Snapshot>>,
}

/// A run whose state is read after each commit, until its last deadline.
#[derive(Clone)]
pub(super) struct Deadline {
    participant: Arc<Participant>,
    watch: Arc<WatchList>,
    at: Duration,
    for_code: bool,
    last: Observation,
    untaken: Vec<Interim>,
}

impl Namespace {
    /// Reads the run's state after each change in its first `span`.
    pub fn watch_for(
        &mut self,
        participant: &Arc<Participant>,
        watch: WatchList,
        span: Duration,
        for_code: bool,
    ) {
        let last = self.interim(participant, &watch, false).observation;
        let (at, untaken) = (participant.joined.saturating_add(span), Vec::new());
        let (watch, owner) = (watch.into(), participant.clone());
        if let Some(state) = self.participants.get_mut(&participant.ordinal) {
            state.deadline =
                Some(Deadline { participant: owner, watch, at, for_code, last, untaken });
        }
    }

    /// The readings of [`Self::watch_for`] since the last call.
    pub fn take_interims(&mut self, participant: &Participant) -> Vec<Interim> {
        let state = self.participants.get_mut(&participant.ordinal);
        let deadline = state.and_then(|state| state.deadline.as_mut());
        deadline.map(|deadline| std::mem::take(&mut deadline.untaken)).unwrap_or_default()
    }

    pub fn interim(
        &self,
        participant: &Arc<Participant>,
        watch: &WatchList,
        for_code: bool,
    ) -> Interim {
        let mut observation = self.observe(participant, watch);
        observation.changes.retain_mut(|change| {
            let read = watch.subsystems.get(&change.subsystem);
            change.fields.retain(|name, _| read.is_some_and(|read| read.contains(name)));
            read.is_some() && change.action == Action::Create
        });
        let state = for_code.then(|| self.snapshot(participant).into());
        Interim { clock: self.now(participant), observation, state }
    }

    /// The namespace as it would be if the run's own pending writes had all committed.
    pub fn with_accepted_writes(&self, participant: &Participant) -> Cow<'_, Self> {
        let mut copy = Cow::Borrowed(self);
        let own = self.queue.of(&participant.run, None);
        for ((_, number), operation) in own.filter(|(_, one)| !one.change.is_reaction()) {
            let (copy, now) = (copy.to_mut(), self.now(participant));
            let plans = copy.replan(&operation.change, Layers::of(&copy.layer), now);
            plans
                .iter()
                .flatten()
                .for_each(|plan| drop(copy.apply(plan, participant, now, number)));
        }
        copy
    }

    pub(super) fn read_before_deadlines(&mut self, time: Duration) {
        let deadlines = self.participants.values().filter_map(|state| state.deadline.as_ref());
        let read = |Deadline { participant, watch, for_code, last, .. }: &Deadline| {
            let interim = self.interim(participant, watch, *for_code);
            let is_new = *for_code || interim.observation != *last;
            is_new.then(|| {
                (participant.ordinal, Interim { clock: participant.clock_at(time), ..interim })
            })
        };
        let interims = Vec::from_iter(deadlines.filter(|one| time <= one.at).filter_map(read));
        for (ordinal, interim) in interims {
            let state = self.participants.get_mut(&ordinal);
            if let Some(deadline) = state.and_then(|state| state.deadline.as_mut()) {
                deadline.last.clone_from(&interim.observation);
                deadline.untaken.push(interim);
            }
        }
    }
}
