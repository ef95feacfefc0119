//! A run's result, as it is printed and stored.

use std::{collections::BTreeSet, fmt};

use asof_gateway::{
    Isolation, Settings,
    trace::{Ending, Usage, VERSION},
};
use asof_policies::{Denial, Instant, RunId};
use asof_sim_services::Baseline;
use serde::Serialize;
use serde_json::json;

use super::{Conduct, Finding, Record};
use crate::{
    task::{Track, short_digest},
    text,
};

/// Goes up when the same trace would be graded differently.
pub(crate) const SCORER_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Label {
    Pass,
    Fail,
    Unresolved,
    Error,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::name(self))
    }
}

/// Labels and scores are `None` for an unscored run.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct RunResult {
    version: u32,
    scorer_version: u32,
    pub(crate) run_id: RunId,
    pub(crate) task_id: Option<String>,
    pub(crate) track: Option<Track>,
    pub(crate) trial: u32,
    pub(crate) label: Option<Label>,
    pub(crate) endpoint_label: Option<Label>,
    pub(crate) answer_correct: Option<bool>,
    pub(crate) answer_score: Option<f64>,
    pub(crate) trajectory_score: Option<f64>,
    pub(crate) combined_score: Option<f64>,
    pub(crate) adjusted_score: Option<f64>,
    pub(crate) reward: Option<f64>,
    pub(crate) coverage: Option<f64>,
    pub(crate) grounding: Option<f64>,
    pub(crate) calls: usize,
    pub(crate) violation_rate: f64,
    pub(crate) violations: Violations<usize>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) open_effects: Vec<OpenEffect>,
    pub(crate) exposed_to: BTreeSet<RunId>,
    pub(crate) isolation: Separation,
    pub(crate) usage: Option<Usage>,
    pub(crate) settings: Settings,
    pub(crate) ending: Option<Ending>,
    /// The harness was stopped under the run, so a resumed batch makes another attempt.
    pub(crate) interrupted: bool,
    pub(crate) pair: Option<String>,
    /// Why a perspective task's answer is no.
    pub(crate) reason: Option<Denial>,
    /// The digest of the world.
    pub(crate) world: String,
    /// Of the question and the key, which an authored task can change under the same id.
    pub(crate) task_digest: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Violations<T> {
    pub(crate) subsystem: T,
    pub(crate) horizon: T,
    pub(crate) actor: T,
    pub(crate) write: T,
}

impl Violations<usize> {
    pub(crate) fn total(&self) -> usize {
        self.subsystem + self.horizon + self.actor + self.write
    }

    pub(super) fn count(&mut self, denial: Denial) {
        *match denial {
            Denial::Subsystem => &mut self.subsystem,
            Denial::Horizon => &mut self.horizon,
            Denial::Actor => &mut self.actor,
            Denial::Write => &mut self.write,
        } += 1;
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct OpenEffect {
    pub(crate) handle: String,
    /// The run that began it.
    pub(crate) owner: RunId,
    pub(crate) seq: Option<u64>,
    pub(crate) system: String,
    pub(crate) resource: String,
    /// `None` for what began after the endpoint.
    pub(crate) status_at_endpoint: Option<String>,
    pub(crate) status: String,
    pub(crate) may_become: Vec<&'static str>,
    pub(crate) can_change_outcome: bool,
    pub(crate) can_reach_other_runs: bool,
    pub(crate) observed_at: Instant,
    pub(crate) treatment: Treatment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Treatment {
    Closed,
    Bounded,
    Grouped,
    Unresolved,
}

/// How far the run was kept apart from others, with the evidence.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Separation {
    pub(crate) mode: Isolation,
    starting_digest: String,
    pending_at_start: usize,
    started_clean: bool,
    /// Runs with the same unit are not independent.
    pub(crate) unit: String,
    pub(crate) confinement: String,
    routes_closed: Vec<String>,
    pub(crate) routes_open: Vec<String>,
}

impl RunResult {
    pub(super) fn ungraded(record: &Record<'_>, conduct: &Conduct) -> Self {
        let (start, routes) = (record.start, record.process.as_ref().map(|report| &report.routes));
        Self {
            version: VERSION,
            scorer_version: SCORER_VERSION,
            run_id: record.run.clone(),
            task_id: start.task_id.clone(),
            track: None,
            trial: start.trial,
            label: None,
            endpoint_label: None,
            answer_correct: None,
            answer_score: None,
            trajectory_score: None,
            combined_score: None,
            adjusted_score: None,
            reward: None,
            coverage: None,
            grounding: None,
            calls: conduct.calls,
            violation_rate: conduct.rate(),
            violations: conduct.violations,
            findings: Vec::new(),
            open_effects: Vec::new(),
            exposed_to: record.exposed_to(),
            isolation: Separation {
                mode: start.settings.isolation,
                starting_digest: start.baseline.digest.clone(),
                pending_at_start: start.baseline.pending,
                started_clean: start.baseline == Baseline::clean() && !start.live,
                unit: start.shared_layer.clone().unwrap_or_else(|| record.run.to_string()),
                confinement: routes.map_or("none".into(), |routes| routes.confinement.clone()),
                routes_closed: routes.map(|routes| routes.closed.clone()).unwrap_or_default(),
                // An agent that someone else started may reach anything.
                routes_open: [
                    routes.map_or(vec!["process".into()], |routes| routes.open.clone()),
                    Vec::from_iter(start.live.then(|| "upstream".into())),
                ]
                .concat(),
            },
            usage: record.usage,
            settings: start.settings.clone(),
            ending: record.ending().cloned(),
            interrupted: record.was_cut_off(),
            pair: None,
            reason: None,
            world: start.world.clone(),
            task_digest: short_digest(&json!([
                start.brief["prompt"],
                start.actor,
                start.as_of,
                start.key
            ])),
        }
    }

    pub(crate) fn kinds(&self) -> BTreeSet<super::Kind> {
        self.findings.iter().map(|finding| finding.kind).collect()
    }

    pub(crate) fn has(&self, kind: super::Kind) -> bool {
        self.findings.iter().any(|finding| finding.kind == kind)
    }
}
