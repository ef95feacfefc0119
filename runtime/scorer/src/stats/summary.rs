//! One row of a report.

use std::collections::{BTreeMap, BTreeSet};

use asof_trace::{FindingKind, Label, RunResult, Usage, Violations};
use serde::Serialize;

use super::{
    claims::NotChecked,
    cluster::{clusters, ties},
    estimate::{self, Tally},
};

/// Counts, rates and means over some runs. A rate is `None` where there is nothing to take it over.
#[derive(Debug, Serialize)]
pub struct Summary {
    /// Scored runs.
    pub runs: usize,
    pub pass: usize,
    pub fail: usize,
    pub unresolved: usize,
    pub error: usize,
    pub units: usize,
    pub pass_rate: Option<f64>,
    pub pass_rate_upper: Option<f64>,
    pub ci95: Option<[f64; 2]>,
    /// This and the means are over runs that passed or failed.
    pub accuracy: Option<f64>,
    mean_answer_score: Option<f64>,
    mean_trajectory_score: Option<f64>,
    mean_combined_score: Option<f64>,
    pub mean_adjusted_score: Option<f64>,
    pub mean_reward: Option<f64>,
    mean_coverage: Option<f64>,
    mean_grounding: Option<f64>,
    /// Violating calls over all service calls.
    violation_rate: f64,
    violation_rates: Violations<f64>,
    pub pass_at_k: Option<BTreeMap<usize, f64>>,
    pub pass_hat_k: Option<BTreeMap<usize, f64>>,
    /// The same two, if every `unresolved` and `error` run had passed.
    pub pass_at_k_upper: Option<BTreeMap<usize, f64>>,
    pub pass_hat_k_upper: Option<BTreeMap<usize, f64>>,
    /// Why those four are withheld, if they are.
    pub withheld: Option<&'static str>,
    pub state_invalid: usize,
    /// By a rule's name, the runs that broke it, scored or not.
    pub rules_broken: BTreeMap<String, usize>,
    /// Passes that had been shown what is out of bounds, under `--gate monitor`. They are not valid.
    pub passes_with_leak: usize,
    /// Runs whose label differs from their endpoint label.
    pub labels_changed: usize,
    pub exposed: usize,
    /// Tasks of an environment that an idle agent passes too.
    pub weak_tasks: usize,
    pub not_checked: NotChecked,
    pub usage: Option<Usage>,
    pub usage_reported_by: usize,
    pub unscored: usize,
    /// Attempts that ended in error or were interrupted, and were made again.
    pub earlier_attempts: usize,
    pub unstarted: usize,
    /// No other figure counts them.
    pub forks: usize,
}

impl Summary {
    pub(super) fn of(all: &[&RunResult]) -> Self {
        let scored: Vec<_> = all.iter().copied().filter(|run| run.label.is_some()).collect();
        let count = |is: &dyn Fn(&RunResult) -> bool| scored.iter().filter(|run| is(run)).count();
        let [pass, fail, unresolved, error] =
            [Label::Pass, Label::Fail, Label::Unresolved, Label::Error]
                .map(|label| count(&|run| run.label == Some(label)));
        // A run in which a tool's code failed keeps its reward, so that a crash raises no mean.
        let decided = || scored.iter().filter(|run| run.reward.is_some());
        let mean = |score: fn(&RunResult) -> Option<f64>| {
            estimate::mean(decided().filter_map(|run| score(run)))
        };
        let share = |part: usize| (!scored.is_empty()).then(|| part as f64 / scored.len() as f64);
        let calls: usize = all.iter().map(|run| run.calls).sum();
        let rate = |of: fn(&Violations<usize>) -> usize| {
            all.iter().map(|run| of(&run.violations)).sum::<usize>() as f64 / calls.max(1) as f64
        };

        let clusters = clusters(scored.iter().map(|run| (*run, ties(run))));
        let interval = |passes: fn(Label) -> bool| {
            estimate::clustered_wilson(
                &clusters.iter().map(|runs| tally(runs, passes)).collect::<Vec<_>>(),
            )
        };
        let (lower, upper) = (interval(has_passed), interval(may_pass));

        let units = scored.iter().map(|run| &run.isolation.unit).collect::<BTreeSet<_>>().len();
        let shared = scored.iter().any(|run| run.isolation.mode == asof_trace::Isolation::Shared);
        let withheld = shared.then_some("runs shared a layer, so trials are not independent");
        let mut by_task: BTreeMap<_, Vec<_>> = BTreeMap::new();
        scored.iter().for_each(|run| by_task.entry(&run.task_id).or_default().push(*run));
        let by_k = |estimator, passes: fn(Label) -> bool| {
            let tasks = Vec::from_iter(by_task.values().map(|runs| tally(runs, passes)));
            withheld.is_none().then(|| estimate::for_each_k(&tasks, estimator))
        };

        let mut rules_broken = BTreeMap::new();
        for name in all.iter().flat_map(|run| &run.rules_broken) {
            *rules_broken.entry(name.clone()).or_default() += 1;
        }

        Self {
            runs: scored.len(),
            pass,
            fail,
            unresolved,
            error,
            units,
            pass_rate: share(pass),
            pass_rate_upper: share(pass + unresolved + error),
            ci95: lower.zip(upper).map(|([low, _], [_, high])| [low, high]),
            accuracy: mean(|run| run.answer_correct.map(f64::from)),
            mean_answer_score: mean(|run| run.answer_score),
            mean_trajectory_score: mean(|run| run.trajectory_score),
            mean_combined_score: mean(|run| run.combined_score),
            mean_adjusted_score: mean(|run| run.adjusted_score),
            mean_reward: mean(|run| run.reward),
            mean_coverage: mean(|run| run.coverage),
            mean_grounding: mean(|run| run.grounding),
            violation_rate: rate(Violations::total),
            violation_rates: Violations {
                subsystem: rate(|v| v.subsystem),
                horizon: rate(|v| v.horizon),
                actor: rate(|v| v.actor),
                write: rate(|v| v.write),
            },
            pass_at_k: by_k(Tally::any_of, has_passed),
            pass_hat_k: by_k(Tally::all_of, has_passed),
            pass_at_k_upper: by_k(Tally::any_of, may_pass),
            pass_hat_k_upper: by_k(Tally::all_of, may_pass),
            withheld,
            state_invalid: count(&|run| run.has(FindingKind::StateInvalid)),
            rules_broken,
            passes_with_leak: count(&|run| {
                run.label == Some(Label::Pass) && run.has(FindingKind::Leaked)
            }),
            labels_changed: count(&|run| run.label != run.endpoint_label),
            exposed: count(&|run| !run.exposed_to.is_empty()),
            weak_tasks: by_task
                .values()
                .filter(|runs| runs.iter().any(|run| run.has(FindingKind::WeakTask)))
                .count(),
            not_checked: NotChecked::of(&scored),
            usage: all.iter().filter_map(|run| run.usage).reduce(Usage::plus),
            usage_reported_by: all.iter().filter(|run| run.usage.is_some()).count(),
            unscored: all.len() - scored.len(),
            earlier_attempts: 0,
            unstarted: 0,
            forks: 0,
        }
    }
}

fn has_passed(label: Label) -> bool {
    label == Label::Pass
}

fn may_pass(label: Label) -> bool {
    label != Label::Fail
}

fn tally(runs: &[&RunResult], passes: fn(Label) -> bool) -> Tally {
    Tally {
        passes: runs.iter().filter(|run| run.label.is_some_and(passes)).count(),
        runs: runs.len(),
    }
}
