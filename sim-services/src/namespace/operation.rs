//! A write between its acceptance and its end.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use asof_data::{Chance, OperationState};
use asof_policies::{ArtifactId, Instant};
use serde_json::{Map, Value};

use super::participant::Participant;
use crate::{Step, layer::WritePlan, write::WriteRequest};

/// When an operation is due, and its number in the order of acceptance, which breaks ties.
pub(super) type Slot = (Duration, u64);

/// A write or a reaction that a service has accepted.
#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) state: OperationState,
    pub(crate) participant: Arc<Participant>,
    pub(crate) work: Work,
    /// The id of a record that it creates, and the stem of its reactions' ids.
    pub(crate) fresh: ArtifactId,
    pub(crate) fails: bool,
    pub(crate) cancellable: bool,
    pub(crate) chance: Chance,
    /// How many reactions lie between it and the agent's write.
    pub(crate) depth: usize,
}

impl Operation {
    /// Empty unless it is a transaction.
    pub(super) fn staged_writes(&self) -> &[StagedWrite] {
        if let Work::Transaction { writes, .. } = &self.work { writes } else { &[] }
    }

    /// The records that it changes, if it is a transaction.
    pub(super) fn targets(&self) -> impl Iterator<Item = &ArtifactId> {
        self.staged_writes().iter().map(|write| &write.plan.target)
    }

    /// The transactions that it builds on.
    pub(super) fn bases(&self) -> impl Iterator<Item = Slot> {
        let bases = if let Work::Transaction { builds_on, .. } = &self.work {
            Some(builds_on)
        } else {
            None
        };
        bases.into_iter().flatten().copied()
    }
}

/// What an operation does when it comes due.
#[derive(Clone, Debug)]
pub(crate) enum Work {
    /// Planned again when due, since the record may have moved on.
    Agent(WriteRequest),
    /// The same for a request to a vendor's API.
    Steps(Steps),
    Reaction(Box<WritePlan>),
    /// A tool's changes, and the slots of the transactions that it builds on.
    Transaction {
        writes: Vec<StagedWrite>,
        builds_on: BTreeSet<Slot>,
    },
}

/// The changes of one request to a vendor's API, all to one record.
#[derive(Clone, Debug)]
pub(crate) struct Steps {
    pub(crate) steps: Vec<Step>,
    pub(crate) record: ArtifactId,
    pub(crate) accepted_at: Instant,
}

/// One change of a transaction.
#[derive(Clone, Debug)]
pub(crate) struct StagedWrite {
    pub(crate) plan: WritePlan,
    /// The values that the code saw in the fields that it set. They must still be there when it is due.
    pub(crate) before: Map<String, Value>,
    pub(crate) at: Instant,
}
