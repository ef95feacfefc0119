//! What a set of results adds up to. Runs that are unresolved or in error are never dropped, and
//! never called failures.

mod compare;
mod estimate;
mod summary;

use std::collections::{BTreeMap, BTreeSet};

use asof_gateway::trace::VERSION;
pub(crate) use compare::Comparison;
use serde::Serialize;
use serde_json::json;
pub(crate) use summary::Summary;

use crate::{
    score::{Label, RunResult, SCORER_VERSION},
    task::Track,
};

#[derive(Debug, Serialize)]
pub(crate) struct Report {
    version: u32,
    scorer_version: u32,
    pub(crate) name: Option<String>,
    pub(crate) summary: Summary,
    pub(crate) by_track: BTreeMap<Track, Summary>,
    /// The perspective track, by why the answer is no. `visible` holds the yeses.
    pub(crate) by_reason: BTreeMap<String, Summary>,
    pub(crate) runs: Vec<RunResult>,
    pub(crate) seal: Option<String>,
}

impl Report {
    /// `attempts` are in the order in which they started.
    pub(crate) fn of(attempts: Vec<RunResult>, seal: Option<String>) -> Self {
        let (mut runs, superseded) = standing(attempts);
        runs.sort_by(|a, b| (a.track, &a.task_id, a.trial).cmp(&(b.track, &b.task_id, b.trial)));

        let mut summary = Summary::of(&runs.iter().collect::<Vec<_>>());
        summary.earlier_attempts = superseded.len();
        let mut by_track = grouped(&runs, |run| run.track);
        for track in superseded.iter().filter_map(|attempt| attempt.track) {
            by_track.entry(track).and_modify(|summary| summary.earlier_attempts += 1);
        }
        let by_reason = grouped(&runs, |run| {
            (run.track? == Track::Perspective)
                .then(|| run.reason.map_or("visible".into(), |why| why.to_string()))
        });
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
}

/// Splits off each attempt that ended in error and was made again. A pass or a failure is never
/// replaced.
pub(crate) fn standing(attempts: Vec<RunResult>) -> (Vec<RunResult>, Vec<RunResult>) {
    let slot =
        |run: &RunResult| json!([run.world, run.task_id, run.trial, run.settings]).to_string();
    let latest: BTreeMap<_, _> =
        attempts.iter().map(|run| (slot(run), run.run_id.clone())).collect();
    attempts
        .into_iter()
        .partition(|run| run.label != Some(Label::Error) || latest[&slot(run)] == run.run_id)
}

/// The settings in which any of the runs differ.
pub(crate) fn unlike_settings<'a>(runs: impl Iterator<Item = &'a RunResult>) -> BTreeSet<String> {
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

/// Groups the items that are tied by any shared name, directly or through others.
fn clusters<T>(items: impl IntoIterator<Item = (T, Vec<String>)>) -> Vec<Vec<T>> {
    fn root(parents: &mut [usize], mut at: usize) -> usize {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    }
    let (mut members, mut parents, mut first_with) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (index, (item, names)) in items.into_iter().enumerate() {
        members.push(item);
        parents.push(index);
        for name in names {
            let (ours, theirs) = (
                root(&mut parents, index),
                root(&mut parents, *first_with.entry(name).or_insert(index)),
            );
            parents[ours] = theirs;
        }
    }
    let mut groups: BTreeMap<usize, Vec<T>> = BTreeMap::new();
    for (index, item) in members.into_iter().enumerate() {
        groups.entry(root(&mut parents, index)).or_default().push(item);
    }
    groups.into_values().collect()
}

/// What makes a run's outcome depend on another's: its task, its pair and its unit.
fn ties(run: &RunResult) -> Vec<String> {
    let names = [
        ("task", run.task_id.as_ref()),
        ("pair", run.pair.as_ref()),
        ("unit", Some(&run.isolation.unit)),
    ];
    names.into_iter().filter_map(|(kind, name)| Some(format!("{kind} {}", name?))).collect()
}
