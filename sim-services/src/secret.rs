//! The secrets that a world's records declare, and where they stand.

use std::sync::OnceLock;

use asof_data::{Event, SecretFinder, value};
use asof_policies::{ArtifactId, Instant};

use crate::{Artifact, artifact::Revision};

#[derive(Debug)]
pub(crate) struct SecretIndex {
    /// A holder is an artifact that declares the secret, and since when.
    pub(crate) finder: SecretFinder<(ArtifactId, Instant)>,
    /// For each secret, the positions of the artifacts whose text holds it in any revision or event.
    /// That takes a pass over the whole world, so it waits until some run has written a secret.
    appearances: OnceLock<Vec<Vec<usize>>>,
}

impl SecretIndex {
    pub(crate) fn of<'a>(
        artifacts: impl IntoIterator<Item = &'a Artifact>,
    ) -> Result<Self, String> {
        let mut declared = Vec::new();
        for Artifact { id, revisions, .. } in artifacts {
            for Revision { secrets, at, .. } in revisions {
                declared.extend(secrets.texts.iter().map(|text| (&**text, (id.clone(), *at))));
            }
        }
        let finder = SecretFinder::of(declared).map_err(|error| error.to_string())?;
        Ok(Self { finder, appearances: OnceLock::new() })
    }

    pub(crate) fn appearances(&self, artifacts: &[Artifact], events: &[Event]) -> &[Vec<usize>] {
        self.appearances.get_or_init(|| {
            let mut positions = vec![Vec::new(); self.finder.holders.len()];
            for (position, artifact) in artifacts.iter().enumerate() {
                let mut found = self.finder.find([&artifact.id]);
                artifact.changes().for_each(|(_, fields)| {
                    found.extend(self.finder.find(value::texts_and_keys(&fields)))
                });
                // A copy, so that the world's own events stay unparsed.
                artifact.homed.iter().for_each(|at| {
                    found.extend(self.finder.find(events[*at as usize].clone().texts()))
                });
                found.into_iter().for_each(|pattern| positions[pattern].push(position));
            }
            positions
        })
    }
}
