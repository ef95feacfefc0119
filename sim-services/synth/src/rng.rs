//! Random numbers. Only exactly rounded arithmetic is used, so they are equal on every platform.

use asof_data::Chance;

/// A reproducible sequence of random draws.
pub(crate) struct SeededRng {
    chance: Chance,
    draws: u64,
}

impl SeededRng {
    pub(crate) fn new(chance: Chance) -> Self {
        Self { chance, draws: 0 }
    }

    /// A new sequence that is independent of later draws from this one.
    pub(crate) fn split(&mut self) -> Self {
        Self::new(self.next_chance())
    }

    pub(crate) fn fraction(&mut self) -> f64 {
        self.next_chance().fraction()
    }

    pub(crate) fn below(&mut self, end: usize) -> usize {
        (self.fraction() * end as f64) as usize
    }

    /// Low numbers are common and high ones rare, as with words and customers.
    pub(crate) fn skewed_below(&mut self, end: usize) -> usize {
        let even = self.fraction();
        ((even + 2.0 * even * even) / 3.0 * end as f64) as usize
    }

    pub(crate) fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        low + self.fraction() * (high - low)
    }

    pub(crate) fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    fn next_chance(&mut self) -> Chance {
        self.draws += 1;
        self.chance.nth(self.draws)
    }
}
