//! A run, as its namespace knows it.

use std::{sync::Arc, time::Duration};

use asof_policies::{ArtifactId, Instant, RunId, Viewpoint};

use crate::{Behaviour, NEW_ID_PREFIX, Setup, View, World, layer::Layers};

/// A run, as its namespace knows it.
#[derive(Debug)]
pub struct Participant {
    /// A fork goes on under its parent's name here, in a clone of the namespace.
    pub run: RunId,
    pub viewpoint: Viewpoint,
    /// What a toolset's `ctx.system` reads as.
    pub(super) system: Viewpoint,
    pub behaviour: Arc<Behaviour>,
    pub(super) setup: Arc<Setup>,
    /// Counts the runs that came before it here.
    pub(super) ordinal: u64,
    pub(super) joined: Duration,
}

impl Participant {
    /// As the run's actor or, for `system`, without that actor's limits but within its horizon.
    pub(super) fn view<'a>(
        &'a self,
        world: &'a World,
        layer: Layers<'a>,
        system: bool,
    ) -> View<'a> {
        let viewpoint = if system { &self.system } else { &self.viewpoint };
        View { world, layer, setup: &self.setup, viewpoint }
    }

    pub(super) fn clock_at(&self, time: Duration) -> Instant {
        self.viewpoint.as_of().plus(time.saturating_sub(self.joined))
    }

    /// Nothing but the run's own calls decides it, unless the namespace is shared.
    pub(super) fn fresh_id(&self, number: usize) -> ArtifactId {
        match self.ordinal {
            0 => format!("{NEW_ID_PREFIX}{number}").into(),
            ordinal => format!("{NEW_ID_PREFIX}r{ordinal}-{number}").into(),
        }
    }
}
