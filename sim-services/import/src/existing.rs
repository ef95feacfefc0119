//! What an import needs to know about a world that already exists.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use asof_policies::{Policy, Tz};
use asof_sim_services::{
    Api, UngatedWorld,
    source::{Place, Problems},
};

/// Reads a world with every section of its config, some of which this crate does not know.
pub type LoadWorld = fn(&Path, &Problems) -> Option<UngatedWorld>;

/// The settings and ids of a world, which new records must agree with.
pub(crate) struct ExistingWorld {
    pub(crate) policy: Policy,
    pub(crate) timezone: Tz,
    /// Those that some subsystem is served as.
    pub(crate) apis: Vec<Api>,
    /// The file and line of each artifact, by its id.
    pub(crate) artifact_places: BTreeMap<String, Place>,
    pub(crate) event_ids: BTreeSet<String>,
}

impl ExistingWorld {
    /// Returns `None` if the world does not load, and `problems` then says why.
    pub(crate) fn load(folder: &Path, load: LoadWorld, problems: &Problems) -> Option<Self> {
        let world = load(folder, problems)?;
        let places = world.artifacts().iter().map(|a| (a.id.to_string(), a.place.clone()));
        Some(Self {
            artifact_places: places.collect(),
            event_ids: world.events().iter().map(|event| event.id.to_string()).collect(),
            timezone: world.config.timezone,
            apis: world.config.subsystems.values().filter_map(|subsystem| subsystem.api).collect(),
            policy: world.config.policy.clone(),
        })
    }
}
