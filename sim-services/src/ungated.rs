//! A world with no gate, for those who write tasks and check worlds.

use std::{collections::BTreeSet, ops::Deref, path::PathBuf, sync::Arc};

use asof_data::{Event, text::short_digest};
use asof_policies::EventType;
use serde_json::json;

use crate::{Artifact, World};

/// Every record and event of a world, whoever may see them.
///
/// Only loading makes one. What serves an agent is given just the [`World`], from which there is no
/// way back to this.
#[derive(Clone)]
pub struct UngatedWorld(Arc<World>);

impl Deref for UngatedWorld {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl UngatedWorld {
    pub(crate) fn new(world: World) -> Self {
        Self(Arc::new(world))
    }

    /// Makes files of code part of what the world is: of its digest, and of its sources. Each comes
    /// with the name that it has in the world. Only a world that is not yet shared can take them.
    pub fn add_code(&mut self, texts: &[(&str, &str)]) {
        let Some(world) = Arc::get_mut(&mut self.0).filter(|_| !texts.is_empty()) else { return };
        let digests =
            texts.iter().map(|(name, text)| (name.to_string(), short_digest(&json!(text))));
        Arc::make_mut(&mut world.parts).sources.extend(digests);
        world.digest =
            blake3::hash(json!([world.digest, texts]).to_string().as_bytes()).to_hex().to_string();
    }

    /// The same world, to be read only through views.
    pub fn gated(&self) -> Arc<World> {
        self.0.clone()
    }

    pub fn artifact(&self, id: &str) -> Option<&Artifact> {
        self.0.artifact(id)
    }

    /// The files and folders that it was read from, which no agent may read.
    pub fn sources(&self) -> &[PathBuf] {
        &self.sources
    }

    /// Newest first.
    pub fn artifacts(&self) -> &[Artifact] {
        &self.artifacts
    }
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    pub fn event_types(&self) -> impl Iterator<Item = &EventType> {
        self.by_type.keys()
    }

    /// In time order.
    pub fn events_of<'a>(&'a self, kind: &EventType) -> impl Iterator<Item = &'a Event> + use<'a> {
        self.by_type.get(kind).into_iter().flatten().map(|at| &self.events[*at as usize])
    }

    pub fn home_of(&self, event: &Event) -> Option<&Artifact> {
        self.artifact(event.home.as_ref()?)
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
