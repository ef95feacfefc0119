//! The immutable base that every run reads.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
};

use aho_corasick::AhoCorasick;
use asof_policies::{ArtifactId, EventType, Instant, Subsystem, Viewpoint, same_name};

use crate::{Artifact, Config, Event, Service, View, layer::Layer, search::Index};

pub struct World {
    pub config: Config,
    /// Newest first, then by id: the order of search results, and of the index's documents.
    pub(crate) artifacts: Vec<Artifact>,
    pub(crate) positions: HashMap<ArtifactId, u32>,
    /// In time order, then by id.
    pub(crate) events: Vec<Event>,
    /// Positions in the log, by type.
    pub(crate) by_type: BTreeMap<EventType, Vec<u32>>,
    pub(crate) subsystems: BTreeSet<Subsystem>,
    pub(crate) written_in: BTreeMap<EventType, BTreeSet<Subsystem>>,
    pub(crate) secrets: Secrets,
    pub(crate) index: Index,
    pub(crate) digest: String,
    pub(crate) sources: Vec<PathBuf>,
}

pub(crate) struct Secrets {
    pub(crate) finder: AhoCorasick,
    /// For each of the finder's patterns, the artifacts that hold it, and since when.
    pub(crate) holders: Vec<Vec<(ArtifactId, Instant)>>,
}

impl World {
    /// The world as `from` sees it, before any write.
    pub fn view<'a>(&'a self, from: &'a Viewpoint) -> View<'a> {
        static UNTOUCHED: Layer = Layer::EMPTY;
        View { world: self, layer: &UNTOUCHED, from }
    }

    /// A digest of the content, not of the bytes: line endings and file names do not count.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The files and folders that it was read from, which no agent may read.
    pub fn sources(&self) -> &[PathBuf] {
        &self.sources
    }

    /// Ungated, for those who write tasks and check worlds. Agents are served through a [`View`].
    pub fn artifacts(&self) -> &[Artifact] {
        &self.artifacts
    }

    /// Ungated, like [`Self::artifacts`].
    pub fn artifact(&self, id: &str) -> Option<&Artifact> {
        self.positions.get(id).map(|position| &self.artifacts[*position as usize])
    }

    /// Ungated, like [`Self::artifacts`].
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    pub fn event_types(&self) -> impl Iterator<Item = &EventType> {
        self.by_type.keys()
    }

    /// In time order. Ungated, like [`Self::artifacts`].
    pub fn events_of<'a>(&'a self, kind: &EventType) -> impl Iterator<Item = &'a Event> + use<'a> {
        self.by_type.get(kind).into_iter().flatten().map(|at| &self.events[*at as usize])
    }

    pub fn home_of(&self, event: &Event) -> Option<&Artifact> {
        self.artifact(event.home.as_ref()?)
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

    /// The artifacts whose ids stand in `text`.
    pub fn named_in<'a>(&'a self, text: &str) -> Vec<&'a Artifact> {
        let edge = |c: char| !c.is_alphanumeric();
        // An id may hold punctuation (`api#12`, `v2.4`), or stand next to it (`ESC-1/ESC-2`).
        let whole = text.split_whitespace();
        let parts = text.split(|c: char| edge(c) && c != '-' && c != '_');
        let ids: BTreeSet<_> = whole.chain(parts).map(|id| id.trim_matches(edge)).collect();
        ids.into_iter().filter_map(|id| self.artifact(id)).collect()
    }
}
