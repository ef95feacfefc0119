//! Two batches, paired by task.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{WorldDifferences, listed};
use asof_trace::{Label, RunResult, Usage, VERSION};
use serde::Serialize;

use super::{
    cluster::{clusters, ties},
    estimate::{
        self, Tally,
        exact::{self, Fall, Trials},
    },
    report::{Report, unlike_settings},
};

/// How a new batch did against an old one, on the tasks that both have unedited.
#[derive(Debug, Serialize)]
pub struct Comparison {
    version: u32,
    /// The tasks that pair. Each weighs the same, however many trials it has.
    pub tasks: usize,
    pub old_pass_rate: f64,
    pub new_pass_rate: f64,
    pub difference: f64,
    /// `None` with fewer than two independent clusters.
    pub ci95: Option<[f64; 2]>,
    /// Of the exact one-sided test on the trials. `None` where runs are not separate.
    pub p_value: Option<f64>,
    /// The interval or the exact test shows a drop, or one task's own fall is beyond chance.
    pub beyond_noise: bool,
    /// Set where none shows a drop, but the exact test could not have, or a fall is unjudged.
    pub cannot_tell: Option<CannotTell>,
    pub beyond_max_drop: bool,
    /// The tasks that always passed, and now do not.
    pub newly_failing: Vec<String>,
    /// The worst first.
    pub changed: Vec<TaskChange>,
    pub only_in_old: Vec<String>,
    pub only_in_new: Vec<String>,
    /// Both have these, but not with the same definition.
    pub edited: Vec<String>,
    /// Any difference may be due to these, and not to the agent.
    pub unlike_settings: BTreeSet<String>,
    pub unlike_world: WorldDifferences,
    /// What a run spent, on the tasks that pair. Each is `None` unless all of those runs tell it.
    pub input_tokens: Option<Spent>,
    pub output_tokens: Option<Spent>,
    pub cost_usd: Option<Spent>,
    /// Of both batches together. They count as not passed.
    pub unresolved: usize,
    pub error: usize,
}

/// The mean over tasks of the mean over their trials, before and now.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spent {
    pub old: f64,
    pub new: f64,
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
    /// `None` if it rose.
    pub fall: Option<Fall>,
}

/// Why two batches cannot be compared.
#[derive(Debug, thiserror::Error)]
pub enum Unpaired {
    #[error("no task pairs, since each that both stores hold was edited: {}", listed(.0))]
    Edited(Vec<String>),
    #[error("the stores have no task in common; generated tasks differ with --seed")]
    NoCommonTask,
}

