//! The conditions under which runs take place. Each trace records them.

use std::time::Duration;

use asof_data::ClockKind;
use asof_policies::GateMode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The conditions of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    pub seed: u64,
    pub gate: GateMode,
    pub mode: Mode,
    pub clock: ClockKind,
    pub isolation: Isolation,
    pub finality: Finality,
    pub settle_limit_ms: u64,
    /// Outranks the world's own latencies.
    pub latency_ms: Option<u64>,
    /// Outranks the world's own commit delays.
    pub commit_delay_ms: Option<u64>,
}

impl Settings {
    pub fn settle_limit(&self) -> Duration {
        Duration::from_millis(self.settle_limit_ms)
    }
}

/// How the agent comes by the records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Tools,
    /// The brief carries them.
    Context,
    /// It gets none.
    ZeroShot,
}

/// What becomes of operations that are pending at the endpoint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finality {
    #[default]
    Settle,
    Cancel,
    Snapshot,
}

/// What a run starts with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    /// A layer of its own.
    #[default]
    Namespace,
    /// The one layer, restored and checked.
    Reset,
    /// The one layer, as earlier runs left it.
    Shared,
}

/// How runs have the processes that run a user's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Workers {
    /// Each run has its own.
    Own,
    Shared,
}
