//! Which rows a copy held when it was last read, by their hashes. A run keeps only how it differs from the
//! rows that all runs start with.

use std::{collections::BTreeMap, sync::Arc};

use asof_policies::{ArtifactId, Instant};

/// The rows of one table that every copy starts with, in the order of a scan.
#[derive(Default)]
pub(crate) struct BaseRows {
    ids: Vec<ArtifactId>,
    hashes: Vec<u64>,
    /// Positions, by their rows' hashes.
    by_hash: Vec<usize>,
    /// Positions with their rows' times, the latest last. Rows that have always been there are left out.
    by_time: Vec<(Instant, usize)>,
}

/// The rows of one table in one copy.
#[derive(Default)]
pub(crate) struct KnownRows {
    base: Arc<BaseRows>,
    /// By position. It is empty until one is gone.
    is_gone: Vec<bool>,
    others: BTreeMap<u64, Vec<ArtifactId>>,
}

/// One known row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Base(usize),
    Other(u64, ArtifactId),
}

/// One scan of the table, which finds each known row at most once.
pub(crate) struct Pass<'a> {
    base: &'a BaseRows,
    is_taken: Vec<bool>,
    others: BTreeMap<u64, Vec<ArtifactId>>,
    /// Most rows follow the one that they followed at the start.
    next: usize,
}

impl BaseRows {
    pub(crate) fn new(rows: impl Iterator<Item = (ArtifactId, u64, Option<Instant>)>) -> Self {
        let mut base = Self::default();
        for (position, (id, hash, time)) in rows.enumerate() {
            base.ids.push(id);
            base.hashes.push(hash);
            base.by_hash.push(position);
            base.by_time.extend(time.map(|time| (time, position)));
        }
        base.by_hash.sort_unstable_by_key(|position| base.hashes[*position]);
        base.by_time.sort_unstable();
        base
    }
}

impl KnownRows {
    pub(crate) fn new(base: Arc<BaseRows>) -> Self {
        Self { base, ..Self::default() }
    }

    pub(crate) fn pass(&self) -> Pass<'_> {
        let mut is_taken = self.is_gone.clone();
        is_taken.resize(self.base.ids.len(), false);
        Pass { base: &self.base, is_taken, others: self.others.clone(), next: 0 }
    }

    /// The ids of the rows at the start that came after this time.
    pub(crate) fn later_than(&self, time: Instant) -> impl Iterator<Item = &ArtifactId> {
        let first = self.base.by_time.partition_point(|(at, _)| *at <= time);
        self.base.by_time[first..].iter().map(|(_, position)| &self.base.ids[*position])
    }

    pub(crate) fn id<'a>(&'a self, slot: &'a Slot) -> &'a ArtifactId {
        match slot {
            Slot::Base(position) => &self.base.ids[*position],
            Slot::Other(_, id) => id,
        }
    }

    pub(crate) fn learn(&mut self, hash: u64, id: ArtifactId) -> Slot {
        self.others.entry(hash).or_default().push(id.clone());
        Slot::Other(hash, id)
    }

    pub(crate) fn forget(&mut self, slot: &Slot) {
        match slot {
            Slot::Base(position) => {
                self.is_gone.resize(self.base.ids.len(), false);
                self.is_gone[*position] = true;
            }
            Slot::Other(hash, id) => {
                let mut alike = self.others.remove(hash).unwrap_or_default();
                alike.retain(|other| other != id);
                self.others.extend((!alike.is_empty()).then_some((*hash, alike)));
            }
        }
    }
}

impl Pass<'_> {
    /// A known row with this hash that has not been found yet.
    pub(crate) fn find(&mut self, hash: u64) -> Option<Slot> {
        let BaseRows { hashes, by_hash, .. } = self.base;
        let is_free =
            |position: &usize| hashes.get(*position) == Some(&hash) && !self.is_taken[*position];
        let elsewhere = || {
            let alike = by_hash[by_hash.partition_point(|at| hashes[*at] < hash)..].iter().copied();
            alike.take_while(|at| hashes[*at] == hash).find(is_free)
        };
        let Some(position) = Some(self.next).filter(is_free).or_else(elsewhere) else {
            return Some(Slot::Other(hash, self.others.get_mut(&hash)?.pop()?));
        };
        (self.is_taken[position], self.next) = (true, position + 1);
        Some(Slot::Base(position))
    }

    /// The known rows that were not found.
    pub(crate) fn missing(self) -> Vec<Slot> {
        let base = self.is_taken.iter().enumerate().filter(|(_, is_taken)| !**is_taken);
        let others = self.others.into_iter();
        let others =
            others.flat_map(|(hash, ids)| ids.into_iter().map(move |id| Slot::Other(hash, id)));
        base.map(|(position, _)| Slot::Base(position)).chain(others).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(25), ..ProptestConfig::default() })]

        #[test]
        fn each_pass_finds_the_difference_of_two_multisets(states in vec(vec(0..8_u64, 0..12), 2..6)) {
            let id = |number: usize| ArtifactId::from(format!("t/{number}"));
            let rows = states[0].iter().enumerate().map(|(number, hash)| (id(number), *hash, None));
            let (mut known, mut made) = (KnownRows::new(BaseRows::new(rows).into()), 100);
            for (before, now) in states.iter().zip(&states[1..]) {
                let mut pass = known.pass();
                let new = Vec::from_iter(now.iter().copied().filter(|hash| pass.find(*hash).is_none()));
                let missing = pass.missing();
                let count = |all: &[u64], hash| all.iter().filter(|one| **one == hash).count();
                let surplus = |a, b| (0..8).map(|hash| count(a, hash).saturating_sub(count(b, hash))).sum::<usize>();
                prop_assert_eq!((new.len(), missing.len()), (surplus(now, before), surplus(before, now)));
                missing.iter().for_each(|slot| known.forget(slot));
                for hash in new {
                    made += 1;
                    known.learn(hash, id(made));
                }
            }
        }
    }
}
