//! The exact conditional test of two batches' trials, stratified by task.
//!
//! If two agents are equal, a task's passes are as likely to fall on any of its runs, old or new. So
//! the new batch's share of them is hypergeometric, and its passes over all tasks are a sum of those.

use super::Tally;

/// A p-value up to this shows a drop. The interval takes the other half of 5%.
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
    let chance_of_worst = |Trials { old, new }: &Trials| {
        Tally { passes: old.runs, runs: old.runs + new.runs }.all_of(old.runs)
    };
    is_significant(tasks.iter().map(chance_of_worst).product())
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
mod tests {
    use asof_data::Chance;

    use super::{super::paired_interval, *};

    /// Passes and runs, before and now.
    fn trials([(old_passes, old_runs), (passes, runs)]: [(usize, usize); 2]) -> Trials {
        Trials { old: Tally { passes: old_passes, runs: old_runs }, new: Tally { passes, runs } }
    }

    /// Tries every way in which each task's passes could fall on its runs.
    fn by_counting(tasks: &[Trials]) -> f64 {
        let mut sums = vec![0];
        for Trials { old, new } in tasks {
            let ways = (0..1_u32 << (old.runs + new.runs))
                .filter(|way| way.count_ones() as usize == old.passes + new.passes);
            let counts = ways.map(|way| (way >> old.runs).count_ones() as usize);
            sums = counts.flat_map(|count| sums.iter().map(move |sum| sum + count)).collect();
        }
        let seen: usize = tasks.iter().map(|task| task.new.passes).sum();
        sums.iter().filter(|sum| **sum <= seen).count() as f64 / sums.len() as f64
    }

    #[test]
    fn the_p_value_agrees_with_counting_every_arrangement() {
        for chance in (0..200).map(Chance::seeded) {
            let tally = |n| {
                let runs = 1 + chance.nth(n).bits() as usize % 4;
                (chance.nth(n).of("passes").bits() as usize % (runs + 1), runs)
            };
            let tasks = [0, 2, 4].map(|n| trials([tally(n), tally(n + 1)]));
            assert!((p_of_drop(&tasks) - by_counting(&tasks)).abs() < 1e-12, "{tasks:?}");
        }
    }

    #[test]
    fn ten_thousand_runs_neither_overflow_nor_lose_precision() {
        // Both distributions are symmetric, and each pair of outcomes splits one in two.
        let one_task = |passes| vec![trials([(5001 - passes, 5000), (passes, 5000)])];
        let flips = |up, down| {
            [vec![trials([(0, 1), (1, 1)]); up], vec![trials([(1, 1), (0, 1)]); down]].concat()
        };
        for tasks in [one_task(2500), flips(2500, 2501)] {
            assert!((p_of_drop(&tasks) - 0.5).abs() < 1e-9);
        }
        for tasks in [one_task(1), flips(0, 5000)] {
            assert_eq!(p_of_drop(&tasks), NEGLIGIBLE);
        }
        assert_eq!(p_of_drop(&one_task(5000)), 1.0);
    }

    #[test]
    fn runs_are_enough_once_their_worst_outcome_is_significant() {
        for (tasks, old, new, enough) in [
            (5, 1, 1, false),
            (6, 1, 1, true),
            (1, 3, 3, false),
            (1, 4, 4, true),
            (1, 38, 1, false),
            (1, 39, 1, true),
            (1, 5000, 5000, true),
        ] {
            let all = |passes| vec![trials([(old, old), (passes, new)]); tasks];
            assert_eq!(has_enough_runs(&all(new)), enough, "{tasks} {old} {new}");
            assert_eq!(is_significant(p_of_drop(&all(0))), enough, "{tasks} {old} {new}");
        }
    }

    /// The share of comparisons that fail by the interval or the exact test. `chances` gives a task's
    /// chance to pass, before and now.
    fn failure_rate(
        (tasks, old, new): (usize, usize, usize),
        chances: impl Fn(usize) -> [f64; 2],
    ) -> f64 {
        const REPEATS: u64 = 1000;
        let fails = |chance: &Chance| {
            let mut draws = (0..).map(|n| chance.nth(n).fraction());
            let mut tally =
                |runs, p| (draws.by_ref().take(runs).filter(|draw| *draw < p).count(), runs);
            let all: Vec<_> = (0..tasks)
                .map(&chances)
                .map(|[before, now]| trials([tally(old, before), tally(new, now)]))
                .collect();
            let differences: Vec<_> =
                all.iter().map(|task| vec![task.new.rate() - task.old.rate()]).collect();
            paired_interval(&differences).is_some_and(|[_, high]| high < 0.0)
                || is_significant(p_of_drop(&all))
        };
        (0..REPEATS).map(Chance::seeded).filter(fails).count() as f64 / REPEATS as f64
    }

    #[test]
    fn equal_agents_fail_the_comparison_at_most_one_time_in_twenty() {
        let difficulties: [&[f64]; 4] =
            [&[0.5], &[0.9], &[0.2, 0.4, 0.6, 0.8], &[0.7, 1.0, 1.0, 0.0, 0.95]];
        let mut rates = Vec::new();
        for size in
            [(1, 30, 30), (5, 8, 8), (10, 1, 1), (20, 3, 3), (20, 1, 5), (20, 5, 1), (100, 1, 1)]
        {
            for chances in difficulties {
                let rate = failure_rate(size, |task| [chances[task % chances.len()]; 2]);
                assert!(rate <= 0.05, "{size:?} {chances:?}: {rate}");
                rates.push(rate);
            }
        }
        println!("{rates:?}, mean {}", rates.iter().sum::<f64>() / rates.len() as f64);
    }

    #[test]
    fn a_few_tasks_that_collapse_fail_the_comparison() {
        let rate = failure_rate((5, 8, 8), |task| [0.9, if task < 3 { 0.1 } else { 0.9 }]);
        println!("{rate}");
        assert!(rate > 0.95, "{rate}");
    }
}
