//! Gated lists of a subsystem's records by the values of their fields, for the vendors' APIs.
//!
//! An index knows when each record had each value. So a list, or a count, reads no record's fields.

mod history;
mod index;
mod spans;

use std::{cmp::Reverse, collections::BTreeMap, iter};

use asof_data::Query;
use asof_policies::{ArtifactId, GateMode, Instant, Subsystem};

use crate::{
    Artifact, View, VisibleRecord, Withheld,
    index::{Bits, Within},
};
pub use history::{Edit, FieldChange};
pub use index::Facet;
pub(crate) use index::FacetIndex;
use index::{id_prefix, normalised, values_of};
use spans::SpanList;

/// Which records to list.
#[derive(Clone, Debug)]
pub struct Selection<'s> {
    /// It must have an `api`.
    pub subsystem: &'s Subsystem,
    /// Each facet must have one of its values, in any letter case. "" stands for a missing field.
    pub equal: Vec<(Facet, Vec<String>)>,
    /// None that were created after this.
    pub latest: Instant,
    pub gate: GateMode,
}

/// A record in a list.
#[derive(Clone, Copy, Debug)]
pub struct Listed<'a> {
    pub id: &'a ArtifactId,
    pub created: Instant,
}

impl<'a> Listed<'a> {
    /// Newest first, then by id.
    pub fn order(&self) -> (Reverse<Instant>, &'a ArtifactId) {
        (Reverse(self.created), self.id)
    }
}

type Positions<'a> = Box<dyn Iterator<Item = u32> + 'a>;

impl<'a> View<'a> {
    /// The selected records, in [their order](Listed::order).
    pub fn select(&self, selection: &Selection<'_>) -> impl Iterator<Item = Listed<'a>> + use<'a> {
        merged(self.in_base(selection, None), self.in_layer(selection))
    }

    /// The same, without some that do not hold the words, or no word of one of the `choices`. The
    /// caller tests those that are left.
    pub fn select_holding(
        &self,
        selection: &Selection<'_>,
        words: &Query,
        choices: &[Vec<String>],
    ) -> impl Iterator<Item = Listed<'a>> + use<'a> {
        let holding = (!words.is_empty() || !choices.is_empty()).then(|| {
            let sight = self.sight(selection.gate);
            let all = sight.records_of(Some(selection.subsystem), None);
            let holding = sight.holding(all, words.words(), Within::Text);
            choices.iter().fold(holding, |left, any| sight.holding_any(left, any))
        });
        merged(self.in_base(selection, holding), self.in_layer(selection))
    }

    /// The selected records that a run or a task's `setup` has created.
    pub fn select_added(&self, selection: &Selection<'_>) -> Vec<Listed<'a>> {
        let mut written = self.in_layer(selection);
        written.retain(|listed| self.is_added(listed.id));
        written
    }

    /// Whether a record is none of the world's own. Ask it only of one that has been served.
    pub fn is_added(&self, id: &str) -> bool {
        self.world.artifact(id).is_none()
    }

    /// Each `wanted` value that a visible record has, in lower case, with the newest such record.
    pub fn values(
        &self,
        subsystem: &Subsystem,
        facet: Facet,
        wanted: impl Fn(&str) -> bool,
    ) -> BTreeMap<String, Listed<'a>> {
        let all = Selection {
            subsystem,
            equal: Vec::new(),
            latest: Instant::MAX,
            gate: GateMode::Enforce,
        };
        let mut newest = BTreeMap::new();
        let known = self.facet_index(subsystem).into_iter().flat_map(|index| index.values(facet));
        // Where the role may not see the field, every record lacks it.
        for value in known.filter(|value| !value.is_empty()).chain([""]).filter(|v| wanted(v)) {
            let having = Selection { equal: vec![(facet, vec![value.into()])], ..all.clone() };
            newest.extend(self.in_base(&having, None).next().map(|one| (value.to_owned(), one)));
        }
        for listed in self.in_layer(&all) {
            let Ok(record) = self.fetch(listed.id, GateMode::Enforce) else { continue };
            for value in facet_values(&record, facet).into_iter().filter(|value| wanted(value)) {
                let kept = newest.entry(value).or_insert(listed);
                *kept = std::cmp::min_by_key(*kept, listed, Listed::order);
            }
        }
        newest
    }

