//! A world with its tools and its tasks, ready to be served.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Error, Result, anyhow, bail, ensure};
use asof_data::{did_you_mean, typed};
use asof_databases::WorldDatabases;
use asof_gateway::{Additions, Catalog};
use asof_hosts::HostMap;
use asof_live::LiveServers;
use asof_model::Models;
use asof_policies::{DayEdge, Instant, Viewpoint};
use asof_sim_services::{
    Cache, UngatedWorld,
    source::{Document, Place, Problems, Severity, Skipped, walk},
};
use asof_tasks::{
    AUTHORED_FILE, Dropped, Generated, Level, Prover, Split, Task, TaskConfig, check_triggers,
    generate, read_authored, read_documents,
};
use asof_toolsets::{Sources, start_environment, start_toolsets};
use asof_trace::{CallRule, Track};

use crate::{
    agent_config::AgentConfig,
    output,
    world_files::{Sections, WorldFiles},
};

/// The tasks that a command will use, so that no others need be generated or proven.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wanted<'a> {
    /// If there are any, `tracks` does not count.
    pub(crate) ids: &'a [String],
    /// Empty for all of them.
    pub(crate) tracks: &'a [Track],
    pub(crate) level: Level,
    /// The suite holds no task of the other split.
    pub(crate) split: Option<Split>,
}

impl Wanted<'_> {
    fn tracks_to_generate(self, authored: &[Task]) -> BTreeSet<Track> {
        if self.ids.is_empty() {
            return Track::ALL.into_iter().filter(|track| self.has_track(*track)).collect();
        }
        let others = self.ids.iter().filter(|id| authored.iter().all(|task| task.id != **id));
        // An id of no track is a mistake, and the hint for it draws on every task.
        let tracks = others.flat_map(|id| {
            let named = Track::ALL.into_iter().find(|track| id.starts_with(&format!("{track}-")));
            named.map_or(Track::ALL.to_vec(), |track| vec![track])
        });
        tracks.collect()
    }

    fn has_track(self, track: Track) -> bool {
        self.tracks.is_empty() || self.tracks.contains(&track)
    }

    fn has_split_of(self, task: &Task) -> bool {
        self.split.is_none_or(|split| task.split() == split)
    }

    fn has(self, task: &Task) -> bool {
        let is_chosen = self.ids.is_empty() && self.has_track(task.track());
        self.ids.contains(&task.id) || (is_chosen && self.has_split_of(task))
    }
}

/// A world with its tools and its tasks.
pub(crate) struct Suite {
    pub(crate) folder: PathBuf,
    pub(crate) world: UngatedWorld,
    pub(crate) agent: AgentConfig,
    pub(crate) models: Arc<Models>,
    pub(crate) hosts: Option<HostMap>,
    pub(crate) databases: Option<Arc<WorldDatabases>>,
    pub(crate) live: LiveServers,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) code: Sources,
    /// The config's.
    pub(crate) rules: Vec<CallRule>,
    task_config: TaskConfig,
    /// Generated ones by track and id, then authored ones as they are written.
    pub(crate) tasks: Vec<Task>,
    /// Where each task stands among them.
    positions: BTreeMap<String, usize>,
    pub(crate) dropped: BTreeMap<Dropped, usize>,
    /// The rules that gave at least one task, by their places.
    pub(crate) used_rules: BTreeSet<Place>,
    /// Pairs of a yes and a no whose wording may tell them apart.
    pub(crate) unlike_pairs: usize,
}

