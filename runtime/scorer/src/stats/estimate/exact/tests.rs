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

/// The share of comparisons that fail by the interval or an exact test. `chances` gives a task's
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
            || all.iter().any(|task| Fall::of(*task, tasks) == Some(Fall::BeyondChance))
    };
    (0..REPEATS).map(Chance::seeded).filter(fails).count() as f64 / REPEATS as f64
}

#[test]
fn equal_agents_fail_the_comparison_at_most_one_time_in_twenty() {
    let difficulties: [&[f64]; 4] =
        [&[0.5], &[0.9], &[0.2, 0.4, 0.6, 0.8], &[0.7, 1.0, 1.0, 0.0, 0.95]];
    let mut rates = Vec::new();
    for size in [
        (1, 30, 30),
        (3, 100, 100),
        (10, 30, 30),
        (50, 8, 8),
        (5, 8, 8),
        (10, 1, 1),
        (20, 3, 3),
        (20, 1, 5),
        (20, 5, 1),
        (100, 1, 1),
    ] {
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

#[test]
fn one_task_of_fifty_that_collapses_is_always_caught() {
    let others: [fn(usize) -> [f64; 2]; 3] = [|_| [1.0; 2], |_| [0.5; 2], |_| [0.3, 0.9]];
    for other in others {
        let rate =
            failure_rate((50, 8, 8), |task| if task == 0 { [1.0, 0.0] } else { other(task) });
        assert_eq!(rate, 1.0);
    }
}

#[test]
fn a_fall_is_judged_only_where_the_trials_can_tell() {
    for (before, now, runs, tasks, fall) in [
        (8, 0, 8, 321, Some(Fall::BeyondChance)),
        (8, 0, 8, 322, Some(Fall::Unjudged)),
        (8, 3, 8, 1, Some(Fall::BeyondChance)),
        (8, 3, 8, 50, Some(Fall::Unjudged)),
        (8, 7, 8, 50, Some(Fall::WithinChance)),
        (3, 2, 3, 1, Some(Fall::Unjudged)),
        (1, 0, 1, 50, Some(Fall::Unjudged)),
        (0, 1, 1, 50, None),
        (4, 4, 8, 50, None),
    ] {
        let task = trials([(before, runs), (now, runs)]);
        assert_eq!(Fall::of(task, tasks), fall, "{task:?} of {tasks}");
    }
}
