//! The credentials that were met last, in a set whose search takes no longer for holding many.

use std::{
    collections::BTreeMap,
    ops::{Bound, Range},
};

/// A shorter value would also be found in ordinary text.
pub(super) const MIN_DISTINCT_BYTES: usize = 8;
/// Past either limit, the older half is forgotten.
const MAX_VALUES: usize = 8192;
const MAX_BYTES: usize = 4 << 20;
const FILTER_BITS: u32 = 18;

/// Texts of at least [`MIN_DISTINCT_BYTES`].
#[derive(Clone, Debug, Default)]
pub(super) struct Recent {
    /// Each with the turn at which it was last added.
    values: BTreeMap<Box<[u8]>, u64>,
    /// A bit for the hash of each value's first bytes.
    filter: Vec<u64>,
    turn: u64,
    bytes: usize,
}

/// The word and the bit of the filter for a text that begins so.
fn slot(start: &[u8; MIN_DISTINCT_BYTES]) -> (usize, u64) {
    let hash = u64::from_le_bytes(*start).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - FILTER_BITS);
    (hash as usize / 64, 1 << (hash % 64))
}

impl Recent {
    pub(super) fn add(&mut self, value: &[u8]) {
        let Some((word, bit)) = value.first_chunk().map(slot) else { return };
        if self.values.len() >= MAX_VALUES || self.bytes > MAX_BYTES {
            let mut all = Vec::from_iter(std::mem::take(self).values);
            all.sort_unstable_by_key(|(_, turn)| *turn);
            all[all.len().div_ceil(2)..].iter().for_each(|(value, _)| self.add(value));
        }
        self.filter.resize((1 << FILTER_BITS) / 64, 0);
        self.filter[word] |= bit;
        self.turn += 1;
        if self.values.insert(value.into(), self.turn).is_none() {
            self.bytes += value.len();
        }
    }

    pub(super) fn remove(&mut self, value: &[u8]) {
        if self.values.remove(value).is_some() {
            self.bytes -= value.len();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub(super) fn contains(&self, value: &str) -> bool {
        self.values.contains_key(value.as_bytes())
    }

    /// At each place of the text, in order, the longest value that begins there.
    pub(super) fn find_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let text = if self.is_empty() { &[] } else { text.as_bytes() };
        text.windows(MIN_DISTINCT_BYTES).enumerate().filter_map(move |(at, start)| {
            let (word, bit) = slot(start.first_chunk()?);
            (self.filter[word] & bit != 0).then_some(())?;
            Some(at..at + self.longest_prefix(&text[at..])?)
        })
    }

    fn longest_prefix(&self, mut text: &[u8]) -> Option<usize> {
        while text.len() >= MIN_DISTINCT_BYTES {
            let mut earlier =
                self.values.range::<[u8], _>((Bound::Unbounded, Bound::Included(text)));
            let (value, _) = earlier.next_back()?;
            let shared = value.iter().zip(text).take_while(|(a, b)| a == b).count();
            if shared == value.len() {
                return Some(shared);
            }
            text = &text[..shared];
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_value_is_found_and_the_oldest_are_forgotten() {
        let mut recent = Recent::default();
        (0..=MAX_VALUES).for_each(|n| recent.add(format!("value-{n:04}").as_bytes()));
        recent.add(b"value-8000-long");
        let found = Vec::from_iter(recent.find_in("value-0001 value-8000-lost value-8000-long"));
        assert_eq!(found, [11..21, 27..42]);
    }
}
