//! A batch: tasks times trials, with one agent process for each run.

mod agent;
mod command;
mod fingerprint;
mod hiding;
mod merge;
mod originals;
mod plan;
mod player;
mod stdout;

use std::{
    collections::BTreeSet,
    fs::{self, File},
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use asof_confine::{ConfinementLevel, Launcher, Network};
use asof_gateway::Listener;
use asof_report::rescore;
use asof_scorer::{Report, split_superseded};
use asof_store::Database;
use asof_tasks::{Task, grade_as_it_stands};
use asof_trace::{BatchPlan, Ending, Isolation, Label, RunResult};
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use tokio_util::sync::CancellationToken;

use crate::{
    harness::{self, Harness, ModelAccess, Serving},
    suite::Suite,
};

use hiding::Hiding;

pub(crate) use command::AgentCommand;
pub(crate) use merge::merge;
pub(crate) use plan::{default_store, new_plan};
pub(crate) use player::Player;

/// How a batch is carried out. Unlike its [`BatchPlan`], this may change when it is resumed.
pub(crate) struct BatchOptions {
    pub(crate) store: PathBuf,
    pub(crate) jobs: usize,
    pub(crate) retry_errors: bool,
    pub(crate) confinement: ConfinementLevel,
    /// Uncovered, though confinement would hide them.
    pub(crate) shown: Vec<PathBuf>,
    pub(crate) network: Network,
    pub(crate) model: ModelAccess,
    pub(crate) interrupt: CancellationToken,
}

/// The results of a batch that has stopped.
pub(crate) struct BatchEnd {
    pub(crate) report: Report,
    /// Why the batch could not go on, or could not be sealed.
    pub(crate) failure: Option<anyhow::Error>,
}

/// How each run's process is started.
struct Agent<'a> {
    command: &'a AgentCommand,
    launcher: Launcher,
    hiding: Hiding,
}

struct Batch<'a> {
    harness: Harness,
    plan: &'a BatchPlan,
    /// `None` if the solutions are played.
    agent: Option<Agent<'a>>,
    /// Holds each run's `ASOF_OUT`.
    outputs: &'a Path,
    url: String,
    address: SocketAddr,
    /// Cancelled by an interrupt, or by a failure of ours.
    halt: CancellationToken,
}

/// Runs what the store still lacks of the plan.
pub(crate) async fn run(
    suite: Arc<Suite>,
    plan: &BatchPlan,
    player: &Player,
    listener: Listener,
    options: &BatchOptions,
) -> Result<BatchEnd> {
    // Before anything is written, so that a mistyped command leaves no store behind.
    if let Some(command) = player.command() {
        Launcher::check_program(&command.program())?;
        match Launcher::check_network(options.confinement, options.network) {
            checked if suite.hosts.is_some() => checked.context(
                "with `hosts` the network is closed, so that no test reaches a real service",
            )?,
            checked => checked?,
        }
    }
    for path in &options.shown {
        ensure!(path.exists(), "cannot --show {}: there is no such file or folder", path.display());
    }
    if let Some(recording) = &options.model.replay {
        Database::read(recording).context("cannot --replay")?;
    }
    if plan.shard.count > 1 && plan.settings.isolation == Isolation::Shared {
        tracing::warn!("shards under `--isolation shared` cannot be merged");
    }
    let outputs = Outputs::claim(&options.store)?;
    let confined = player.command().filter(|_| options.confinement != ConfinementLevel::None);
    let stores = confined.map(|command| hiding::stores_near(&options.store, command));
    let mut stores = stores.unwrap_or_default();
    stores.extend(options.model.replay.clone());
    let store = harness::open_store(&options.store)?;
    let read =
        store.read(|database| Ok((database.batch_plan()?, rescore(database)?, database.seal()?)));
    let (stored, mut attempts, seal) = read.await?;
    let adopted = match &stored {
        Some(stored) => plan::continues(plan, stored),
        None if attempts.is_empty() => store.plan_batch(plan.clone()).await.map_err(Into::into),
        None => Err(anyhow::anyhow!("it holds runs that are not of a batch")),
    };
    adopted.with_context(|| {
        format!("cannot add to {}; give another --store", options.store.display())
    })?;

    let is_finished =
        seal.is_some() && stored.is_some() && !plan::has_work_left(plan, attempts.clone());
    ensure!(
        !is_finished || options.retry_errors,
        "the batch in {0} is finished, and says nothing of the agent as it is now: give another \
         --store, or read its results with `asof score {0}`",
        options.store.display()
    );

    let (has_agent, model) = (player.command().is_some(), options.model.clone());
    let serving = Serving {
        max_calls: plan.max_calls,
        has_agent,
        model,
        ..Serving::of(plan.settings.clone())
    };
    let harness = Harness::new(suite, serving, store.clone()).await?;
    let agent = player.command().map(|command| {
        let hiding = Hiding::new(&harness.suite, command, stores, &outputs.path, &options.shown)?;
        let launcher = Launcher::new(
            options.confinement,
            options.network,
            &hiding.concealment,
            command.folder(),
        )?;
        originals::ensure_safe(&harness.suite, command, &launcher, options)?;
        anyhow::Ok(Agent { command, launcher, hiding })
    });
    let batch = Batch {
        agent: agent.transpose()?,
        outputs: &outputs.path,
        url: listener.url().to_owned(),
        address: listener.address(),
        halt: options.interrupt.child_token(),
        harness,
        plan,
    };
    let server =
        tokio::spawn(listener.serve(batch.harness.gateway.clone(), batch.harness.router()));
    let failure = batch.work(&mut attempts, options).await.err();
    server.abort();
    batch.harness.close().await;

    let (seal, failure) = match store.seal().await {
        Ok(seal) => (Some(seal), failure),
        Err(cause) => (None, failure.or(Some(cause.into()))),
    };
    Ok(BatchEnd {
        report: Report::of_batch(attempts, Some(stored.as_ref().unwrap_or(plan)), seal),
        failure,
    })
}

