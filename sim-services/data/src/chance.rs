//! The one source of chance.
//!
//! A draw is a hash of the seed and of what it is for, not the next number of a stream. So no draw
//! depends on how many came before it, on thread timing, or on a library's version.

use std::collections::BTreeMap;

/// A seeded source of random values. Each purpose derives a source of its own.
#[derive(Clone, Copy, Debug)]
pub struct Chance([u8; 32]);

impl Chance {
    /// For where nothing is drawn.
    pub const UNUSED: Self = Self([0; 32]);

    pub fn seeded(seed: u64) -> Self {
        Self(blake3::hash(&seed.to_le_bytes()).into())
    }

    /// An independent source, for one purpose.
    pub fn of(self, purpose: &str) -> Self {
        Self(blake3::keyed_hash(&self.0, purpose.as_bytes()).into())
    }

    pub fn nth(self, n: u64) -> Self {
        self.of(&n.to_string())
    }

    pub fn bits(self) -> u64 {
        self.0.iter().take(8).fold(0, |bits, byte| bits << 8 | u64::from(*byte))
    }

    /// Uniform in `[0, 1)`.
    pub fn fraction(self) -> f64 {
        (self.bits() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Each item's place depends on its own name alone.
    pub fn shuffle<T>(self, items: &mut [T], name: impl Fn(&T) -> &str) {
        items.sort_by_cached_key(|item| self.of(name(item)).bits());
    }
}

/// A run's draws. Each depends on nothing but the run's seed, the tool, the target and how
/// often that pair was tried before.
#[derive(Clone, Debug)]
pub struct Draws {
    chance: Chance,
    attempts: BTreeMap<u64, u64>,
}

impl Draws {
    pub fn new(chance: Chance) -> Self {
        Self { chance, attempts: BTreeMap::new() }
    }

    /// Whether a draw has been made for this pair.
    pub fn has_tried(&self, tool: &str, target: &str) -> bool {
        self.attempts.contains_key(&self.chance.of(tool).of(target).bits())
    }

    pub fn next(&mut self, tool: &str, target: &str) -> Chance {
        let chance = self.chance.of(tool).of(target);
        let attempt = self.attempts.entry(chance.bits()).or_default();
        *attempt += 1;
        chance.nth(*attempt)
    }
}
