//! The committed state at one moment, kept for checks that are read later.

use std::sync::Arc;

use asof_policies::Instant;

use super::{Namespace, participant::Participant};
use crate::{
    View, World,
    layer::{Layer, Layers},
};

/// A run's records as they stood, which no later write changes.
pub struct Snapshot {
    world: Arc<World>,
    layer: Layer,
    participant: Arc<Participant>,
    /// The run's clock.
    pub now: Instant,
}

impl Snapshot {
    /// As the run's actor or, for `system`, without that actor's limits.
    pub fn view(&self, system: bool) -> View<'_> {
        self.participant.view(&self.world, Layers::of(&self.layer), system)
    }
}

impl Namespace {
    pub fn snapshot(&self, participant: &Arc<Participant>) -> Snapshot {
        Snapshot {
            world: self.world.clone(),
            layer: self.layer.clone(),
            participant: participant.clone(),
            now: self.now(participant),
        }
    }
}
