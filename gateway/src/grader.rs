//! The seam to all that a user's code decides of a run. Its verdicts go into the trace, so that scoring
//! needs no code.

use std::{collections::BTreeSet, sync::Arc};

use asof_data::Chance;
use asof_sim_services::Snapshot;
use asof_trace::Body;
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};

use crate::{call::local::RunLocal, conversation::transcript::Exchange};

/// A world's checks in code, or its environment's grader.
pub trait Grader: Send + Sync {
    /// The checks that a task may name.
    fn checks(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Gives the entry that holds the verdicts.
    fn grade(self: Arc<Self>, submission: Submission) -> BoxFuture<'static, Body>;
}

/// A run that is final, with its state at each moment that is graded.
pub struct Submission {
    pub task: String,
    /// The checks that its task names.
    pub checks: Vec<String>,
    /// Empty if it gave none.
    pub answer: Map<String, Value>,
    /// After the task's `setup`.
    pub start: Arc<Snapshot>,
    pub interims: Vec<InterimState>,
    pub endpoint: Arc<Snapshot>,
    /// Once the finality policy has done its work.
    pub last: Arc<Snapshot>,
    pub chance: Chance,
    pub local: RunLocal,
    pub conversation: Vec<Exchange>,
}

/// The state at a reading in the middle of a run.
#[derive(Clone)]
pub struct InterimState {
    /// That of the reading's entry.
    pub seq: u64,
    /// The checks that are due then.
    pub checks: BTreeSet<String>,
    pub state: Arc<Snapshot>,
}
