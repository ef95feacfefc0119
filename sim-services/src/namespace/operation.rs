//! A write between its acceptance and its end.

use std::sync::Arc;

use asof_data::{Chance, OperationState};
use asof_policies::ArtifactId;

use super::participant::Participant;
use crate::{layer::WritePlan, write::WriteRequest};

/// A write or a reaction that a service has accepted.
#[derive(Debug)]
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

/// What an operation does when it comes due.
#[derive(Debug)]
pub(crate) enum Work {
    /// Planned again when due, since the record may have moved on.
    Agent(WriteRequest),
    Reaction(Box<WritePlan>),
}
