//! The estimators, on plain counts.

pub(super) mod exact;

use std::collections::BTreeMap;

/// The 97.5th percentile of the standard normal distribution.
const Z: f64 = 1.959_963_984_540_054;

/// The passes among the runs of one task, or of one cluster.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tally {
    pub(super) passes: usize,
    pub(super) runs: usize,
}

impl Tally {
    pub(super) fn rate(self) -> f64 {
        self.passes as f64 / self.runs as f64
    }

    /// pass@k: the chance that some of `k` runs, drawn without replacement, passed.
    pub(super) fn any_of(self, k: usize) -> f64 {
        1.0 - Self { passes: self.runs - self.passes, ..self }.all_of(k)
    }

    /// pass^k: the chance that all of `k` runs, drawn without replacement, passed.
    pub(super) fn all_of(self, k: usize) -> f64 {
        (0..k)
            .map(|drawn| self.passes.saturating_sub(drawn) as f64 / (self.runs - drawn) as f64)
            .product()
    }
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// The mean over tasks, for each `k` that every task has the runs for. Past 64, only for powers of
/// two and for the last.
pub(super) fn for_each_k(
    tasks: &[Tally],
    estimator: fn(Tally, usize) -> f64,
) -> BTreeMap<usize, f64> {
    let max_k = tasks.iter().map(|task| task.runs).min().unwrap_or(0);
    let ks = (1..=max_k).filter(|k| *k <= 64 || k.is_power_of_two() || *k == max_k);
    ks.filter_map(|k| Some((k, mean(tasks.iter().map(|task| estimator(*task, k)))?))).collect()
}

/// Wilson's 95% interval on the effective sample size. `None` with fewer than two clusters.
pub(super) fn clustered_wilson(clusters: &[Tally]) -> Option<[f64; 2]> {
    if clusters.len() < 2 {
        return None;
    }
    let sum = |of: &dyn Fn(f64, f64) -> f64| {
        clusters.iter().map(|c| of(c.passes as f64, c.runs as f64)).sum::<f64>()
    };
    let runs = sum(&|_, runs| runs);
    let rate = sum(&|passes, _| passes) / runs;
    // The effective sample size if the runs in each cluster always agreed. It is used when the data
    // show no variance.
    let min_size = runs.powi(2) / sum(&|_, runs| runs.powi(2));
    let variance = sum(&|passes, runs| (passes - rate * runs).powi(2)) / runs.powi(2);
    let observed = if rate == 0.0 || rate == 1.0 {
        min_size
    } else {
        (rate * (1.0 - rate) / variance).min(runs)
    };
    // With few clusters the variance is poorly estimated: they may lack the rare task that always
    // fails. So one such cluster is assumed, and the gain from repeated runs is discounted by
    // Student's t. Clusters of one run count in full.
    let count = clusters.len() as f64;
    let observed = count / ((count - 1.0) / observed + 1.0 / min_size);
    let size =
        (observed * (Z / t_critical(clusters.len() - 1)).powi(2)).max(min_size.min(observed));

    let (centre, scale) = (rate + Z * Z / (2.0 * size), 1.0 + Z * Z / size);
    let half = Z * (rate * (1.0 - rate) / size + Z * Z / (4.0 * size * size)).sqrt();
    Some([((centre - half) / scale).clamp(0.0, rate), ((centre + half) / scale).clamp(rate, 1.0)])
}

/// The 95% interval of the mean of paired differences, each from -1 to 1, given by cluster.
pub(super) fn paired_interval(clusters: &[Vec<f64>]) -> Option<[f64; 2]> {
    let difference = mean(clusters.iter().flatten().copied()).filter(|_| clusters.len() >= 2)?;
    let (count, tasks) =
        (clusters.len() as f64, clusters.iter().map(Vec::len).sum::<usize>() as f64);
    let squares: f64 = clusters
        .iter()
        .map(|cluster| cluster.iter().map(|d| d - difference).sum::<f64>().powi(2))
        .sum();
    // Adding 1 assumes one more task that flipped, so that a few tasks that happen to agree do not
    // give an interval of zero width.
    let half =
        t_critical(clusters.len() - 1) * (squares * count / (count - 1.0) + 1.0).sqrt() / tasks;
    Some([(difference - half).max(-1.0), (difference + half).min(1.0)])
}

/// The 97.5th percentile of Student's t: exact for 1 and 2 degrees of freedom, then by the
/// Cornish-Fisher expansion.
fn t_critical(degrees_of_freedom: usize) -> f64 {
    match degrees_of_freedom {
        0 | 1 => (std::f64::consts::PI * 0.475).tan(),
        2 => 0.95 * (2.0_f64 / (1.0 - 0.95 * 0.95)).sqrt(),
        _ => {
            let (v, z) = (degrees_of_freedom as f64, |power| Z.powi(power));
            Z + (z(3) + Z) / (4.0 * v)
                + (5.0 * z(5) + 16.0 * z(3) + 3.0 * Z) / (96.0 * v.powi(2))
                + (3.0 * z(7) + 19.0 * z(5) + 17.0 * z(3) - 15.0 * Z) / (384.0 * v.powi(3))
                + (79.0 * z(9) + 776.0 * z(7) + 1482.0 * z(5) - 1920.0 * z(3) - 945.0 * Z)
                    / (92160.0 * v.powi(4))
        }
    }
}

#[cfg(test)]
mod tests;
