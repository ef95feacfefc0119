//! The results of a store, summed up by track.

use std::collections::{BTreeMap, BTreeSet};

use asof_trace::{BatchPlan, FindingKind, Label, PlannedRun, RunResult, Track, VERSION, unstarted};
use serde::Serialize;
use serde_json::json;

use super::summary::Summary;
use crate::SCORER_VERSION;

/// The results of one store, with their summaries.
#[derive(Debug, Serialize)]
pub struct Report {
    version: u32,
    scorer_version: u32,
    pub name: Option<String>,
    pub summary: Summary,
    pub by_track: BTreeMap<Track, Summary>,
    /// The perspective track, by why the answer is no. `visible` holds those answered yes.
    pub by_reason: BTreeMap<String, Summary>,
    /// Forks come last. Rates, gates and comparisons take [`Self::counted`].
    pub runs: Vec<RunResult>,
    pub seal: Option<String>,
}

impl Report {
    /// The report of a store, which holds a plan unless its runs were started from outside.
    pub fn of_batch(
        attempts: Vec<RunResult>,
        plan: Option<&BatchPlan>,
        seal: Option<String>,
    ) -> Self {
        let mut report = Self::of(attempts, seal);
        if let Some(plan) = plan {
            (report.name, report.summary.unstarted) =
                (Some(plan.name.clone()), plan.unstarted(report.counted()));
        }
        report
    }

    /// Counts the runs that clients connected for, and never began.
    pub fn awaiting(mut self, planned: &[PlannedRun]) -> Self {
        let planned = planned.iter().map(|run| (run.task_id.as_str(), run.trial));
        self.summary.unstarted += unstarted(planned, self.counted()).count();
        self
    }

    /// `attempts` are in the order in which they started.
    pub fn of(attempts: Vec<RunResult>, seal: Option<String>) -> Self {
        let (forks, attempts): (Vec<_>, _) =
            attempts.into_iter().partition(|run| run.forked_from.is_some());
        let (mut runs, superseded) = split_superseded(attempts);
        runs.sort_by(|a, b| (a.track, &a.task_id, a.trial).cmp(&(b.track, &b.task_id, b.trial)));

        crate::model::note_unoffered(&mut runs);
        let mut summary = Summary::of(&runs.iter().collect::<Vec<_>>());
        (summary.earlier_attempts, summary.forks) = (superseded.len(), forks.len());
        let mut by_track = grouped(&runs, |run| run.track);
        for track in superseded.iter().filter_map(|attempt| attempt.track) {
            by_track.entry(track).and_modify(|summary| summary.earlier_attempts += 1);
        }
        for track in forks.iter().filter_map(|fork| fork.track) {
            by_track.entry(track).and_modify(|summary| summary.forks += 1);
        }
        let by_reason = grouped(&runs, |run| {
            (run.track? == Track::Perspective)
                .then(|| run.reason.map_or("visible".into(), |why| why.to_string()))
        });
        runs.extend(forks);
        Self {
            version: VERSION,
            scorer_version: SCORER_VERSION,
            name: None,
            summary,
            by_track,
            by_reason,
            runs,
            seal,
        }
    }

    /// The runs that are not forks.
    pub fn counted(&self) -> &[RunResult] {
        &self.runs[..self.runs.partition_point(|run| run.forked_from.is_none())]
    }

    /// Whether any run is ground for a claim. One that crashed after it had failed is labelled
    /// `fail`, and is none.
    pub fn has_results(&self) -> bool {
        self.counted().iter().any(|run| {
            run.label.is_some_and(|label| label != Label::Error)
                && !run.has(FindingKind::AgentError)
        })
    }
}

/// Splits off each attempt that ended in error and was made again. A pass or a failure is never
/// replaced. A fork is no attempt, and is in neither part.
pub fn split_superseded(mut attempts: Vec<RunResult>) -> (Vec<RunResult>, Vec<RunResult>) {
    attempts.retain(|run| run.forked_from.is_none());
    let slot =
        |run: &RunResult| json!([run.world, run.task_id, run.trial, run.settings]).to_string();
    let latest: BTreeMap<_, _> =
        attempts.iter().map(|run| (slot(run), run.run_id.clone())).collect();
    attempts
        .into_iter()
        .partition(|run| run.label != Some(Label::Error) || latest[&slot(run)] == run.run_id)
}

/// The settings in which any of the runs differ.
pub fn unlike_settings<'a>(runs: impl Iterator<Item = &'a RunResult>) -> BTreeSet<String> {
    let mut all = runs.filter(|run| run.task_id.is_some()).map(|run| &run.settings);
    let Some(first) = all.next() else { return BTreeSet::new() };
    let (mut names, usual) = (BTreeSet::new(), json!(first));
    for other in all.filter(|other| *other != first).map(|other| json!(other)) {
        let unlike =
            other.as_object().into_iter().flatten().filter(|(name, value)| usual[name] != **value);
        names.extend(unlike.map(|(name, _)| name.clone()));
    }
    names
}

fn grouped<K: Ord>(
    runs: &[RunResult],
    key: impl Fn(&RunResult) -> Option<K>,
) -> BTreeMap<K, Summary> {
    let mut groups: BTreeMap<K, Vec<&RunResult>> = BTreeMap::new();
    runs.iter()
        .filter_map(|run| Some((key(run)?, run)))
        .for_each(|(key, run)| groups.entry(key).or_default().push(run));
    groups.into_iter().map(|(key, runs)| (key, Summary::of(&runs))).collect()
}
