//! How a fork's entries refer to its parent's.
//!
//! A fork stores a start without contents, and then numbers its entries on from where its parent
//! stood. Its trace is the start of the run that all the forks descend from, each ancestor's entries
//! up to the next fork, and then its own.

use asof_policies::RunId;
use serde::{Deserialize, Serialize};

use crate::{Body, Entry, Reading, Start};

/// Where a fork left its parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForkPoint {
    pub parent: RunId,
    /// That of the fork's first entry after its start. The earlier ones are the parent's.
    pub seq: u64,
    /// Only as stored: the nearest ancestor with entries of its own, unless that is the parent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skips_to: Option<RunId>,
}

impl ForkPoint {
    /// The run that stored the entries just before the fork's own.
    pub fn source(&self) -> &RunId {
        self.skips_to.as_ref().unwrap_or(&self.parent)
    }
}

impl Start {
    /// What a fork's start repeats. It has no key, so a fork that has lost its parent is an error.
    pub fn without_contents(&self) -> Self {
        Self {
            task_id: self.task_id.clone(),
            trial: self.trial,
            actor: self.actor.clone(),
            as_of: self.as_of,
            settings: self.settings.clone(),
            max_calls: self.max_calls,
            world: self.world.clone(),
            baseline: self.baseline.clone(),
            live: self.live,
            workers: self.workers,
            application: self.application.clone(),
            ..Default::default()
        }
    }
}

impl Entry {
    /// `None` unless this is the start of a fork.
    pub fn fork_point(&self) -> Option<&ForkPoint> {
        if let Body::Start(start) = &self.body { start.fork.as_ref() } else { None }
    }

    /// Makes the entry the fork's, with its operations. Runs that can be forked share no namespace,
    /// so none of those is another run's.
    pub fn assign_to(&mut self, fork: &RunId) {
        self.run_id = Some(fork.clone());
        let operations = match &mut self.body {
            Body::Operation(operation) => std::slice::from_mut(&mut **operation),
            Body::Endpoint(Reading { pending, .. }) | Body::Final(Reading { pending, .. }) => {
                pending
            }
            _ => return,
        };
        operations.iter_mut().for_each(|operation| operation.owner = fork.clone());
    }
}