impl Suite {
    /// Reads all that it can; without a seed, no tasks.
    pub(crate) async fn read(
        folder: &Path,
        cache: Option<&Cache>,
        seed: Option<u64>,
        wanted: Wanted<'_>,
        problems: &Problems,
    ) -> Result<Option<Self>> {
        ensure!(
            folder.is_dir(),
            "{} is not a folder; `asof init DIR` writes a world to start from",
            folder.display()
        );
        let Some(WorldFiles { mut world, sections }) = WorldFiles::load(folder, cache, problems)
        else {
            return Ok(None);
        };
        // Without a service, every name of one of its tools would be reported too.
        if problems.has_skipped(&Skipped::Service) {
            return Ok(None);
        }
        let Sections {
            agent,
            model,
            hosts,
            databases,
            upstreams,
            toolsets,
            environment,
            aliases,
            lists,
            task_config,
        } = sections;
        let (live, models, databases) =
            (LiveServers::new(upstreams), Arc::new(Models::new(model)), databases.map(Arc::new));
        let mut additions = Additions {
            tools: live.tools(),
            apis: live.apis(),
            aliases,
            lists,
            app_tools: models.config.app_tools.clone(),
            databases: databases.clone().map(|databases| databases as _),
            user_models: Some(models.clone()),
            ..Additions::default()
        };
        asof_vendors::add_apis(&world, &mut additions);
        // Without its code, every name of a tool would be reported too.
        let code = match environment {
            Some(environment) => start_environment(environment, &mut additions, problems).await,
            None => start_toolsets(toolsets, &mut additions, problems).await,
        };
        let Some(code) = code else { return Ok(None) };
        let stand_in = models.config.code();
        let texts = code.files().map(|(name, file)| (name, file.text.as_str()));
        let texts = texts.chain(stand_in.iter().map(|(name, text)| (*name, text.as_str())));
        world.add_code(&Vec::from_iter(texts));
        let catalog = Arc::new(Catalog::new(&world, additions, problems));
        let names = databases
            .iter()
            .flat_map(|all| all.originals())
            .map(|(name, _)| format!("databases.{name}"));
        let names = names.chain(catalog.api_names().map(|name| format!("http.{name}")));
        agent.check_placeholders(&Vec::from_iter(names), problems);
        hosts.iter().for_each(|hosts| hosts.check(&catalog, problems));
        let rules = task_config.rules.resolve(&world, &catalog, problems);
        check_triggers(&world.config.behaviour, &world, &catalog, problems);
        let authored =
            seed.map(|_| read_authored(folder, &world, &task_config, &catalog, problems));
        let mut authored = authored.unwrap_or_default();
        let mut generated = Generated::default();
        if let Some(seed) = seed.filter(|_| problems.count(Severity::Error) == 0) {
            let prover = Prover::new(&world, &catalog)?;
            let tracks = wanted.tracks_to_generate(&authored);
            generated =
                generate(&world, &task_config, &prover, seed, wanted.level, &tracks).await?;
            // Only now, so that a rule does not change which tasks are generated.
            let prover = prover.with_rules(rules.clone());
            for task in authored.iter_mut().filter(|task| wanted.has(task)) {
                prover.check(task, problems).await?;
            }
        }
        let Generated { mut tasks, dropped, used_rules, unlike_pairs } = generated;
        tasks.extend(authored);
        if let Some(task) = tasks.iter().find(|task| !wanted.has_split_of(task) && wanted.has(task))
        {
            bail!("the task `{}` is in the other split; leave out --split", task.id);
        }
        tasks.retain(|task| wanted.has_split_of(task));
        Ok(Some(Self {
            folder: folder.to_owned(),
            positions: tasks.iter().map(|task| task.id.clone()).zip(0..).collect(),
            world,
            agent,
            models,
            hosts,
            databases,
            live,
            catalog,
            code,
            rules,
            task_config,
            tasks,
            dropped,
            used_rules,
            unlike_pairs,
        }))
    }

    pub(crate) async fn open(folder: &Path, seed: u64) -> Result<Self> {
        Self::open_for(folder, seed, Wanted::default()).await
    }

    /// Tasks that are not wanted may be missing, or unproven.
    pub(crate) async fn open_for(folder: &Path, seed: u64, wanted: Wanted<'_>) -> Result<Self> {
        Self::without_errors(folder, Some(seed), wanted).await
    }

    pub(crate) async fn open_without_tasks(folder: &Path) -> Result<Self> {
        Self::without_errors(folder, None, Wanted::default()).await
    }

    async fn without_errors(folder: &Path, seed: Option<u64>, wanted: Wanted<'_>) -> Result<Self> {
        let problems = Problems::default();
        match Self::read(folder, cache().as_ref(), seed, wanted, &problems).await? {
            Some(suite) if problems.count(Severity::Error) == 0 => {
                if let warnings @ 1.. = problems.count(Severity::Warning) {
                    tracing::warn!("the world has {warnings} warning(s); `asof check` lists them");
                }
                Ok(suite)
            }
            _ => {
                output::problems(folder, &problems, &[Severity::Error]);
                bail!("the world has {} error(s)", problems.count(Severity::Error))
            }
        }
    }

