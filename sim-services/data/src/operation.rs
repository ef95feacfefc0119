//! What a service reports of a write, from its acceptance to its end.

use std::collections::BTreeSet;

use asof_policies::{ArtifactId, Instant, OperationId, RunId, Subsystem};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

/// The clock that times delays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClockKind {
    /// Moves only when told to, and at no cost in real time.
    #[default]
    Virtual,
    Real,
}

/// What a write does to its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Delete,
}

/// How far an operation has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum OperationStatus {
    Pending,
    Succeeded,
    Failed,
    Cancelled,
}

/// The service's own account of an operation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OperationState {
    pub handle: OperationId,
    pub owner: RunId,
    /// For a reaction, the operation that set off its chain.
    pub root: Option<OperationId>,
    /// No write of the agent's began that chain: a time, a call or a turn did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_world: bool,
    pub action: Action,
    pub subsystem: Subsystem,
    pub artifact: ArtifactId,
    pub status: OperationStatus,
    /// Why it failed.
    pub cause: Option<String>,
    /// Cancellation was asked for, and refused.
    pub cancel_requested: bool,
    /// It would have set off a reaction, but its chain had reached the bound.
    pub chain_cut: bool,
    pub reach: Reach,
    /// Of an update that has succeeded: the fields whose values it changed, apart from the service's
    /// own stamps. The first release did not store this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<Vec<String>>,
    /// Its further changes, where one call made several. They commit together with the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further: Vec<RecordChange>,
    /// From its acceptance until it is due. `None` if it hangs. The first release did not store this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delay_ms: Option<u64>,
    /// It will never be due. The first release did not store this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hangs: bool,
    /// When it came to this state, on its owner's clock.
    pub clock: Instant,
}

/// What an operation, or any reaction that it may start, could change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    pub artifacts: BTreeSet<ArtifactId>,
    pub subsystems: BTreeSet<Subsystem>,
    /// A reaction takes its target from a field, so any record may change.
    pub anywhere: bool,
}

/// What an operation does to one record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordChange {
    pub action: Action,
    pub subsystem: Subsystem,
    pub artifact: ArtifactId,
    /// As in [`OperationState::changed`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<Vec<String>>,
}

impl OperationState {
    /// Whether this run's agent asked for it, and it succeeded. A reaction is not the agent's.
    pub fn is_committed_by(&self, run: &RunId) -> bool {
        self.owner == *run && self.root.is_none() && self.status == OperationStatus::Succeeded
    }

    /// All of its changes, in order.
    pub fn changes(&self) -> impl Iterator<Item = RecordChange> {
        let Self { action, subsystem, artifact, changed, .. } = self;
        let first = RecordChange {
            action: *action,
            subsystem: subsystem.clone(),
            artifact: artifact.clone(),
            changed: changed.clone(),
        };
        [first].into_iter().chain(self.further.iter().cloned())
    }
}
