//! Reads a world's folder. Every problem is reported, and what can be read is read.

mod answers;
mod artifacts;
mod cache;
mod config;
mod digest;
mod events;
mod policy;
mod records;
mod restriction_warnings;
mod restrictions;
mod rules;
mod setup;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use asof_data::Event;
use asof_policies::{ArtifactId, Subsystem, folded, same_name};
use serde_json::{Value, json};

use crate::{
    Artifact, Config, Setup, UngatedWorld, World,
    id_finder::IdFinder,
    index::Index,
    secret::SecretIndex,
    source::{CONFIG, Document, EVENTS, Place, Problems, Severity, is_present},
};

pub(crate) use answers::{Answer, each_answer};
pub use cache::Cache;
pub use config::OtherSections;
use digest::Digests;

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
        self.0.entry(folded(name.trim())).or_insert_with(|| name.trim().to_owned())
    }
}

/// What the readers of a world's files share.
struct Loader<'a> {
    folder: &'a Path,
    problems: &'a Problems,
    subsystems: Spellings,
    event_types: Spellings,
    /// The records that are rows of databases.
    rows: Vec<Artifact>,
}

/// All that follows from the files of records and events: what a snapshot holds.
struct Content {
    artifacts: Vec<Artifact>,
    events: Vec<Event>,
    subsystems: BTreeSet<Subsystem>,
    index: Index,
    digests: Digests,
}

/// Where the records and the events are.
struct Files {
    root: PathBuf,
    artifacts: Vec<PathBuf>,
    events: Option<PathBuf>,
}

impl UngatedWorld {
    /// A world that `problems` holds errors about is incomplete: check it, but do not serve it.
    /// Warnings about records are not repeated when those come from the `cache`.
    ///
    /// The config may also have `other_keys`, which `read_others` reads.
    pub fn load<T>(
        folder: &Path,
        cache: Option<&Cache>,
        problems: &Problems,
        other_keys: &[&'static str],
        read_others: impl FnOnce(&mut OtherSections<'_>) -> T,
    ) -> Option<(Self, T)> {
        let mut loader = Loader {
            folder,
            problems,
            subsystems: Spellings::default(),
            event_types: Spellings::default(),
            rows: Vec::new(),
        };
        // Only to name a file that was meant for it.
        is_present(folder, CONFIG, problems);
        let document = Document::open(folder, CONFIG, problems)?;
        let (config, layout, settings, others) =
            loader.config(document.root(problems), other_keys, read_others);
        let services: Vec<_> =
            config.subsystems.values().filter_map(|s| Some(&s.service.as_ref()?.source)).collect();
        let settings = [settings, json!(services)];
        let files = loader.files(&layout, &config);

        let all: Vec<_> = files.artifacts.iter().chain(&files.events).cloned().collect();
        // The cache cannot tell whether a database has changed.
        let cache = cache.filter(|_| config.subsystems.values().all(|one| one.table.is_none()));
        let place = || {
            cache?.place(
                &json!([settings, layout.artifacts, layout.events]).to_string(),
                folder,
                &all,
            )
        };
        let snapshot = place();
        let content = snapshot.as_deref().and_then(Cache::read).unwrap_or_else(|| {
            let content = loader.content(&files, &config, &settings);
            // Not if a file was edited while it was being read.
            let is_sound = |_: &_| problems.count(Severity::Error) == 0 && place() == snapshot;
            if let Some((cache, place)) = cache.zip(snapshot.as_ref()).filter(is_sound) {
                drop(cache.write(place, &content));
            }
            content
        });
        let sources = [folder.join(CONFIG), files.root].into_iter().chain(files.events).collect();
        Some((Self::new(World::assemble(config, content, &settings, sources, problems)?), others))
    }
}

impl World {
    fn assemble(
        config: Config,
        content: Content,
        settings: &[Value; 2],
        sources: Vec<PathBuf>,
        problems: &Problems,
    ) -> Option<Self> {
        let Content { artifacts, events, subsystems, index, digests } = content;
        config.check_reserved_keys(&artifacts, problems);
        let mut homes = vec![None; events.len()];
        for home in &artifacts {
            home.homed.iter().for_each(|at| homes[*at as usize] = Some(&home.subsystem));
        }
        let mut types: HashMap<_, (Vec<u32>, BTreeSet<_>)> = HashMap::new();
        for ((event, home), at) in events.iter().zip(homes).zip(0..) {
            let (positions, homes) = types.entry(&event.kind).or_default();
            positions.push(at);
            homes.extend(home);
        }
        let written_in = types.iter().filter(|(_, (_, homes))| !homes.is_empty());
        let written_in = written_in
            .map(|(kind, (_, homes))| ((*kind).clone(), homes.iter().copied().cloned().collect()));
        let mut world = Self {
            written_in: written_in.collect(),
            by_type: types
                .into_iter()
                .map(|(kind, (positions, _))| (kind.clone(), positions))
                .collect(),
            secrets: SecretIndex::of(&artifacts)
                .map_err(|cause| problems.error(&Place::file(CONFIG), cause, "try a smaller world"))
                .ok()?,
            positions: positions(&artifacts),
            id_finder: IdFinder::new(artifacts.iter().map(|artifact| &*artifact.id)),
            config,
            artifacts,
            events,
            subsystems,
            index: index.into(),
            sights: Default::default(),
            whole_sight: Default::default(),
            presented: Default::default(),
            facets: Default::default(),
            parts: digests.parts(settings).into(),
            digest: digests.world,
            sources,
        };
        let mut behaviour = std::mem::take(&mut world.config.behaviour);
        behaviour.resolve(&world, &Setup::NONE, problems);
        world.config.behaviour = behaviour;
        Some(world)
    }
}

impl Loader<'_> {
    fn files(&self, layout: &Layout, config: &Config) -> Files {
        let root = self.folder.join(&layout.artifacts);
        let events = layout
            .events
            .as_deref()
            .or_else(|| is_present(self.folder, EVENTS, self.problems).then_some(EVENTS));
        let is_only_external = config.needs_no_records() && !root.exists();
        Files {
            artifacts: if is_only_external {
                Vec::new()
            } else {
                self.artifact_files(&layout.artifacts)
            },
            events: events.map(|name| self.folder.join(name)),
            root,
        }
    }

    fn content(&mut self, files: &Files, config: &Config, settings: &[Value; 2]) -> Content {
        let mut artifacts = self.artifacts(&files.root, &files.artifacts, config);
        let positions = positions(&artifacts);
        let events = files
            .events
            .as_ref()
            .map(|path| self.events(path, config, &artifacts, &positions))
            .unwrap_or_default();
        cross_reference(&mut artifacts, &positions, &events, config);
        Content {
            index: Index::build(&artifacts, &events, &config.restrictions),
            digests: Digests::of(settings, &artifacts, &events),
            subsystems: self.subsystems.0.values().map(|name| name.as_str().into()).collect(),
            artifacts,
            events,
        }
    }
}

fn positions(artifacts: &[Artifact]) -> HashMap<ArtifactId, u32> {
    artifacts.iter().zip(0..).map(|(artifact, at)| (artifact.id.clone(), at)).collect()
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
        let ids = event.artifact_ids.peek();
        let mut references = Event::ids_in(&ids);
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

/// The key in `known` that `name` spells.
fn spelled<'a, K: AsRef<str>>(name: &str, mut known: impl Iterator<Item = &'a K>) -> Option<&'a K> {
    known.find(|key| same_name(key.as_ref(), name))
}
