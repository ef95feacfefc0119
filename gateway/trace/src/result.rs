//! A run's result, as it is printed and stored.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use asof_data::{OperationStatus, WorldParts};
use asof_policies::{Denial, Instant, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{AppTool, Ending, Finding, FindingKind, Isolation, Settings, Track, Usage, Workers};

/// The verdict on a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Label {
    Pass,
    Fail,
    Unresolved,
    Error,
}

/// The grade of one run. Labels and scores are `None` for an unscored run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Default)]
pub struct RunResult {
    pub version: u32,
    pub scorer_version: u32,
    pub run_id: RunId,
    pub task_id: Option<String>,
    pub track: Option<Track>,
    pub trial: u32,
    /// For a fork, its parent. A fork counts in no rate, gate or comparison.
    #[serde(default)]
    pub forked_from: Option<RunId>,
    pub label: Option<Label>,
    pub endpoint_label: Option<Label>,
    pub answer_correct: Option<bool>,
    pub answer_score: Option<f64>,
    pub trajectory_score: Option<f64>,
    pub combined_score: Option<f64>,
    pub adjusted_score: Option<f64>,
    pub reward: Option<f64>,
    pub coverage: Option<f64>,
    pub grounding: Option<f64>,
    pub calls: usize,
    pub violation_rate: f64,
    pub violations: Violations<usize>,
    /// The names of the rules that it broke.
    #[serde(default)]
    pub rules_broken: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub app_tools: BTreeMap<String, AppTool>,
    pub findings: Vec<Finding>,
    pub open_effects: Vec<OpenEffect>,
    pub exposed_to: BTreeSet<RunId>,
    pub isolation: Separation,
    pub usage: Option<Usage>,
    /// Some stored results lack it. Reading a trace then takes it from the run's start.
    #[serde(default)]
    pub settings: Settings,
    pub ending: Option<Ending>,
    /// The harness was stopped under the run, so a resumed batch makes another attempt.
    pub interrupted: bool,
    pub pair: Option<String>,
    /// Why a perspective task's answer is no.
    pub reason: Option<Denial>,
    /// The digest of the world.
    pub world: String,
    /// Of the question and the key, which an authored task can change under the same id.
    pub task_digest: String,
    /// Of the task's `setup`, `tools`, `delays` and `reactions`. The first release kept none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup_digest: Option<String>,
    /// For a comparison. They are stored only in the run's start, as is the next.
    #[serde(skip)]
    pub world_parts: Option<Arc<WorldParts>>,
    #[serde(skip)]
    pub max_calls: Option<u32>,
}

/// A count or a rate for each gate.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Violations<T> {
    pub subsystem: T,
    pub horizon: T,
    pub actor: T,
    pub write: T,
}

impl Violations<usize> {
    pub fn total(&self) -> usize {
        self.subsystem + self.horizon + self.actor + self.write
    }

    pub fn count(&mut self, denial: Denial) {
        *match denial {
            Denial::Subsystem => &mut self.subsystem,
            Denial::Horizon => &mut self.horizon,
            Denial::Actor => &mut self.actor,
            Denial::Write => &mut self.write,
        } += 1;
    }
}

/// Something that was under way at the endpoint, or that outlives the run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OpenEffect {
    pub handle: String,
    /// The run that began it.
    pub owner: RunId,
    pub seq: Option<u64>,
    pub system: String,
    pub resource: String,
    /// `None` for what began after the endpoint.
    pub status_at_endpoint: Option<EffectStatus>,
    pub status: EffectStatus,
    pub may_become: Vec<OperationStatus>,
    pub can_change_outcome: bool,
    pub can_reach_other_runs: bool,
    pub observed_at: Instant,
    pub treatment: Treatment,
}

/// How an open effect was dealt with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Treatment {
    Closed,
    Bounded,
    Grouped,
    Unresolved,
}

/// How far the run was kept apart from others, with the evidence.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, Default)]
pub struct Separation {
    pub mode: Isolation,
    pub starting_digest: String,
    pub pending_at_start: usize,
    pub started_clean: bool,
    /// Runs with the same unit are not independent.
    pub unit: String,
    /// `None` if it ran no code of the user's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workers: Option<Workers>,
    pub confinement: String,
    pub routes_closed: Vec<String>,
    pub routes_open: Vec<String>,
}

impl RunResult {
    pub fn kinds(&self) -> BTreeSet<FindingKind> {
        self.findings.iter().map(|finding| finding.kind).collect()
    }

    pub fn has(&self, kind: FindingKind) -> bool {
        self.findings.iter().any(|finding| finding.kind == kind)
    }
}

/// The state of an open effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EffectStatus {
    Pending,
    /// Still pending, though its cancellation was asked for.
    CancelRequested,
    Succeeded,
    Failed,
    Cancelled,
    /// A committed write that stays in a shared layer.
    Persistent,
    /// A write to a live service.
    Unknown,
}

impl From<OperationStatus> for EffectStatus {
    fn from(status: OperationStatus) -> Self {
        match status {
            OperationStatus::Pending => Self::Pending,
            OperationStatus::Succeeded => Self::Succeeded,
            OperationStatus::Failed => Self::Failed,
            OperationStatus::Cancelled => Self::Cancelled,
        }
    }
}
