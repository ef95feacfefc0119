//! Gated lists of a subsystem's records by the values of their fields, for the vendors' APIs.
//!
//! An index knows when each record had each value. So a list, or a count, reads no record's fields.

mod facet;
mod history;
mod index;
#[cfg(test)]
mod tests;
mod written;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    iter,
    sync::{Arc, PoisonError},
};

use asof_data::Query;
use asof_policies::{ArtifactId, GateMode, Instant, Subsystem};

use crate::{Api, Artifact, View, VisibleRecord, Withheld, index::Within};
use facet::normalised;
pub use facet::{Facet, comment_number, digest, imported_channel, message_time, split_key};
pub use history::{Edit, FieldChange};
use index::List;
pub(crate) use index::{FacetIndex, Lists};
pub(crate) use written::WrittenLists;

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
    pub among: Among,
    /// Words, and choices of which one word must be there. Some records that lack them are left out, and
    /// the caller tests the rest.
    pub holding: Option<(&'s Query, &'s [Vec<String>])>,
}

/// Whose records to list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    All,
    World,
    /// Those that a run or a task's `setup` has created.
    Added,
}

impl<'s> Selection<'s> {
    pub fn new(subsystem: &'s Subsystem, gate: GateMode, equal: Vec<(Facet, Vec<String>)>) -> Self {
        Self { subsystem, equal, latest: Instant::MAX, gate, among: Among::All, holding: None }
    }

    fn words(&self) -> Option<(&'s Query, &'s [Vec<String>])> {
        self.holding.filter(|(words, choices)| !words.is_empty() || !choices.is_empty())
    }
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

/// A facet, and the values of which it must have one.
type Condition = (Option<Facet>, BTreeSet<String>);

impl<'a> View<'a> {
    /// The selected records, in [their order](Listed::order).
    pub fn select(&self, selection: &Selection<'_>) -> impl Iterator<Item = Listed<'a>> + use<'a> {
        let (view, gate, conditions) = (*self, selection.gate, self.conditions(selection));
        // Any write may bring a record words, or move it into the role's `where`.
        let role = self.world.config.restrictions.of(self.viewpoint);
        let redoes_all = selection.words().is_some()
            || role.is_some_and(|role| role.conditions.contains_key(selection.subsystem));
        let fields = Vec::from_iter(conditions.iter().filter_map(|(facet, _)| (*facet)?.field()));
        let is_served = move |Artifact { id, .. }: &&'a Artifact| {
            let is_redone = view.layer.get(id).is_some_and(|written| {
                redoes_all || fields.iter().any(|name| written.patch.contains_key(*name))
            });
            let is_open = |why| gate == GateMode::Monitor && why != Withheld::Absent;
            !is_redone && view.admit(id).err().is_none_or(is_open)
        };
        let (List { positions, .. }, others) = self.in_base(selection, &conditions);
        let artifact = move |at: u32| &view.world.artifacts[at as usize];
        let first = positions.partition_point(|at| artifact(*at).created > selection.latest);
        let walked = (first..positions.len()).map(move |place| positions[place]);
        let base = walked.filter(move |at| others.iter().all(|list| list.has(*at))).map(artifact);
        let base = base.filter(is_served).map(|one| Listed { id: &one.id, created: one.created });
        merged(base, self.in_layer(selection, conditions, redoes_all))
    }

    /// How many records are selected. A sight holds the gate's ruling on those that have had no write.
    pub fn count(&self, selection: &Selection<'_>) -> usize {
        if selection.gate == GateMode::Monitor || selection.latest < Instant::MAX {
            return self.select(selection).count();
        }
        let conditions = self.conditions(selection);
        let (shortest, others) = self.in_base(selection, &conditions);
        let written = self.layer.iter().filter_map(|(id, _)| self.world.positions.get(id));
        let stale = written.filter(|at| others.iter().chain([&shortest]).all(|one| one.has(**at)));
        let unwritten = shortest.count_within(&others) - stale.count();
        unwritten + self.in_layer(selection, conditions, true).count()
    }

