//! Two batches on one world, paired by task.

use std::collections::{BTreeMap, BTreeSet};

use asof_trace::{Label, RunResult, VERSION};
use serde::Serialize;

use super::{
    cluster::{clusters, ties},
    estimate::{
        self, Tally,
        exact::{self, Trials},
    },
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
    /// Of the exact one-sided test on the trials. `None` where runs are not separate.
    pub p_value: Option<f64>,
    /// The interval or the exact test shows a drop.
    pub beyond_noise: bool,
    /// Set where neither shows a drop, and the exact test could not have.
    pub cannot_tell: Option<CannotTell>,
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

/// Why a comparison that finds no drop does not show that there is none.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CannotTell {
    TooFewRuns,
    RunsNotSeparate,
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
        let worlds: BTreeSet<_> =
            old.counted().iter().chain(new.counted()).map(|run| &run.world).collect();
        if worlds.len() > 1 {
            return Err(Unpaired::Worlds);
        }
        let unlike_settings = unlike_settings(old.counted().iter().chain(new.counted()));
        let (old, new) = (by_task(old), by_task(new));
        let both = || old.iter().filter_map(|(id, old)| Some((*id, old, new.get(id)?)));
        let rekeyed = both().find(|(_, old, new)| {
            let runs = || old.iter().chain(*new);
            runs().any(|run| run.task_digest != old[0].task_digest)
                || BTreeSet::from_iter(runs().filter_map(|run| run.setup_digest.as_ref())).len() > 1
        });
        if let Some((id, ..)) = rekeyed {
            return Err(Unpaired::Edited(id.to_owned()));
        }

        let rates = || {
            both().map(|(id, old, new)| TaskChange {
                task_id: id.to_owned(),
                old: tally(old).rate(),
                new: tally(new).rate(),
            })
        };
        let means = estimate::mean(rates().map(|task| task.old))
            .zip(estimate::mean(rates().map(|task| task.new)));
        let Some((old_pass_rate, new_pass_rate)) = means else {
            return Err(Unpaired::NoCommonTask);
        };
        let tied = both().map(|(_, old, new)| {
            (
                tally(new).rate() - tally(old).rate(),
                old.iter().chain(new).flat_map(|run| ties(run)).collect(),
            )
        });
        let ci95 = estimate::paired_interval(&clusters(tied));
        let trials: Vec<_> =
            both().map(|(_, old, new)| Trials { old: tally(old), new: tally(new) }).collect();
        let is_separate = are_separate(both().flat_map(|(_, old, _)| old))
            && are_separate(both().flat_map(|(_, _, new)| new));
        let p_value = is_separate.then(|| exact::p_of_drop(&trials));
        let beyond_noise =
            ci95.is_some_and(|[_, high]| high < 0.0) || p_value.is_some_and(exact::is_significant);
        let cannot_tell = match (beyond_noise, is_separate) {
            (true, _) => None,
            (false, false) => Some(CannotTell::RunsNotSeparate),
            (false, true) => (!exact::has_enough_runs(&trials)).then_some(CannotTell::TooFewRuns),
        };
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
            p_value,
            beyond_noise,
            cannot_tell,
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
    for run in report.counted() {
        run.task_id.iter().for_each(|id| tasks.entry(id).or_default().push(run));
    }
    tasks
}

fn tally(runs: &[&RunResult]) -> Tally {
    let passes = runs.iter().filter(|run| run.label == Some(Label::Pass)).count();
    Tally { passes, runs: runs.len() }
}

/// Whether each run has a unit to itself.
fn are_separate<'a>(mut runs: impl Iterator<Item = &'a &'a RunResult>) -> bool {
    let mut units = BTreeSet::new();
    runs.all(|run| units.insert(&run.isolation.unit))
}
