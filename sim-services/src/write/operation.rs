//! A write between its acceptance and its end.

use std::{fmt, sync::Arc};

use asof_policies::{ArtifactId, Instant, OperationId, RunId, Subsystem};
use serde::{Deserialize, Serialize};

use super::{Action, Intent, Plan, Reach};
use crate::{Chance, Tenant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    Succeeded,
    Failed,
    Cancelled,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pending => "pending",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        })
    }
}

/// The service's own account of an operation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OperationState {
    pub handle: OperationId,
    pub owner: RunId,
    /// For a reaction, the agent's operation that set off its chain.
    pub root: Option<OperationId>,
    pub action: Action,
    pub subsystem: Subsystem,
    pub artifact: ArtifactId,
    pub status: Status,
    /// Why it failed.
    pub cause: Option<String>,
    /// Cancellation was asked for, and refused.
    pub cancel_requested: bool,
    /// It would have set off a reaction, but its chain had reached the bound.
    pub chain_cut: bool,
    pub reach: Reach,
    /// When it came to this state, on its owner's clock.
    pub clock: Instant,
}

#[derive(Debug)]
pub(crate) struct Operation {
    pub(crate) state: OperationState,
    pub(crate) tenant: Arc<Tenant>,
    pub(crate) work: Work,
    /// The id of a record that it creates, and the stem of its reactions' ids.
    pub(crate) fresh: ArtifactId,
    pub(crate) fails: bool,
    pub(crate) cancellable: bool,
    pub(crate) chance: Chance,
    /// How many reactions lie between it and the agent's write.
    pub(crate) depth: usize,
}

#[derive(Debug)]
pub(crate) enum Work {
    /// Planned again when due, since the record may have moved on.
    Agent(Intent),
    Reaction(Box<Plan>),
}