impl Comparison {
    pub fn of(old: &Report, new: &Report, max_drop: Option<f64>) -> Result<Self, Unpaired> {
        let unlike_settings = unlike_settings(old.counted().iter().chain(new.counted()));
        let (old, new) = (by_task(old), by_task(new));
        let common = old.iter().filter_map(|(id, old)| Some((*id, old, new.get(id)?)));
        let (paired, edited): (Vec<_>, Vec<_>) =
            common.partition(|(_, old, new)| have_one_definition(old.iter().chain(*new)));
        let edited = Vec::from_iter(edited.into_iter().map(|(id, ..)| id.to_owned()));
        let both = || paired.iter().copied();
        let is_separate = are_separate(both().flat_map(|(_, old, _)| old))
            && are_separate(both().flat_map(|(_, _, new)| new));

        let trials: Vec<_> =
            both().map(|(_, old, new)| Trials { old: tally(old), new: tally(new) }).collect();
        let rates = both().zip(&trials).map(|((id, ..), task)| TaskChange {
            task_id: id.to_owned(),
            old: task.old.rate(),
            new: task.new.rate(),
            fall: Fall::of(*task, trials.len())
                .map(|fall| if is_separate { fall } else { Fall::Unjudged }),
        });
        let mut changed = Vec::from_iter(rates);
        let means = estimate::mean(changed.iter().map(|task| task.old))
            .zip(estimate::mean(changed.iter().map(|task| task.new)));
        let Some((old_pass_rate, new_pass_rate)) = means else {
            return Err(if edited.is_empty() {
                Unpaired::NoCommonTask
            } else {
                Unpaired::Edited(edited)
            });
        };
        let tied = both().map(|(_, old, new)| {
            (
                tally(new).rate() - tally(old).rate(),
                old.iter().chain(new).flat_map(|run| ties(run)).collect(),
            )
        });
        let ci95 = estimate::paired_interval(&clusters(tied));
        let p_value = is_separate.then(|| exact::p_of_drop(&trials));
        changed.retain(|task| task.old != task.new);
        changed.sort_by(|a, b| (a.new - a.old).total_cmp(&(b.new - b.old)));
        let has_fall = |fall| changed.iter().any(|task| task.fall == Some(fall));
        let beyond_noise = ci95.is_some_and(|[_, high]| high < 0.0)
            || p_value.is_some_and(exact::is_significant)
            || has_fall(Fall::BeyondChance);
        let are_too_few = has_fall(Fall::Unjudged) || !exact::has_enough_runs(&trials);
        let cannot_tell = match (beyond_noise, is_separate) {
            (true, _) => None,
            (false, false) => Some(CannotTell::RunsNotSeparate),
            (false, true) => are_too_few.then_some(CannotTell::TooFewRuns),
        };
        let newly_failing = changed.iter().filter(|task| task.old == 1.0);
        let count = |label| {
            both()
                .flat_map(|(_, old, new)| old.iter().chain(new))
                .filter(|run| run.label == Some(label))
                .count()
        };
        let only = |here: &Runs<'_>, there: &Runs<'_>| {
            here.keys().filter(|id| !there.contains_key(*id)).map(|id| (*id).to_owned()).collect()
        };
        let spent = |of: fn(Usage) -> Option<f64>| {
            let mean = |runs: &[&RunResult]| {
                // A run in error may have stopped before its first request.
                let graded = runs.iter().filter(|run| run.label != Some(Label::Error));
                graded
                    .map(|run| of(run.usage?))
                    .collect::<Option<Vec<_>>>()
                    .map(|all| estimate::mean(all.into_iter()))
            };
            let tasks = both()
                .map(|(_, old, new)| Some(mean(old)?.zip(mean(new)?)))
                .collect::<Option<Vec<_>>>()?;
            let (old, new): (Vec<_>, Vec<_>) = tasks.into_iter().flatten().unzip();
            Some(Spent {
                old: estimate::mean(old.into_iter())?,
                new: estimate::mean(new.into_iter())?,
            })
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
            newly_failing: newly_failing.map(|task| task.task_id.clone()).collect(),
            changed,
            only_in_old: only(&old, &new),
            only_in_new: only(&new, &old),
            edited,
            unlike_settings,
            unlike_world: unlike_world(both().map(|(_, old, new)| [&old[..], new].concat())),
            input_tokens: spent(|usage| Some(usage.input_tokens? as f64)),
            output_tokens: spent(|usage| Some(usage.output_tokens? as f64)),
            cost_usd: spent(|usage| usage.cost_usd),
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

/// A store of the first release does not tell of a task's set-up.
fn have_one_definition<'a>(runs: impl Iterator<Item = &'a &'a RunResult> + Clone) -> bool {
    BTreeSet::from_iter(runs.clone().map(|run| &run.task_digest)).len() == 1
        && BTreeSet::from_iter(runs.filter_map(|run| run.setup_digest.as_ref())).len() <= 1
}

/// Takes the runs of each task, old and new.
fn unlike_world<'a>(tasks: impl Iterator<Item = Vec<&'a RunResult>>) -> WorldDifferences {
    let (mut worlds, mut has_other_budget) = (BTreeMap::new(), false);
    for runs in tasks {
        has_other_budget |= runs.iter().any(|run| run.max_calls != runs[0].max_calls);
        for run in runs {
            let parts: &mut Option<_> = worlds.entry(run.world.as_str()).or_default();
            *parts = parts.or(run.world_parts.as_deref());
        }
    }
    let mut differences = WorldDifferences::among(&worlds);
    differences.settings.extend(has_other_budget.then(|| "max_calls".into()));
    differences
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
