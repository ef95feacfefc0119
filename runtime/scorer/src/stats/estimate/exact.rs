//! The exact conditional test of two batches' trials, stratified by task.
//!
//! If two agents are equal, a task's passes are as likely to fall on any of its runs, old or new. So
//! the new batch's share of them is hypergeometric, and its passes over all tasks are a sum of those.

use serde::Serialize;

use super::Tally;

/// A p-value up to this shows a drop. With the interval and the tests of single tasks, equal agents
/// fail less than 5% of the time, as the simulation below checks.
const SIGNIFICANCE: f64 = 0.025;
/// Tails of less probability are cut off, which keeps a distribution about 20 deviations wide.
const NEGLIGIBLE: f64 = 1e-30;

/// One task's runs in both batches. Each batch has at least one.
#[derive(Clone, Copy, Debug)]
pub(in crate::stats) struct Trials {
    pub(in crate::stats) old: Tally,
    pub(in crate::stats) new: Tally,
}

/// The chance that an equal agent would have this few passes, or fewer. One too small to compute is
/// given as `NEGLIGIBLE`.
pub(in crate::stats) fn p_of_drop(tasks: &[Trials]) -> f64 {
    let none = Distribution { least: 0, chances: vec![1.0] };
    let sum = tasks.iter().fold(none, |sum, task| sum.plus(&Distribution::of_new_passes(*task)));
    let seen: usize = tasks.iter().map(|task| task.new.passes).sum();
    let tail = sum.chances.iter().take((seen + 1).saturating_sub(sum.least));
    (tail.sum::<f64>() / sum.chances.iter().sum::<f64>()).clamp(NEGLIGIBLE, 1.0)
}

pub(in crate::stats) fn is_significant(p: f64) -> bool {
    // The slack keeps a p-value of exactly 1/40 from tipping over by rounding.
    p <= SIGNIFICANCE + 1e-12
}

/// Whether the worst outcome of so many runs, a fall from all passes to none, would be significant.
pub(in crate::stats) fn has_enough_runs(tasks: &[Trials]) -> bool {
    is_significant(tasks.iter().map(chance_of_worst).product())
}

fn chance_of_worst(Trials { old, new }: &Trials) -> f64 {
    Tally { passes: old.runs, runs: old.runs + new.runs }.all_of(old.runs)
}

/// What one task's own trials say of a fall in its pass rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fall {
    BeyondChance,
    /// Its trials are too few to tell, or are not separate.
    Unjudged,
    WithinChance,
}

impl Fall {
    /// Judges one of so many `tasks`, with Bonferroni's correction. `None` if it did not fall.
    pub(in crate::stats) fn of(task: Trials, tasks: usize) -> Option<Self> {
        (task.new.rate() < task.old.rate()).then_some(())?;
        let (p, corrected) = (p_of_drop(&[task]), |p: f64| is_significant(p * tasks as f64));
        Some(match corrected(p) {
            true => Self::BeyondChance,
            // It would count if it were the only task, or no fall of it could count.
            false if is_significant(p) || !corrected(chance_of_worst(&task)) => Self::Unjudged,
            false => Self::WithinChance,
        })
    }
}

/// The chances of a count's values, from `least` up.
struct Distribution {
    least: usize,
    chances: Vec<f64>,
}

impl Distribution {
    /// Each chance is reached from its neighbour's, outward from the likeliest, so none overflows.
    fn of_new_passes(Trials { old, new }: Trials) -> Self {
        let passes = old.passes + new.passes;
        let (least, most) = (passes.saturating_sub(old.runs), passes.min(new.runs));
        let likeliest =
            ((passes + 1) * (new.runs + 1) / (old.runs + new.runs + 2)).clamp(least, most);
        // The chance of `count + 1` over that of `count`.
        let step = |count: usize| {
            (passes - count) as f64 * (new.runs - count) as f64
                / ((count + 1) as f64 * (old.runs + count + 1 - passes) as f64)
        };
        let mut chances = vec![1.0; most - least + 1];
        for count in likeliest..most {
            chances[count + 1 - least] = chances[count - least] * step(count);
        }
        for count in (least..likeliest).rev() {
            chances[count - least] = chances[count + 1 - least] / step(count);
        }
        let total: f64 = chances.iter().sum();
        chances.iter_mut().for_each(|chance| *chance /= total);
        Self { least, chances }.trimmed()
    }

    /// The distribution of the sum of two independent counts.
    fn plus(&self, other: &Self) -> Self {
        let mut chances = vec![0.0; self.chances.len() + other.chances.len() - 1];
        for (shift, theirs) in other.chances.iter().enumerate() {
            for (sum, ours) in chances[shift..].iter_mut().zip(&self.chances) {
                *sum += ours * theirs;
            }
        }
        Self { least: self.least + other.least, chances }.trimmed()
    }

    fn trimmed(mut self) -> Self {
        let counts = |chance: &f64| *chance >= NEGLIGIBLE;
        self.chances.truncate(self.chances.iter().rposition(counts).map_or(1, |last| last + 1));
        let first = self.chances.iter().position(counts).unwrap_or(0);
        self.chances.drain(..first);
        Self { least: self.least + first, ..self }
    }
}

#[cfg(test)]
mod tests;
