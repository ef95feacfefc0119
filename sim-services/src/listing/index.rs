//! Which of the world's records in a subsystem had which value, and which of them a viewpoint sees.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use asof_data::bits::Bits;
use asof_policies::{Instant, Subsystem};

use super::facet::Facet;
use crate::{Api, Artifact};

/// A list gets a bit for each record once that takes no more room than its positions.
const RECORDS_PER_DENSE_POSITION: usize = 32;

/// By value, in lower case.
pub(crate) type Lists = BTreeMap<Arc<str>, List>;
/// The positions of the records that had a value, in the world's order, and when each had it.
type Spans = Vec<(u32, Range<Instant>)>;

/// The base records of one subsystem. Without a facet, all have the value "".
pub(crate) struct FacetIndex(BTreeMap<Option<Facet>, BTreeMap<Arc<str>, Spans>>);

impl FacetIndex {
    pub(super) fn build(artifacts: &[Artifact], subsystem: &Subsystem, api: Api) -> Self {
        let mut index = BTreeMap::<_, BTreeMap<_, Spans>>::new();
        let own = artifacts.iter().zip(0..).filter(|(one, _)| one.subsystem == *subsystem);
        for (artifact @ Artifact { id, created, .. }, position) in own {
            let mut add = |facet: Option<Facet>, field, time: Range<Instant>| {
                let values = facet.map(|facet| facet.values(id, *created, field));
                for value in values.unwrap_or_else(|| vec![String::new()]) {
                    let spans = index.entry(facet).or_default().entry(value.into()).or_default();
                    spans.push((position, time.clone()));
                }
            };
            let changes: Vec<_> = artifact.changes().collect();
            for facet in [None, Some(Facet::IdPrefix), Some(Facet::IdForm)] {
                add(facet, None, *created..Instant::MAX);
            }
            for name in api.indexed_fields() {
                let (facet, mut held, mut from) = (Some(Facet::Field(name)), None, *created);
                for (at, set) in changes.iter().filter(|(_, set)| set.contains_key(*name)) {
                    if from < *at {
                        add(facet, held, from..*at);
                    }
                    (held, from) = (set.get(*name), *at);
                }
                add(facet, held, from..Instant::MAX);
            }
        }
        Self(index)
    }

    /// The values that these records have at `time`. They are worked out all at once, so that no
    /// question about a value costs more for the hidden records that have it.
    pub(super) fn lists(&self, facet: Option<Facet>, records: &Bits, time: Instant) -> Lists {
        let list = |(value, spans): (&Arc<str>, &Spans)| {
            let held = spans.iter().filter(|(_, span)| {
                span.start <= time && (time < span.end || span.end == Instant::MAX)
            });
            let seen = held.map(|(at, _)| *at).filter(|at| records.has(*at as usize));
            let list = List::new(seen.collect(), records.size());
            (!list.positions.is_empty()).then(|| (value.clone(), list))
        };
        self.0.get(&facet).into_iter().flatten().filter_map(list).collect()
    }
}

/// Some records, by their positions in the world.
#[derive(Clone, Default)]
pub(crate) struct List {
    pub(super) positions: Arc<[u32]>,
    bits: Option<Arc<Bits>>,
}

impl List {
    /// `positions` are in order, and below `size`.
    pub(super) fn new(positions: Arc<[u32]>, size: usize) -> Self {
        let bits = || Bits::of(size, positions.iter().map(|at| *at as usize)).into();
        let is_dense = positions.len() * RECORDS_PER_DENSE_POSITION >= size;
        Self { bits: is_dense.then(bits), positions }
    }

    pub(super) fn has(&self, position: u32) -> bool {
        match &self.bits {
            Some(bits) => bits.has(position as usize),
            None => self.positions.binary_search(&position).is_ok(),
        }
    }

    /// How many of its records the others have too. None of them is shorter.
    pub(super) fn count_within(&self, others: &[Self]) -> usize {
        let Some(mut common) = self.bits.as_deref().cloned() else {
            return self
                .positions
                .iter()
                .filter(|at| others.iter().all(|one| one.has(**at)))
                .count();
        };
        others.iter().flat_map(|other| &other.bits).for_each(|bits| common.intersect(bits));
        common.count()
    }
}
