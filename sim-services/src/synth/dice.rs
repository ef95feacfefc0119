//! A sequence of draws. Only exactly rounded arithmetic is used, so every platform draws alike.

use crate::Chance;

pub(super) struct Dice {
    chance: Chance,
    thrown: u64,
}

impl Dice {
    pub(super) fn new(chance: Chance) -> Self {
        Self { chance, thrown: 0 }
    }

    /// Dice whose draws do not depend on what these go on to draw.
    pub(super) fn split(&mut self) -> Self {
        Self::new(self.throw())
    }

    pub(super) fn fraction(&mut self) -> f64 {
        self.throw().fraction()
    }

    pub(super) fn below(&mut self, end: usize) -> usize {
        (self.fraction() * end as f64) as usize
    }

    /// Low numbers are common and high ones rare, as with words and customers.
    pub(super) fn skewed_below(&mut self, end: usize) -> usize {
        let even = self.fraction();
        ((even + 2.0 * even * even) / 3.0 * end as f64) as usize
    }

    pub(super) fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        low + self.fraction() * (high - low)
    }

    pub(super) fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    fn throw(&mut self) -> Chance {
        self.thrown += 1;
        self.chance.nth(self.thrown)
    }
}
