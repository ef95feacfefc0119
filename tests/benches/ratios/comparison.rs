//! Times two pieces of work in turn, so that whatever else the machine is doing weighs on both.

use std::{fmt, time::Instant};

pub(crate) struct Comparison {
    title: String,
    unit: &'static str,
    /// The figures of the subject and of the baseline, in each round.
    rounds: Vec<[f64; 2]>,
}

impl Comparison {
    /// One more round comes first, and is not counted.
    pub(crate) fn of(title: &str, rounds: usize, subject: impl Fn(), baseline: impl Fn()) -> Self {
        let sides: [&dyn Fn(); 2] = [&subject, &baseline];
        let round = |number: usize| {
            let mut millis = [0.0; 2];
            for side in [number % 2, 1 - number % 2] {
                let start = Instant::now();
                sides[side]();
                millis[side] = start.elapsed().as_secs_f64() * 1e3;
            }
            millis
        };
        round(0);
        Self::of_figures(title, "ms", (0..rounds).map(round))
    }

    pub(crate) fn of_figures(
        title: &str,
        unit: &'static str,
        rounds: impl IntoIterator<Item = [f64; 2]>,
    ) -> Self {
        Self { title: title.to_owned(), unit, rounds: rounds.into_iter().collect() }
    }

    /// For one item, where the two sides did different numbers of them.
    pub(crate) fn each(mut self, counts: [usize; 2]) -> Self {
        self.rounds
            .iter_mut()
            .for_each(|round| *round = [0, 1].map(|side| round[side] / counts[side] as f64));
        self
    }

    /// The cost of one more item, from the difference between doing few and doing many.
    pub(crate) fn marginal(
        title: &str,
        rounds: usize,
        sizes: [usize; 2],
        subject: impl Fn(usize),
        baseline: impl Fn(usize),
    ) -> Self {
        let [few, mut many] =
            sizes.map(|size| Self::of(title, rounds, || subject(size), || baseline(size)));
        for (many, few) in many.rounds.iter_mut().zip(few.rounds) {
            *many = [0, 1].map(|side| (many[side] - few[side]) / (sizes[1] - sizes[0]) as f64);
        }
        many
    }

    fn quartiles(&self, of: impl Fn(&[f64; 2]) -> f64) -> [f64; 3] {
        let mut values: Vec<_> = self.rounds.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        [1, 2, 3].map(|quarter| values[values.len() * quarter / 4])
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, ratio, high] = self.quartiles(|[subject, baseline]| subject / baseline);
        let [subject, baseline] = [0, 1].map(|side| self.quartiles(|round| round[side])[1]);
        let (title, unit, rounds) = (&self.title, self.unit, self.rounds.len());
        write!(f, "{title}: {ratio:.2}x (quartiles {low:.2} to {high:.2}; ")?;
        write!(f, "medians {subject:.2} {unit} and {baseline:.2} {unit}; {rounds} rounds)")
    }
}
