//! A set of small numbers.

use std::iter;

use serde::{Deserialize, Serialize};

/// One bit for each number below the set's size.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn of(size: usize, numbers: impl IntoIterator<Item = usize>) -> Self {
        let mut bits = Self(vec![0; size.div_ceil(64)]);
        numbers.into_iter().for_each(|number| bits.insert(number));
        bits
    }

    pub fn insert(&mut self, number: usize) {
        self.0[number / 64] |= 1 << (number % 64);
    }

    pub fn remove(&mut self, number: usize) {
        self.0[number / 64] &= !(1 << (number % 64));
    }

    pub fn size(&self) -> usize {
        self.0.len() * 64
    }

    #[inline]
    pub fn has(&self, number: usize) -> bool {
        self.0[number / 64] >> (number % 64) & 1 == 1
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|block| *block == 0)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|block| block.count_ones() as usize).sum()
    }

    pub fn intersect(&mut self, other: &Self) {
        intersect(&mut self.0, &other.0);
    }

    /// The numbers from `start` on, in order.
    pub fn into_numbers(self, start: usize) -> impl Iterator<Item = usize> {
        let blocks = self.0.into_iter().enumerate().skip(start / 64);
        blocks.flat_map(|(at, block)| ones(at, block)).skip_while(move |number| *number < start)
    }
}

pub fn intersect(blocks: &mut [u64], others: &[u64]) {
    blocks.iter_mut().zip(others).for_each(|(block, other)| *block &= other);
}

/// The numbers in the block at this place.
pub fn ones(at: usize, mut block: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lowest = (block != 0).then_some(block.trailing_zeros())?;
        block &= block - 1;
        Some(at * 64 + lowest as usize)
    })
}