impl Batch<'_> {
    async fn work(&self, attempts: &mut Vec<RunResult>, options: &BatchOptions) -> Result<()> {
        let is_done = |run: &RunResult| {
            !(run.interrupted || (options.retry_errors && run.label == Some(Label::Error)))
        };
        let done = split_superseded(attempts.clone()).0.into_iter().filter(is_done);
        let done: BTreeSet<_> = done.filter_map(|run| Some((run.task_id?, run.trial))).collect();
        let due =
            self.plan.runs().filter(|(task, trial)| !done.contains(&((*task).to_owned(), *trial)));

        let progress =
            ProgressBar::new(self.plan.runs().count() as u64).with_position(done.len() as u64);
        progress.set_style(ProgressStyle::with_template("{bar:30} {pos}/{len} runs, {eta} left")?);
        let jobs =
            if self.plan.settings.isolation == Isolation::Namespace { options.jobs } else { 1 };
        let due = stream::iter(due).take_until(self.halt.cancelled());
        let mut results = std::pin::pin!(
            due.map(|(task, trial)| self.attempt(task, trial)).buffer_unordered(jobs)
        );
        let mut failure = None;
        while let Some(result) = results.next().await {
            progress.inc(1);
            match result {
                Ok(result) => attempts.push(result),
                Err(cause) => {
                    self.halt.cancel();
                    failure.get_or_insert(cause);
                }
            }
        }
        progress.finish_and_clear();
        failure.map_or(Ok(()), Err)
    }

    async fn attempt(&self, task: &str, trial: u32) -> Result<RunResult> {
        let Harness { suite, gateway, .. } = &self.harness;
        let task = suite.task(task)?;
        let spec = if self.agent.is_some() { Task::run_spec } else { Task::reference_spec };
        let spec = spec(task, &suite.world, trial, self.harness.brief_options());
        let brief = spec.brief.clone();
        let run = gateway.open(spec).await?;
        match &self.agent {
            _ if run.has_ended() => {}
            Some(agent) => {
                if let Err(cause) = self.host(agent, &run, &brief).await {
                    run.end(Ending::Failed { cause: format!("{cause:#}") });
                }
            }
            None => {
                let timeout = Duration::from_millis(self.plan.timeout_ms);
                player::play_solution(&run, task, timeout, &self.halt).await;
            }
        }
        // An interrupt does not wait for the real clock. The run is then made again on resume.
        self.halt.run_until_cancelled(run.settle()).await;
        grade_as_it_stands(gateway, &run).await
    }
}

/// The folder beside a store that holds what agents leave in `ASOF_OUT`. Its lock keeps two
/// processes from running one batch at once.
struct Outputs {
    path: PathBuf,
    _lock: File,
}

impl Outputs {
    fn claim(store: &Path) -> Result<Self> {
        let path = std::path::absolute(store)?.with_added_extension("out");
        let lock = fs::create_dir_all(&path).and_then(|()| File::open(&path));
        let lock = lock.with_context(|| format!("cannot create the folder {}", path.display()))?;
        let busy = matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock));
        ensure!(!busy, "another `asof run` is using {}", store.display());
        Ok(Self { path, _lock: lock })
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        // Only an empty folder goes.
        drop(fs::remove_dir(&self.path));
    }
}
