//! Which records of a subsystem had which value, and when.

use std::collections::BTreeMap;

use asof_data::value;
use asof_policies::{Subsystem, folded};
use serde_json::Value;

use super::spans::{Span, SpanList};
use crate::{
    Api, Artifact,
    index::{Bits, Sight},
};

/// What records can be selected by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Facet {
    /// What stands before the last `-` of an id, such as a project or a channel.
    IdPrefix,
    /// One of [`Api::indexed_fields`](crate::Api::indexed_fields).
    Field(&'static str),
}

/// The base records of one subsystem. Every list is in the world's order, newest first.
pub(crate) struct FacetIndex {
    api: Api,
    pub(super) all: SpanList,
    lists: Vec<SpanList>,
    /// Positions in `lists`.
    by_value: BTreeMap<Facet, BTreeMap<String, usize>>,
}

impl FacetIndex {
    pub(super) fn build(artifacts: &[Artifact], subsystem: &Subsystem, api: Api) -> Self {
        let (mut all, mut by_value) = (Vec::new(), BTreeMap::<_, BTreeMap<_, Vec<_>>>::new());
        let mut add = |facet: Facet, values: Vec<String>, span: Span| {
            let lists = by_value.entry(facet).or_default();
            values.into_iter().for_each(|value| lists.entry(value).or_default().push(span));
        };
        for (artifact, position) in artifacts.iter().zip(0..) {
            if artifact.subsystem != *subsystem {
                continue;
            }
            let always = Span { position, from: artifact.created, until: None };
            all.push(always);
            add(Facet::IdPrefix, vec![id_prefix(&artifact.id)], always);
            let changes: Vec<_> = artifact.changes().collect();
            for name in api.indexed_fields() {
                let (mut values, mut from) = (values_of(None), artifact.created);
                for (at, value) in
                    changes.iter().filter_map(|(at, set)| Some((*at, set.get(*name)?)))
                {
                    let before = std::mem::replace(&mut values, values_of(Some(value)));
                    if from < at {
                        add(Facet::Field(name), before, Span { position, from, until: Some(at) });
                    }
                    from = at;
                }
                add(Facet::Field(name), values, Span { from, ..always });
            }
        }
        let mut lists = Vec::new();
        let mut numbered = |(value, spans)| {
            lists.push(SpanList::new(spans));
            (value, lists.len() - 1)
        };
        let by_value = by_value
            .into_iter()
            .map(|(facet, values)| (facet, values.into_iter().map(&mut numbered).collect()))
            .collect();
        Self { api, all: SpanList::new(all), lists, by_value }
    }

    /// Each value that a record has ever had.
    pub(super) fn values(&self, facet: Facet) -> impl Iterator<Item = &str> {
        self.by_value.get(&facet).into_iter().flat_map(BTreeMap::keys).map(String::as_str)
    }

    /// `None` if no record in sight has the value. That is worked out for all values at once, so one
    /// that only hidden records have costs as little as one that none has.
    pub(super) fn spans(&self, facet: Facet, value: &str, sight: &Sight) -> Option<&SpanList> {
        let seen = sight.facet_lists[self.api as usize].get_or_init(|| {
            let is_seen = |list: &usize| {
                let mut holders = self.lists[*list].positions(0, sight.horizon);
                holders.any(|at| sight.records.has(at as usize))
            };
            Bits::of(self.lists.len(), (0..self.lists.len()).filter(is_seen))
        });
        let list = self.by_value.get(&facet)?.get(value).filter(|list| seen.has(**list))?;
        Some(&self.lists[*list])
    }
}

pub(super) fn id_prefix(id: &str) -> String {
    normalised(id.rsplit_once('-').map_or("", |(prefix, _)| prefix))
}

pub(super) fn normalised(value: &str) -> String {
    folded(value.trim())
}

/// A field's value, or the items of its list, each once. A missing field has the value "".
pub(super) fn values_of(field: Option<&Value>) -> Vec<String> {
    let mut values: Vec<_> = value::texts(field).iter().map(|text| normalised(text)).collect();
    values.retain(|value| !value.is_empty());
    values.sort();
    values.dedup();
    if values.is_empty() { vec![String::new()] } else { values }
}