    /// A task that is in none of the world's files. The error holds what `asof check` would say of it.
    pub(crate) async fn read_task(&self, written: &serde_json::Value) -> Result<Task> {
        ensure!(self.catalog.environment().is_none(), "an environment has only its own tasks");
        let (problems, Self { world, catalog, task_config, .. }) = (Problems::strict(), self);
        let document = Document::parse("task", &asof_data::yaml::quoted(written), &problems);
        let mut task = read_documents(document, world, task_config, catalog, &problems).pop();
        if let Some(task) = task.as_mut().filter(|_| problems.count(Severity::Error) == 0) {
            let id = &task.id;
            ensure!(
                !self.positions.contains_key(id),
                "the world has a task `{id}`: give this one another id"
            );
            let prover = Prover::new(world, catalog)?.with_rules(self.rules.clone());
            prover.check(task, &problems).await?;
        }
        let errors = problems.of(Severity::Error).into_iter();
        let errors = Vec::from_iter(errors.map(|one| format!("{}: {}", one.message, one.hint)));
        task.filter(|_| errors.is_empty()).ok_or_else(|| anyhow!(errors.join("\n")))
    }

    /// The tasks of the tracks that `Level::Hard` changes.
    pub(crate) async fn hard_tasks(&self, seed: u64) -> Result<Vec<Task>> {
        let prover = Prover::new(&self.world, &self.catalog)?;
        let tracks = [Track::Counterfactual, Track::Silence].into();
        let hard = generate(&self.world, &self.task_config, &prover, seed, Level::Hard, &tracks);
        Ok(hard.await?.tasks)
    }

    pub(crate) fn task(&self, id: &str) -> Result<&Task> {
        match self.positions.get(id) {
            Some(at) => Ok(&self.tasks[*at]),
            None => bail!(
                "there is no task `{id}`: {}",
                did_you_mean(id, self.tasks.iter().map(|task| &task.id))
            ),
        }
    }

    /// Whether its agent can change or disclose anything without a call of a tool.
    pub(crate) fn has_outside_state(&self) -> bool {
        let is_served = self.models.config.is_traced || self.catalog.api_names().next().is_some();
        self.databases.is_some() || (self.world.config.has_application && is_served)
    }

    /// Whether asof stands in for servers that an open network would let the agent reach.
    pub(crate) fn stands_in_for_servers(&self) -> bool {
        self.hosts.is_some() || self.databases.iter().any(|databases| databases.has_server())
    }

    /// Ends its upstreams, and removes the copies of its databases.
    pub(crate) async fn close(&self) {
        self.live.disconnect().await;
        self.databases.iter().for_each(|databases| databases.close());
    }

    pub(crate) fn instant(&self, text: &str) -> Result<Instant> {
        typed::instant(text, self.world.config.timezone, DayEdge::End).map_err(Error::msg)
    }

    pub(crate) fn viewpoint(&self, actor: &str, as_of: Instant) -> Result<Viewpoint> {
        let policy = &self.world.config.policy;
        let unknown =
            || anyhow!("there is no actor `{actor}`: {}", did_you_mean(actor, policy.actors()));
        policy.viewpoint(actor, as_of).ok_or_else(unknown)
    }

    /// The files and folders that hold the records and the keys.
    pub(crate) fn sources(&self) -> Vec<PathBuf> {
        let names = [AUTHORED_FILE].into_iter().chain(self.task_config.tasks_dir.as_deref());
        let tasks = names.map(|name| self.folder.join(name));
        let mut sources = Vec::from_iter(self.world.sources().iter().cloned().chain(tasks));
        let linked = Vec::from_iter(sources.iter().flat_map(|source| linked_from(source)));
        sources.extend(self.databases.iter().flat_map(|databases| databases.hidden()));
        sources.extend(linked.into_iter().chain(cache().map(|cache| cache.folder)));
        sources
    }
}

/// The files outside a folder that are read through links in it.
fn linked_from(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let inside = folder.canonicalize().unwrap_or_default();
    let files = walk(folder, usize::MAX).filter_map(|entry| entry.ok()?.path().canonicalize().ok());
    files.filter(move |file| !file.starts_with(&inside))
}

fn cache() -> Option<Cache> {
    let named =
        |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")))?;
    let program = env::current_exe().and_then(fs::metadata).ok()?;
    Some(Cache {
        folder: base.join("asof"),
        build: format!("{} {:?}", program.len(), program.modified().ok()?),
    })
}