    /// As [`Self::fetch`], but it may leave out the events, of which each write adds one.
    pub fn fetch_fields(&self, id: &str, gate: GateMode) -> Result<VisibleRecord<'a>, Withheld> {
        if gate == GateMode::Monitor {
            return self.fetch(id, gate);
        }
        self.admit(id)?;
        Ok(self.without_hidden(self.state(id).ok_or(Withheld::Absent)?))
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
        let base = self.base_lists(subsystem, GateMode::Enforce, Some(facet));
        let written = [false, true].map(|added| self.written_lists(subsystem, added, Some(facet)));
        let written = written.into_iter().flatten().flat_map(BTreeMap::keys).map(String::as_str);
        // Where the role may not see the field, every record lacks it.
        let is_shown = !facet.field().is_some_and(|name| self.hides(subsystem, name));
        let known = is_shown.then(|| base.keys().map(|value| &**value).chain(written));
        let newest = |value: &str| {
            let equal = vec![(facet, vec![value.into()])];
            let mut having = self.select(&Selection::new(subsystem, GateMode::Enforce, equal));
            Some((value.to_owned(), having.next()?))
        };
        let known = BTreeSet::from_iter(known.into_iter().flatten().chain([""]));
        known.into_iter().filter(|value| wanted(value)).filter_map(newest).collect()
    }

    fn api(&self, subsystem: &Subsystem) -> Option<Api> {
        self.world.config.subsystems.get(subsystem)?.api
    }

    /// At least one. Every record lacks a field that is hidden, as if there were no facet.
    fn conditions(
        &self,
        Selection { subsystem, equal, gate, .. }: &Selection<'_>,
    ) -> Vec<Condition> {
        let is_hidden = |name| *gate == GateMode::Enforce && self.hides(subsystem, name);
        let each = equal.iter().map(|(facet, values)| {
            let facet = (!facet.field().is_some_and(is_hidden)).then_some(*facet);
            (facet, values.iter().map(|value| normalised(value)).collect())
        });
        each.chain(equal.is_empty().then(|| (None, [String::new()].into()))).collect()
    }

    /// They are made on first use, since most runs of most worlds use no API.
    fn base_lists(
        &self,
        subsystem: &Subsystem,
        gate: GateMode,
        facet: Option<Facet>,
    ) -> Arc<Lists> {
        let (Some(api), sight) = (self.api(subsystem), self.sight(gate)) else {
            return Arc::default();
        };
        let build = || FacetIndex::build(&self.world.artifacts, subsystem, api);
        let index = self.world.facets[api as usize].get_or_init(build);
        let mut known = sight.facet_lists.lock().unwrap_or_else(PoisonError::into_inner);
        let lists = || index.lists(facet, &sight.records, sight.horizon).into();
        known.entry((api, facet)).or_insert_with(lists).clone()
    }

    fn written_lists(
        &self,
        subsystem: &Subsystem,
        is_added: bool,
        facet: Option<Facet>,
    ) -> impl Iterator<Item = &'a BTreeMap<String, BTreeSet<written::Entry>>> + use<'a> {
        let key = self.api(subsystem).map(|api| (api, is_added, facet));
        let layers = [self.layer.committed, self.layer.pending].into_iter();
        layers.filter_map(move |layer| layer.lists.lists.get(&key?))
    }

    /// The lists that the selected base records are in, were there no writes: the shortest, and the others.
    fn in_base(&self, selection: &Selection<'_>, conditions: &[Condition]) -> (List, Vec<List>) {
        let (&Selection { subsystem, gate, .. }, size) = (selection, self.world.artifacts.len());
        if selection.among == Among::Added {
            return Default::default();
        }
        let union = |(facet, values): &Condition| {
            let lists = self.base_lists(subsystem, gate, *facet);
            let lists = Vec::from_iter(values.iter().filter_map(|value| lists.get(&**value)));
            if let [only] = lists[..] {
                return only.clone();
            }
            let mut all =
                Vec::from_iter(lists.iter().flat_map(|one| one.positions.iter().copied()));
            all.sort();
            all.dedup();
            List::new(all.into(), size)
        };
        let mut lists = Vec::from_iter(conditions.iter().map(union));
        lists.extend(selection.words().map(|(words, choices)| {
            let sight = self.sight(gate);
            let all = sight.records_of(Some(subsystem), None);
            let holding = sight.holding(all, words.words(), Within::Text);
            let holding = choices.iter().fold(holding, |left, any| sight.holding_any(left, any));
            List::new(holding.into_numbers(0).map(|at| at as u32).collect(), size)
        }));
        lists.sort_by_key(|list| Reverse(list.positions.len()));
        (lists.pop().unwrap_or_default(), lists)
    }

    /// The selected records that were added or had a selected field written or, with `all`, any write.
    fn in_layer(
        &self,
        &Selection { subsystem, gate, latest, among, .. }: &Selection<'_>,
        conditions: Vec<Condition>,
        all: bool,
    ) -> impl Iterator<Item = Listed<'a>> + use<'a> {
        // An added record is in a list for each condition, and a changed one only for those that it changed.
        let (view, any) = (*self, (None, BTreeSet::from([String::new()])));
        let added = conditions.iter().take(usize::from(among != Among::World));
        let changed = conditions.iter().filter(|(facet, _)| !all && facet.is_some());
        let changed = changed.chain(all.then_some(&any)).filter(|_| among != Among::Added);
        let mut lists = Vec::new();
        for (is_added, (facet, values)) in
            iter::repeat(true).zip(added).chain(iter::repeat(false).zip(changed))
        {
            for by_value in self.written_lists(subsystem, is_added, *facet) {
                let having = values.iter().filter_map(|value| by_value.get(value));
                lists.extend(
                    having.map(|list| list.range((Reverse(latest), "".into())..).peekable()),
                );
            }
        }
        let candidates = iter::from_fn(move || {
            let next = lists.iter_mut().filter_map(|list| list.peek().copied()).min()?;
            lists.iter_mut().for_each(|list| _ = list.next_if_eq(&next));
            Some(next)
        });
        candidates.filter_map(move |(_, id)| {
            let VisibleRecord { id, created, fields, .. } = view.fetch_fields(id, gate).ok()?;
            let is_met = |(facet, wanted): &Condition| match facet {
                None => wanted.contains(""),
                Some(facet) => {
                    let field = facet.field().and_then(|name| fields.get(name));
                    facet.values(id, created, field).iter().any(|value| wanted.contains(value))
                }
            };
            conditions.iter().all(is_met).then_some(Listed { id, created })
        })
    }
}

/// Two lists that are in order, as one.
pub fn merged<'a, A: Iterator<Item = Listed<'a>>, B: Iterator<Item = Listed<'a>>>(
    first: A,
    second: B,
) -> impl Iterator<Item = Listed<'a>> + use<'a, A, B> {
    let (mut first, mut second) = (first.peekable(), second.peekable());
    iter::from_fn(move || {
        let is_next =
            |one: &Listed<'a>| first.peek().is_none_or(|other| one.order() < other.order());
        second.next_if(is_next).or_else(|| first.next())
    })
}
