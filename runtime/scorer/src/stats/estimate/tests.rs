use asof_data::Chance;

use super::*;

fn close(actual: f64, expected: f64, within: f64) {
    assert!((actual - expected).abs() < within, "{actual} is not {expected}");
}

#[test]
fn the_estimators_agree_with_counting_every_subset() {
    for runs in 1..=8 {
        for (passes, k) in (0..=runs).flat_map(|passes| (1..=runs).map(move |k| (passes, k))) {
            let passed = (1_u32 << passes) - 1;
            let subsets = || (0..1_u32 << runs).filter(|subset| subset.count_ones() as usize == k);
            let share =
                |holds: &dyn Fn(u32) -> bool| mean(subsets().map(|s| f64::from(holds(s)))).unwrap();
            close(Tally { passes, runs }.any_of(k), share(&|subset| subset & passed != 0), 1e-12);
            close(Tally { passes, runs }.all_of(k), share(&|subset| subset & !passed == 0), 1e-12);
        }
    }
}

/// Wilson's bounds are the rates at which the score test just rejects; these are found by bisection.
fn by_inverting_the_score_test(rate: f64, size: f64) -> [f64; 2] {
    [0.0, 1.0].map(|mut outside: f64| {
        let mut inside = rate;
        for _ in 0..60 {
            let p = (inside + outside) / 2.0;
            *if (rate - p).abs() <= Z * (p * (1.0 - p) / size).sqrt() {
                &mut inside
            } else {
                &mut outside
            } = p;
        }
        inside
    })
}

#[test]
fn copies_of_a_run_add_nothing_to_the_plain_wilson_interval() {
    for (passing, tasks, copies) in [(81, 263, 1), (0, 20, 1), (20, 20, 8), (7, 10, 1), (7, 10, 8)]
    {
        let tally = |task| Tally { passes: if task < passing { copies } else { 0 }, runs: copies };
        let interval = clustered_wilson(&(0..tasks).map(tally).collect::<Vec<_>>()).unwrap();
        let expected =
            by_inverting_the_score_test(f64::from(passing) / f64::from(tasks), tasks.into());
        interval
            .into_iter()
            .zip(expected)
            .for_each(|(actual, expected)| close(actual, expected, 1e-9));
    }
    assert_eq!(clustered_wilson(&[Tally { passes: 3, runs: 8 }]), None);
}

#[test]
fn students_percentile_leaves_its_share_in_the_tails() {
    for degrees_of_freedom in [1, 2, 3, 5, 10, 99] {
        // With t = √v · tan θ, the density is in proportion to cos θ to the power v - 1.
        let area = |up_to: f64| {
            (0..20_000)
                .map(|n| {
                    (up_to * (f64::from(n) + 0.5) / 2e4).cos().powi(degrees_of_freedom - 1) * up_to
                })
                .sum::<f64>()
        };
        let angle =
            (t_critical(degrees_of_freedom as usize) / f64::from(degrees_of_freedom).sqrt()).atan();
        close(area(angle) / area(std::f64::consts::FRAC_PI_2), 0.95, 2e-4);
    }
}

/// A task's chance of passing, from a uniform draw; and the mean of that chance.
type Population = (fn(f64) -> f64, f64);

const POPULATIONS: [Population; 5] = [
    (|_| 0.5, 0.5),
    (|u| u, 0.5),
    (|u| if u < 0.7 { 0.98 } else { 0.05 }, 0.701),
    (|u| 1.0 - u.powi(9), 0.9),
    (|u| u.powi(3), 0.25),
];

fn trials(rate: f64, runs: usize, chance: Chance) -> Tally {
    Tally {
        passes: (0..runs).filter(|trial| chance.nth(*trial as u64).fraction() < rate).count(),
        runs,
    }
}

#[test]
fn the_interval_covers_the_true_rate() {
    for (index, (difficulty, truth)) in POPULATIONS.into_iter().enumerate() {
        for (tasks, runs) in [(100, 8), (100, 1), (20, 4), (10, 8)] {
            let covers = |batch: &u64| {
                let chance = Chance::seeded(*batch).nth(index as u64);
                let task =
                    |task| trials(difficulty(chance.nth(task).fraction()), runs, chance.nth(task));
                let [low, high] =
                    clustered_wilson(&(0..tasks).map(task).collect::<Vec<_>>()).unwrap();
                (low..=high).contains(&truth)
            };
            let covered = (0..1000).filter(covers).count();
            println!("population {index}, {tasks} tasks x {runs}: covered {covered} of 1000");
            assert!(covered >= 930, "population {index}, {tasks} tasks x {runs}: {covered}");
        }
    }
}

/// In how many of 1,000 pairs of batches the interval lies wholly below zero.
fn drops_flagged((difficulty, truth): Population, drop: f64, runs: usize) -> usize {
    let flags = |batch: &u64| {
        let difference = |task| {
            let chance = Chance::seeded(*batch).nth(task);
            let old = difficulty(chance.fraction());
            let [old, new] = [("old", old), ("new", old * (1.0 - drop / truth))]
                .map(|(side, rate)| trials(rate, runs, chance.of(side)));
            vec![(new.passes as f64 - old.passes as f64) / runs as f64]
        };
        paired_interval(&(0..100).map(difference).collect::<Vec<_>>()).unwrap()[1] < 0.0
    };
    (0..1000).filter(flags).count()
}

#[test]
fn a_comparison_spares_equal_agents_and_catches_a_drop_of_twenty_points() {
    for (index, population) in POPULATIONS.into_iter().enumerate() {
        for (runs, least_caught) in [(1, 800), (4, 990)] {
            let [spurious, caught] = [0.0, 0.2].map(|drop| drops_flagged(population, drop, runs));
            println!(
                "population {index}, {runs} trial(s): flagged {spurious} equal, caught {caught} of 1000"
            );
            assert!(
                spurious <= 50 && caught >= least_caught,
                "population {index}, {runs}: {spurious}, {caught}"
            );
        }
    }
}
