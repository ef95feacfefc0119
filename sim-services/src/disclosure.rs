//! Finds the secrets of hidden records and fields in what an agent writes.

use std::{borrow::Cow, cell::LazyCell, collections::BTreeSet};

use asof_data::value;
use asof_policies::{ArtifactId, GateMode, Instant};

use crate::{View, Withheld, secret::SecretIndex};

impl<'a> View<'a> {
    /// The artifacts that have a secret in `texts` which is hidden from this viewpoint. What it may read
    /// in any record is no secret from it, and nor is what stands in `also_known`.
    pub fn disclosed_by(
        &self,
        texts: &[Cow<'_, str>],
        also_known: impl FnOnce() -> Vec<String>,
    ) -> BTreeSet<&'a ArtifactId> {
        let (also_known, start) = (LazyCell::new(also_known), self.at_start());
        let mut disclosed = BTreeSet::new();
        for secrets in self.secret_indexes() {
            let found = self.unknown_secrets(secrets, secrets.finder.find(texts), || {
                secrets.finder.find(&*also_known)
            });
            let holders = found.iter().flat_map(|pattern| &secrets.finder.holders[*pattern]);
            disclosed.extend(
                holders.map(|(id, _)| id).filter(|id| start.admit(id) != Err(Withheld::Absent)),
            );
        }
        disclosed
    }

    pub fn has_secrets(&self) -> bool {
        self.secret_indexes().any(|secrets| !secrets.finder.holders.is_empty())
    }

    /// The world's secrets, and those of the records that the task's `setup` created.
    pub(crate) fn secret_indexes(&self) -> impl Iterator<Item = &'a SecretIndex> + use<'a> {
        [&self.world.secrets].into_iter().chain(self.setup.indexes.iter().map(|(added, _)| added))
    }

    /// Those of the `found` patterns that the viewpoint has no way to know.
    pub(crate) fn unknown_secrets(
        &self,
        secrets: &SecretIndex,
        mut found: BTreeSet<usize>,
        also_known: impl FnOnce() -> BTreeSet<usize>,
    ) -> BTreeSet<usize> {
        let start = self.at_start();
        found.retain(|pattern| {
            !secrets.finder.holders[*pattern].iter().any(|(id, since): &(ArtifactId, Instant)| {
                *since <= self.viewpoint.as_of()
                    && start.admit(id).is_ok()
                    && !start.secrets_in_hidden_fields(secrets, id).contains(pattern)
            })
        });
        if found.is_empty() {
            return found;
        }
        let mut known = also_known();
        for view in [self, &start] {
            view.layer.iter().for_each(|(id, _)| known.extend(view.secrets_shown_by(secrets, id)));
        }
        let appearances = secrets.appearances(&self.world.artifacts, &self.world.events);
        found.retain(|pattern| {
            let mut holders = appearances[*pattern].iter().map(|at| &self.world.artifacts[*at].id);
            !known.contains(pattern)
                && !holders.any(|id| start.secrets_shown_by(secrets, id).contains(pattern))
        });
        found
    }

    fn secrets_shown_by(&self, secrets: &SecretIndex, id: &str) -> BTreeSet<usize> {
        let Ok(record) = self.fetch(id, GateMode::Enforce) else { return BTreeSet::new() };
        let (fields, events) =
            (record.fields.to_map(), record.events.iter().flat_map(|event| event.texts()));
        secrets
            .finder
            .find(value::texts_and_keys(&fields).into_iter().chain(events).chain([Cow::from(id)]))
    }

    /// The secrets that stand in what the role's `hide` keeps back of a record, in any revision.
    fn secrets_in_hidden_fields(&self, secrets: &SecretIndex, id: &str) -> BTreeSet<usize> {
        let is_restricted = self.world.config.restrictions.of(self.viewpoint).is_some();
        let Some(artifact) = self.artifact(id).filter(|_| is_restricted) else {
            return BTreeSet::new();
        };
        let revisions = artifact.revisions.iter().map(|revision| &*revision.set);
        let fields = revisions.chain(self.layer.get(id).map(|written| &written.patch)).flatten();
        let fields = fields.filter(|(name, _)| self.hides(&artifact.subsystem, name));
        let events = artifact.homed.iter().map(|at| &self.world.events[*at as usize]);
        let facts = events.flat_map(|event| {
            self.hidden_facts(event).into_iter().filter_map(|name| event.facts.get(name))
        });
        secrets.finder.find(value::texts(fields.map(|(_, value)| value).chain(facts)))
    }
}
