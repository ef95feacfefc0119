//! The index over the base world, which selects the candidates of a search.
//!
//! It first works out what a viewpoint sees, whatever is sought, and looks for words only within
//! that. So the work of a search does not depend on the words of a hidden record, a hidden field or
//! another revision. The gate and an exact match still decide on each candidate.

mod audiences;
mod pieces;
mod sight;
mod signatures;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use asof_data::{Event, bits::Bits};
use asof_policies::{RoleName, Subsystem};
use serde::{Deserialize, Serialize};

use crate::{Artifact, Restrictions};
use audiences::Audiences;
use pieces::Splitter;
pub(crate) use sight::{RecentSights, Sight, Within};
use signatures::{SignatureWriter, Signatures};

/// Records are numbered by their position in the world, which is the order of results.
#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    texts: Signatures,
    titles: Signatures,
    /// Each set of roles that some words are hidden from.
    role_sets: Vec<Vec<RoleName>>,
    audiences: Audiences,
    subsystems: BTreeMap<Subsystem, Bits>,
}

impl Index {
    pub(crate) fn build(
        artifacts: &[Artifact],
        events: &[Event],
        restrictions: &Restrictions,
    ) -> Self {
        let mut splitter = Splitter { events, restrictions, role_sets: Vec::new() };
        let mut writers = [SignatureWriter::default(), SignatureWriter::default()];
        let mut subsystems = BTreeMap::new();
        for (position, artifact) in artifacts.iter().enumerate() {
            let members = subsystems.entry(artifact.subsystem.clone());
            members.or_insert_with(|| Bits::of(artifacts.len(), [])).insert(position);
            for (writer, pieces) in
                writers.iter_mut().zip(splitter.split(artifact, position as u32))
            {
                pieces.into_iter().for_each(|(piece, tokens)| writer.add(piece, tokens));
            }
        }
        let [texts, titles] = writers.map(SignatureWriter::finish);
        let audiences = Audiences::of(artifacts, events);
        Self { texts, titles, role_sets: splitter.role_sets, audiences, subsystems }
    }
}