    /// It is built on first use, since most runs of most worlds use no API.
    fn facet_index(&self, subsystem: &Subsystem) -> Option<&'a FacetIndex> {
        let api = self.world.config.subsystems.get(subsystem)?.api?;
        let build = || FacetIndex::build(&self.world.artifacts, subsystem, api);
        Some(self.world.facets[api as usize].get_or_init(build))
    }

    /// The base records that have had no write, among `candidates` if there are any.
    fn in_base(
        &self,
        selection: &Selection<'_>,
        candidates: Option<Bits>,
    ) -> impl Iterator<Item = Listed<'a>> + use<'a> {
        let (view, gate, index) = (*self, selection.gate, self.facet_index(selection.subsystem));
        let horizon = if gate == GateMode::Enforce { self.viewpoint.as_of() } else { Instant::MAX };
        let (artifacts, latest) = (&self.world.artifacts, selection.latest.min(horizon));
        let start = artifacts.partition_point(|artifact| artifact.created > latest) as u32;
        let (all, sight) = (index.map(|index| &index.all), self.sight(gate));

        // For each condition, the lists of its values.
        let mut conditions = Vec::new();
        for (facet, values) in &selection.equal {
            let is_hidden = gate == GateMode::Enforce
                && matches!(facet, Facet::Field(name) if self.hides(selection.subsystem, name));
            let spans = |value: String| match index {
                _ if is_hidden && value.is_empty() => all,
                Some(index) if !is_hidden => index.spans(*facet, &value, &sight),
                _ => None,
            };
            let mut values = Vec::from_iter(values.iter().map(|value| normalised(value)));
            values.sort();
            values.dedup();
            conditions.push(Vec::from_iter(values.into_iter().filter_map(spans)));
        }
        // The condition that the fewest records meet is walked, and the others are looked up.
        conditions.sort_by_key(|lists| {
            Reverse(lists.iter().map(|list| list.count(horizon)).sum::<usize>())
        });
        let positions = match candidates {
            Some(candidates) => {
                Box::new(candidates.into_numbers(start as usize).map(|at| at as u32))
            }
            None => current(&conditions.pop().unwrap_or(Vec::from_iter(all)), start, horizon),
        };
        let cursors = conditions
            .into_iter()
            .map(|lists| Vec::from_iter(lists.into_iter().map(SpanList::cursor)));
        let mut cursors = Vec::from_iter(cursors);
        let is_restricted = self.world.config.restrictions.of(self.viewpoint).is_some();
        let is_served = move |artifact: &&'a Artifact| {
            // Looking a record up by its id would double the cost of a count.
            let ruling =
                if is_restricted { view.admit(&artifact.id) } else { view.admit_base(artifact) };
            ruling.is_ok() || (gate == GateMode::Monitor && ruling != Err(Withheld::Absent))
        };
        positions
            .filter(move |at| sight.records.has(*at as usize))
            .filter(move |at| {
                cursors.iter_mut().all(|any| any.iter_mut().any(|cursor| cursor.has(*at, horizon)))
            })
            .map(move |at| &artifacts[at as usize])
            .filter(move |artifact| view.layer.get(&artifact.id).is_none())
            .filter(is_served)
            .map(|artifact| Listed { id: &artifact.id, created: artifact.created })
    }

    /// The records that have had a write, of which the index knows nothing.
    fn in_layer(&self, selection: &Selection<'_>) -> Vec<Listed<'a>> {
        let is_selected = |record: &VisibleRecord<'_>| {
            record.created <= selection.latest
                && selection.equal.iter().all(|(facet, wanted)| {
                    let values = facet_values(record, *facet);
                    wanted.iter().any(|value| values.contains(&normalised(value)))
                })
        };
        let written = self.layer.iter().filter(|(_, one)| one.subsystem == *selection.subsystem);
        let mut listed: Vec<_> = written
            .filter_map(|(id, _)| self.fetch(id, selection.gate).ok().filter(is_selected))
            .map(|record| Listed { id: record.id, created: record.created })
            .collect();
        listed.sort_by_key(Listed::order);
        listed
    }
}

fn facet_values(record: &VisibleRecord<'_>, facet: Facet) -> Vec<String> {
    match facet {
        Facet::IdPrefix => vec![id_prefix(record.id)],
        Facet::Field(name) => values_of(record.fields.get(name)),
    }
}

/// The positions from `start` on that one of the lists has at `time`, in order.
fn current<'a>(lists: &[&'a SpanList], start: u32, time: Instant) -> Positions<'a> {
    if let [only] = *lists {
        return Box::new(only.positions(start, time));
    }
    let mut positions: Vec<_> = lists.iter().flat_map(|list| list.positions(start, time)).collect();
    positions.sort_unstable();
    positions.dedup();
    Box::new(positions.into_iter())
}

/// Two lists that are in order, as one.
pub fn merged<'a, L: Iterator<Item = Listed<'a>>>(
    long: L,
    short: Vec<Listed<'a>>,
) -> impl Iterator<Item = Listed<'a>> + use<'a, L> {
    let (mut long, mut short) = (long.peekable(), short.into_iter().peekable());
    iter::from_fn(move || {
        let is_next =
            |one: &Listed<'a>| long.peek().is_none_or(|other| one.order() < other.order());
        short.next_if(is_next).or_else(|| long.next())
    })
}
