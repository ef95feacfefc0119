//! Reads a world's folder. Every problem is reported, and what can be read is read.

mod artifacts;
mod config;
mod events;
mod policy;
mod records;
mod rules;
mod upstreams;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use aho_corasick::AhoCorasick;
use asof_policies::{ArtifactId, Subsystem, same_name};
use serde_json::json;

use crate::{
    Artifact, Config, Event, World,
    search::Index,
    source::{Document, Place, Problems},
    world::Secrets,
};

const CONFIG: &str = "config.yaml";

/// Where a world's parts lie, relative to its folder.
struct Layout {
    artifacts: String,
    events: Option<String>,
}

/// One spelling for each name: the first that was met.
#[derive(Default)]
struct Spellings(BTreeMap<String, String>);

impl Spellings {
    fn of(&mut self, name: &str) -> &str {
        self.0.entry(name.trim().to_lowercase()).or_insert_with(|| name.trim().to_owned())
    }
}

/// What the readers of a world's files share.
struct Loader<'a> {
    folder: &'a Path,
    problems: &'a Problems,
    subsystems: Spellings,
    event_types: Spellings,
    /// The files and folders that were read.
    sources: Vec<PathBuf>,
}

impl World {
    /// A world that `problems` holds errors about is incomplete: check it, but do not serve it.
    pub fn load(folder: &Path, problems: &Problems) -> Option<Self> {
        let mut loader = Loader {
            folder,
            problems,
            subsystems: Spellings::default(),
            event_types: Spellings::default(),
            sources: vec![folder.join(CONFIG)],
        };
        let document = Document::open(folder, CONFIG, problems)?;
        let (config, layout, settings) = loader.config(document.root(problems));
        let mut artifacts = loader.artifacts(&layout.artifacts, &config);
        let positions = artifacts.iter().zip(0..).map(|(a, at)| (a.id.clone(), at)).collect();
        let events = loader.events(layout.events.as_deref(), &config, &artifacts, &positions);
        cross_reference(&mut artifacts, &positions, &events, &config);

        let internal =
            |cause: String| problems.error(&Place::file(CONFIG), cause, "try a smaller world");
        let mut world = Self {
            index: Index::build(&artifacts, &events).map_err(|e| internal(e.to_string())).ok()?,
            secrets: secrets(&artifacts).map_err(|e| internal(e.to_string())).ok()?,
            digest: digest(&settings, &config, &artifacts, &events),
            subsystems: loader.subsystems.0.into_values().map(Subsystem::from).collect(),
            written_in: BTreeMap::new(),
            sources: loader.sources,
            config,
            artifacts,
            positions,
            events,
        };
        let mut written_in: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (event, home) in world.events.iter().filter_map(|e| Some((e, world.home_of(e)?))) {
            written_in.entry(event.kind.clone()).or_default().insert(home.subsystem.clone());
        }
        world.written_in = written_in;
        let mut reactions = std::mem::take(&mut world.config.behaviour.reactions);
        reactions.iter_mut().for_each(|reaction| reaction.resolve(&world, problems));
        world.config.behaviour.reactions = reactions;
        Some(world)
    }
}

fn cross_reference(
    artifacts: &mut [Artifact],
    positions: &HashMap<ArtifactId, u32>,
    events: &[Event],
    config: &Config,
) {
    for artifact in artifacts.iter_mut() {
        if config.subsystems.get(&artifact.subsystem).is_some_and(|s| s.participants_only) {
            artifact.referenced_by = Some(Vec::new());
        }
    }
    for (event, at) in events.iter().zip(0..) {
        let mut references = event.references();
        references.extend(event.home.as_deref().map(Into::into));
        for position in references.iter().filter_map(|id| positions.get(&**id)) {
            let list = artifacts[*position as usize].referenced_by.as_mut();
            list.filter(|list| list.last() != Some(&at)).into_iter().for_each(|list| list.push(at));
        }
        if let Some(position) = event.home.as_ref().and_then(|id| positions.get(id)) {
            artifacts[*position as usize].homed.push(at);
        }
    }
}

fn secrets(artifacts: &[Artifact]) -> Result<Secrets, aho_corasick::BuildError> {
    let mut holders: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for artifact in artifacts {
        for revision in &artifact.revisions {
            for secret in &revision.secrets {
                holders.entry(secret).or_default().push((artifact.id.clone(), revision.at));
            }
        }
    }
    Ok(Secrets {
        finder: AhoCorasick::new(holders.keys())?,
        holders: holders.into_values().collect(),
    })
}

fn digest(
    settings: &serde_json::Value,
    config: &Config,
    artifacts: &[Artifact],
    events: &[Event],
) -> String {
    let services = config.subsystems.values().filter_map(|s| Some(&s.service.as_ref()?.source));
    let homes: Vec<_> = events.iter().map(|event| &event.home).collect();
    let mut hasher = std::io::BufWriter::new(blake3::Hasher::new());
    let content = (settings, json!(services.collect::<Vec<_>>()), artifacts, events, homes);
    // Neither a hasher nor these types can fail to take or give JSON.
    let _ = serde_json::to_writer(&mut hasher, &content);
    hasher.into_inner().map(|hasher| hasher.finalize().to_hex().to_string()).unwrap_or_default()
}

/// The key in `known` that `name` spells.
fn spelled<'a, K: AsRef<str>>(name: &str, mut known: impl Iterator<Item = &'a K>) -> Option<&'a K> {
    known.find(|key| same_name(key.as_ref(), name))
}
