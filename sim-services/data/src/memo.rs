//! Results that are worth keeping, within a bound.

use std::{
    borrow::Borrow,
    collections::HashMap,
    hash::Hash,
    sync::{Mutex, PoisonError},
};

/// Values by their keys. Once their sizes add up to `LIMIT`, all are forgotten.
pub struct Memo<K, V, const LIMIT: usize>(Mutex<(HashMap<K, V>, usize)>);

impl<K, V, const LIMIT: usize> Default for Memo<K, V, LIMIT> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone, const LIMIT: usize> Memo<K, V, LIMIT> {
    /// `make` gives the value and its size. No lock is held while it runs.
    pub fn get<Q>(&self, key: &Q, make: impl FnOnce() -> (V, usize)) -> V
    where
        K: Borrow<Q>,
        Q: Eq + Hash + ToOwned<Owned = K> + ?Sized,
    {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept().0.get(key) {
            return known.clone();
        }
        let (value, size) = make();
        let (all, total) = &mut *kept();
        if *total >= LIMIT {
            (*all, *total) = Default::default();
        }
        *total += size;
        all.insert(key.to_owned(), value.clone());
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_made_once_until_the_limit_is_reached() {
        let memo = Memo::<String, usize, 4>::default();
        let turns = ["a", "b", "a", "c", "c", "a"].into_iter().enumerate();
        let made_in = Vec::from_iter(turns.map(|(turn, key)| memo.get(key, || (turn, 2))));
        assert_eq!(made_in, [0, 1, 0, 3, 3, 5]);
    }
}
