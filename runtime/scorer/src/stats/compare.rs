//! Two batches on one world, paired by task.

use std::collections::{BTreeMap, BTreeSet};

use asof_trace::{Label, RunResult, VERSION};
use serde::Serialize;

use super::{
    cluster::{clusters, ties},
    estimate,
    report::{Report, unlike_settings},
};

/// How a new batch did against an old one, on the tasks that both have.
#[derive(Debug, Serialize)]
pub struct Comparison {
    version: u32,
    /// The tasks that both have. Each weighs the same, however many trials it has.
    pub tasks: usize,
    pub old_pass_rate: f64,
    pub new_pass_rate: f64,
    pub difference: f64,
    /// `None` with fewer than two independent clusters.
    pub ci95: Option<[f64; 2]>,
    pub beyond_noise: bool,
    pub beyond_max_drop: bool,
    /// The worst first.
    pub changed: Vec<TaskChange>,
    pub only_in_old: Vec<String>,
    pub only_in_new: Vec<String>,
    /// Any difference may be due to these, and not to the agent.
    pub unlike_settings: BTreeSet<String>,
    /// Of both batches together. They count as not passed.
    pub unresolved: usize,
    pub error: usize,
}

/// A task's pass rate before and now.
#[derive(Debug, Serialize)]
pub struct TaskChange {
    pub task_id: String,
    pub old: f64,
    pub new: f64,
}

/// Why two batches cannot be compared.
#[derive(Debug, thiserror::Error)]
pub enum Unpaired {
    #[error("the stores hold runs on different worlds, so their tasks cannot be paired")]
    Worlds,
    #[error("the task `{0}` was edited between the two stores, so they are of different worlds")]
    Edited(String),
    #[error("the stores have no task in common; generated tasks differ with --seed")]
    NoCommonTask,
}

impl Comparison {
    pub fn of(old: &Report, new: &Report, max_drop: Option<f64>) -> Result<Self, Unpaired> {
        let worlds: BTreeSet<_> = old.runs.iter().chain(&new.runs).map(|run| &run.world).collect();
        if worlds.len() > 1 {
            return Err(Unpaired::Worlds);
        }
        let unlike_settings = unlike_settings(old.runs.iter().chain(&new.runs));
        let (old, new) = (by_task(old), by_task(new));
        let both = || old.iter().filter_map(|(id, old)| Some((*id, old, new.get(id)?)));
        let rekeyed = both().find(|(_, old, new)| {
            old.iter().chain(*new).any(|run| run.task_digest != old[0].task_digest)
        });
        if let Some((id, ..)) = rekeyed {
            return Err(Unpaired::Edited(id.to_owned()));
        }

        let rates = || {
            both().map(|(id, old, new)| TaskChange {
                task_id: id.to_owned(),
                old: rate(old),
                new: rate(new),
            })
        };
        let means = estimate::mean(rates().map(|task| task.old))
            .zip(estimate::mean(rates().map(|task| task.new)));
        let Some((old_pass_rate, new_pass_rate)) = means else {
            return Err(Unpaired::NoCommonTask);
        };
        let tied = both().map(|(_, old, new)| {
            (rate(new) - rate(old), old.iter().chain(new).flat_map(|run| ties(run)).collect())
        });
        let ci95 = estimate::paired_interval(&clusters(tied));
        let mut changed: Vec<_> = rates().filter(|task| task.old != task.new).collect();
        changed.sort_by(|a, b| (a.new - a.old).total_cmp(&(b.new - b.old)));
        let count = |label| {
            both()
                .flat_map(|(_, old, new)| old.iter().chain(new))
                .filter(|run| run.label == Some(label))
                .count()
        };
        let only = |here: &Runs<'_>, there: &Runs<'_>| {
            here.keys().filter(|id| !there.contains_key(*id)).map(|id| (*id).to_owned()).collect()
        };
        let difference = new_pass_rate - old_pass_rate;
        Ok(Self {
            version: VERSION,
            tasks: both().count(),
            old_pass_rate,
            new_pass_rate,
            difference,
            ci95,
            beyond_noise: ci95.is_some_and(|[_, high]| high < 0.0),
            // The slack keeps a drop of exactly the limit from tipping over by rounding.
            beyond_max_drop: max_drop.is_some_and(|most| -difference > most + 1e-9),
            changed,
            only_in_old: only(&old, &new),
            only_in_new: only(&new, &old),
            unlike_settings,
            unresolved: count(Label::Unresolved),
            error: count(Label::Error),
        })
    }
}

type Runs<'a> = BTreeMap<&'a str, Vec<&'a RunResult>>;

fn by_task(report: &Report) -> Runs<'_> {
    let mut tasks = Runs::new();
    for run in &report.runs {
        run.task_id.iter().for_each(|id| tasks.entry(id).or_default().push(run));
    }
    tasks
}

fn rate(runs: &[&RunResult]) -> f64 {
    estimate::mean(runs.iter().map(|run| f64::from(run.label == Some(Label::Pass))))
        .unwrap_or_default()
}
