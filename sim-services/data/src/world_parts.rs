//! What a world's digest is made of, so that two worlds can be told apart by name.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// A short digest of each part of a world.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WorldParts {
    /// Of all its records and events.
    pub records: String,
    /// By the config's keys. `services` stands for the services' definitions.
    pub settings: BTreeMap<String, String>,
    /// Its code, by each file's name from the world's folder.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, String>,
}

/// What is not the same in all of some worlds.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct WorldDifferences {
    pub records: bool,
    pub settings: BTreeSet<String>,
    pub sources: BTreeSet<String>,
    /// Their digests differ, and one was stored without its parts.
    pub unknown: bool,
}

impl WorldDifferences {
    /// `worlds` are by their digests.
    pub fn among(worlds: &BTreeMap<&str, Option<&WorldParts>>) -> Self {
        let known = Vec::from_iter(worlds.values().flatten());
        let unknown = worlds.len() > 1 && known.len() < worlds.len();
        let mut found = Self { unknown, ..Self::default() };
        for (a, b) in known.iter().zip(known.iter().skip(1)) {
            found.records |= a.records != b.records;
            found.settings.extend(unlike(&a.settings, &b.settings));
            found.sources.extend(unlike(&a.sources, &b.sources));
        }
        found
    }
}

/// The names that only one has, or whose digests differ.
fn unlike(a: &BTreeMap<String, String>, b: &BTreeMap<String, String>) -> Vec<String> {
    a.keys().chain(b.keys()).filter(|name| a.get(*name) != b.get(*name)).cloned().collect()
}
