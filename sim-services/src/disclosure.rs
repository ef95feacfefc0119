//! Finds the secrets of hidden records in what an agent writes.

use std::{borrow::Cow, collections::BTreeSet};

use asof_data::value;
use asof_policies::{ArtifactId, GateMode, Instant};

use crate::{View, Withheld};

impl<'a> View<'a> {
    /// The hidden artifacts that have a secret in `texts`. What this viewpoint may read in any record
    /// is no secret from it, and nor is what stands in `also_known`.
    pub fn disclosed_by(
        &self,
        texts: &[Cow<'_, str>],
        also_known: impl FnOnce() -> Vec<String>,
    ) -> BTreeSet<&'a ArtifactId> {
        let (secrets, base) = (&self.world.secrets, self.world.view(self.viewpoint));
        let mut found = secrets.find(texts);
        let is_declared_in_sight = |(id, since): &(ArtifactId, Instant)| {
            *since <= self.viewpoint.as_of() && base.admit(id).is_ok()
        };
        found.retain(|pattern| !secrets.holders[*pattern].iter().any(is_declared_in_sight));
        if found.is_empty() {
            return BTreeSet::new();
        }
        let mut known = secrets.find(also_known());
        self.layer.iter().for_each(|(id, _)| known.extend(self.secrets_shown_by(id)));
        let is_readable = |pattern: &usize| {
            let mut holders = secrets.appearances(&self.world.artifacts, &self.world.events)
                [*pattern]
                .iter()
                .map(|at| &self.world.artifacts[*at].id);
            known.contains(pattern) || holders.any(|id| base.secrets_shown_by(id).contains(pattern))
        };
        let holders = found
            .iter()
            .filter(|pattern| !is_readable(pattern))
            .flat_map(|pattern| &secrets.holders[*pattern]);
        holders.map(|(id, _)| id).filter(|id| base.admit(id) != Err(Withheld::Absent)).collect()
    }

    fn secrets_shown_by(&self, id: &str) -> BTreeSet<usize> {
        let Ok(record) = self.fetch(id, GateMode::Enforce) else { return BTreeSet::new() };
        let (fields, events) =
            (record.fields.to_map(), record.events.iter().flat_map(|event| event.texts()));
        self.world
            .secrets
            .find(value::texts_and_keys(&fields).into_iter().chain(events).chain([Cow::from(id)]))
    }
}
