//! The immutable base that every run reads.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use asof_data::{Event, WorldParts};
use asof_policies::{ArtifactId, EventType, Subsystem, same_name};

use crate::{
    Artifact, Config, Service,
    id_finder::IdFinder,
    index::{Index, RecentSights, Sight},
    listing::FacetIndex,
    presented::Kept,
    secret::SecretIndex,
};

/// A loaded world. Its records can be read only through a [`View`](crate::View).
pub struct World {
    pub config: Config,
    /// Newest first, then by id: the order of search results,.
    pub(crate) artifacts: Vec<Artifact>,
    pub(crate) positions: HashMap<ArtifactId, u32>,
    /// In time order, then by id.
    pub(crate) events: Vec<Event>,
    /// Positions in the log, by type.
    pub(crate) by_type: BTreeMap<EventType, Vec<u32>>,
    pub(crate) subsystems: BTreeSet<Subsystem>,
    pub(crate) written_in: BTreeMap<EventType, BTreeSet<Subsystem>>,
    pub(crate) secrets: SecretIndex,
    pub(crate) id_finder: IdFinder,
    pub(crate) presented: Kept,
    pub(crate) index: Arc<Index>,
    pub(crate) sights: RecentSights,
    pub(crate) whole_sight: OnceLock<Sight>,
    /// Of the subsystems that are served as Slack and as Jira.
    pub(crate) facets: [OnceLock<FacetIndex>; 2],
    pub(crate) digest: String,
    pub(crate) parts: Arc<WorldParts>,
    pub(crate) sources: Vec<PathBuf>,
}

impl World {
    /// A digest of the content, not of the bytes: line endings and file names do not count.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The digests of what [`Self::digest`] covers.
    pub fn parts(&self) -> &Arc<WorldParts> {
        &self.parts
    }

    pub(crate) fn artifact(&self, id: &str) -> Option<&Artifact> {
        self.positions.get(id).map(|position| &self.artifacts[*position as usize])
    }

    /// False where outside services hold all the records, or an environment takes their place.
    pub fn is_simulated(&self) -> bool {
        !self.config.needs_no_records() || !self.artifacts.is_empty()
    }

    pub fn subsystems(&self) -> impl Iterator<Item = &Subsystem> {
        self.subsystems.iter()
    }

    /// The world's own spelling of a subsystem's name.
    pub fn subsystem(&self, name: &str) -> Option<&Subsystem> {
        self.subsystems.get(name).or_else(|| self.subsystems().find(|s| same_name(s, name)))
    }

    pub(crate) fn service(&self, subsystem: &Subsystem) -> Option<&Service> {
        self.config.subsystems.get(subsystem)?.service.as_ref()
    }

    /// Whether a record created here is seen only by its author and its recipients.
    pub(crate) fn is_private(&self, subsystem: &Subsystem) -> bool {
        self.config.subsystems.get(subsystem).is_some_and(|config| config.participants_only)
            || self.service(subsystem).is_some_and(|service| service.private)
    }

    /// The subsystems in which each type of event is written down. This is public knowledge.
    pub fn written_in(&self) -> &BTreeMap<EventType, BTreeSet<Subsystem>> {
        &self.written_in
    }
}
