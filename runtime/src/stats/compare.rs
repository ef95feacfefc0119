//! Two batches on one world, paired by task.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use asof_gateway::trace::VERSION;
use serde::Serialize;

use super::{Report, clusters, estimate, ties, unlike_settings};
use crate::score::{Label, RunResult};

#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    version: u32,
    /// The tasks that both have. Each weighs the same, however many trials it has.
    pub(crate) tasks: usize,
    pub(crate) old_pass_rate: f64,
    pub(crate) new_pass_rate: f64,
    pub(crate) difference: f64,
    /// `None` with fewer than two independent clusters.
    pub(crate) ci95: Option<[f64; 2]>,
    pub(crate) beyond_noise: bool,
    pub(crate) beyond_max_drop: bool,
    /// The worst first.
    pub(crate) changed: Vec<Change>,
    pub(crate) only_in_old: Vec<String>,
    pub(crate) only_in_new: Vec<String>,
    /// Any difference may be due to these, and not to the agent.
    pub(crate) unlike_settings: BTreeSet<String>,
    /// Of both batches together. They count as not passed.
    pub(crate) unresolved: usize,
    pub(crate) error: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct Change {
    pub(crate) task_id: String,
    pub(crate) old: f64,
    pub(crate) new: f64,
}

impl Comparison {
    pub(crate) fn of(old: &Report, new: &Report, max_drop: Option<f64>) -> Result<Self> {
        let worlds: BTreeSet<_> = old.runs.iter().chain(&new.runs).map(|run| &run.world).collect();
        ensure!(
            worlds.len() <= 1,
            "the stores hold runs on different worlds, so their tasks cannot be paired"
        );
        let unlike_settings = unlike_settings(old.runs.iter().chain(&new.runs));
        let (old, new) = (by_task(old), by_task(new));
        let both = || old.iter().filter_map(|(id, old)| Some((*id, old, new.get(id)?)));
        let rekeyed = both().find(|(_, old, new)| {
            old.iter().chain(*new).any(|run| run.task_digest != old[0].task_digest)
        });
        if let Some((id, ..)) = rekeyed {
            anyhow::bail!(
                "the task `{id}` was edited between the two stores, so they are of different worlds"
            );
        }

        let rates = || {
            both().map(|(id, old, new)| Change {
                task_id: id.to_owned(),
                old: rate(old),
                new: rate(new),
            })
        };
        let means = estimate::mean(rates().map(|task| task.old))
            .zip(estimate::mean(rates().map(|task| task.new)));
        let Some((old_pass_rate, new_pass_rate)) = means else {
            anyhow::bail!("the stores have no task in common; generated tasks differ with --seed");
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
