//! A run, as its namespace knows it.

use std::{sync::Arc, time::Duration};

use asof_policies::{ArtifactId, Instant, RunId, Viewpoint};

use crate::{Behaviour, NEW_ID_PREFIX};

/// A run, as its namespace knows it.
#[derive(Debug)]
pub struct Participant {
    pub run: RunId,
    pub viewpoint: Viewpoint,
    pub behaviour: Arc<Behaviour>,
    /// Counts the runs that came before it here.
    pub(super) ordinal: u64,
    pub(super) joined: Duration,
}

impl Participant {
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
