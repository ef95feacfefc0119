//! A run, as its namespace knows it.

use std::{sync::Arc, time::Duration};

use asof_policies::{ArtifactId, Instant, RunId, Viewpoint};

use crate::{Behaviour, NEW_ID_PREFIX, Setup, View, World, layer::Layers};

/// The time up to which a run sees the world, and as whom.
#[derive(Debug)]
pub(super) struct Horizon {
    pub(super) actor: Viewpoint,
    /// What a toolset's `ctx.system` reads as.
    system: Viewpoint,
}

impl From<Viewpoint> for Horizon {
    fn from(actor: Viewpoint) -> Self {
        Self { system: actor.as_auditor(), actor }
    }
}

/// A run, as its namespace knows it.
#[derive(Debug)]
pub struct Participant {
    /// A fork goes on under its parent's name here, in a clone of the namespace.
    pub run: RunId,
    /// At the run's start. Under `until`, a [view](crate::Namespace::view) has a later one.
    pub viewpoint: Viewpoint,
    pub(super) first_horizon: Arc<Horizon>,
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
        horizon: &'a Horizon,
        layer: Layers<'a>,
        system: bool,
    ) -> View<'a> {
        let viewpoint = if system { &horizon.system } else { &horizon.actor };
        View { world, layer, setup: &self.setup, viewpoint }
    }

    pub(super) fn clock_at(&self, time: Duration) -> Instant {
        self.viewpoint.as_of().plus(time.saturating_sub(self.joined))
    }

    /// Nothing but the run's own calls decides it, unless the namespace is shared.
    pub(super) fn fresh_id(&self, number: impl std::fmt::Display) -> ArtifactId {
        match self.ordinal {
            0 => format!("{NEW_ID_PREFIX}{number}").into(),
            ordinal => format!("{NEW_ID_PREFIX}r{ordinal}-{number}").into(),
        }
    }
}
