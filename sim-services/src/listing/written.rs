//! Which written records have which value, so that a list costs no more for the writes that it leaves out.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use asof_policies::{ArtifactId, Instant};
use serde_json::{Map, Value};

use super::facet::Facet;
use crate::{Api, Artifact};

/// The API, whether its records are added ones, and the facet. Without one, all have the value "".
pub(super) type Key = (Api, bool, Option<Facet>);
pub(super) type Entry = (Reverse<Instant>, ArtifactId);

/// The records of one layer. One of the world's own is listed only by the fields that were written.
#[derive(Clone, Debug, Default)]
pub(crate) struct WrittenLists {
    pub(super) lists: BTreeMap<Key, BTreeMap<String, BTreeSet<Entry>>>,
    places: BTreeMap<ArtifactId, (Entry, Vec<(Key, String)>)>,
}

impl WrittenLists {
    pub(crate) const EMPTY: Self = Self { lists: BTreeMap::new(), places: BTreeMap::new() };

    /// `setup` is the record as a task's `setup` made it. It is listed by every value that it may have.
    pub(crate) fn insert(
        &mut self,
        (api, is_added): (Api, bool),
        (id, created): (&ArtifactId, Instant),
        patch: &Map<String, Value>,
        setup: Option<&Artifact>,
    ) {
        let revisions = setup.iter().flat_map(|one| &one.revisions).map(|revision| &*revision.set);
        let fields = api.indexed_fields().iter().map(|name| Facet::Field(name));
        let mut places = vec![((api, is_added, None), String::new())];
        for facet in fields.chain([Facet::IdPrefix, Facet::IdForm, Facet::MessageTime]) {
            let held = match facet.field().and_then(|name| patch.get(name)) {
                Some(written) => vec![Some(written)],
                None if !is_added => continue,
                None => {
                    revisions.clone().map(|set| set.get(facet.field()?)).chain([None]).collect()
                }
            };
            let values = held.into_iter().flat_map(|field| facet.values(id, created, field));
            places.extend(values.map(|value| ((api, is_added, Some(facet)), value)));
        }
        let entry = (Reverse(created), id.clone());
        for (key, value) in places.iter().cloned() {
            self.lists.entry(key).or_default().entry(value).or_default().insert(entry.clone());
        }
        self.places.insert(id.clone(), (entry, places));
    }

    pub(crate) fn remove(&mut self, id: &str) {
        let Some((entry, places)) = self.places.remove(id) else { return };
        for (key, value) in places {
            let lists = self.lists.entry(key).or_default();
            if lists.get_mut(&value).is_some_and(|list| list.remove(&entry) && list.is_empty()) {
                lists.remove(&value);
            }
        }
    }
}
