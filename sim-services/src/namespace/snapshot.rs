//! The committed state at one moment, kept for a grader that reads it later.

use std::{collections::BTreeMap, sync::Arc};

use asof_data::{OperationState, OperationStatus};
use asof_policies::{Instant, OperationId};

use super::{
    participant::{Horizon, Participant},
    state::Namespace,
};
use crate::{
    View, World,
    layer::{Layer, Layers},
};

/// A run's records as they stood, which no later write changes.
pub struct Snapshot {
    world: Arc<World>,
    layer: Layer,
    participant: Arc<Participant>,
    horizon: Arc<Horizon>,
    /// The run's clock.
    pub now: Instant,
    /// How far each of the run's writes had come.
    pub statuses: BTreeMap<OperationId, OperationStatus>,
}

impl Snapshot {
    /// As the run's actor or, for `system`, without that actor's limits.
    pub fn view(&self, system: bool) -> View<'_> {
        self.participant.view(&self.world, &self.horizon, Layers::of(&self.layer), system)
    }
}

impl Namespace {
    pub fn snapshot(&self, participant: &Arc<Participant>) -> Snapshot {
        let own = self.participants.get(&participant.ordinal).into_iter();
        let all = own.flat_map(|state| state.ended.values()).chain(self.pending_of(participant));
        Snapshot {
            statuses: all
                .map(|OperationState { handle, status, .. }| (handle.clone(), *status))
                .collect(),
            world: self.world.clone(),
            layer: self.layer.clone(),
            participant: participant.clone(),
            horizon: self.horizon(participant).clone(),
            now: self.now(participant),
        }
    }
}
