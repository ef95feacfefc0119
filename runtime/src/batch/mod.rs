//! A batch: tasks times trials, with one agent process for each run.

mod agent;
mod command;
mod fingerprint;
mod hiding;
mod merge;
mod originals;
mod outputs;
mod plan;
mod player;
mod runner;
mod stdout;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use asof_gateway::Listener;
use asof_report::rescore;
use asof_scorer::{Report, split_superseded};
use asof_tasks::Task;
use asof_trace::{BatchPlan, Isolation, Label, RunResult};
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use tokio_util::sync::CancellationToken;

use crate::{
    harness::{self, Harness, ModelAccess, Serving},
    suite::Suite,
};

pub(crate) use command::AgentCommand;
pub(crate) use merge::merge;
pub(crate) use outputs::Outputs;
pub(crate) use plan::{default_store, new_plan};
pub(crate) use player::Player;
pub(crate) use runner::{Reach, RunPlan, Runner, Site};

/// How a batch is carried out. Unlike its [`BatchPlan`], this may change when it is resumed.
pub(crate) struct BatchOptions {
    pub(crate) store: PathBuf,
    pub(crate) jobs: usize,
    pub(crate) retry_errors: bool,
    pub(crate) reach: Reach,
    pub(crate) model: ModelAccess,
    pub(crate) interrupt: CancellationToken,
}

/// The results of a batch that has stopped.
pub(crate) struct BatchEnd {
    pub(crate) report: Report,
    /// Why the batch could not go on, or could not be sealed.
    pub(crate) failure: Option<anyhow::Error>,
}

struct Batch<'a> {
    runner: Runner,
    plan: &'a BatchPlan,
}

/// Runs what the store still lacks of the plan.
pub(crate) async fn run(
    suite: Arc<Suite>,
    plan: &BatchPlan,
    player: &Player,
    listener: Listener,
    options: &BatchOptions,
) -> Result<BatchEnd> {
    if plan.shard.count > 1 && plan.settings.isolation == Isolation::Shared {
        tracing::warn!("shards under `--isolation shared` cannot be merged");
    }
    let BatchOptions { store, reach, model, interrupt, .. } = options;
    let site = Site::prepare(player.command(), reach.clone(), model, store, Outputs::claim)?;
    let store = harness::open_store(store)?;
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

    let (has_agent, model) = (player.command().is_some(), model.clone());
    let serving = Serving {
        max_calls: plan.max_calls,
        has_agent,
        model,
        ..Serving::of(plan.settings.clone())
    };
    let harness = Arc::new(Harness::new(suite, serving, store.clone()).await?);
    let each = RunPlan { answer_from: plan.answer_from, timeout_ms: plan.timeout_ms };
    let batch =
        Batch { runner: Runner::new(site, harness.clone(), each, &listener, interrupt)?, plan };
    let server = tokio::spawn(listener.serve(harness.gateway.clone(), harness.router()));
    let failure = batch.work(&mut attempts, options).await.err();
    server.abort();
    harness.close().await;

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
        let due = stream::iter(due).take_until(self.runner.halt.cancelled());
        let mut results = std::pin::pin!(
            due.map(|(task, trial)| self.attempt(task, trial)).buffer_unordered(jobs)
        );
        let mut failure = None;
        while let Some(result) = results.next().await {
            progress.inc(1);
            match result {
                Ok(result) => attempts.push(result),
                Err(cause) => {
                    self.runner.halt.cancel();
                    failure.get_or_insert(cause);
                }
            }
        }
        progress.finish_and_clear();
        failure.map_or(Ok(()), Err)
    }

    async fn attempt(&self, task: &str, trial: u32) -> Result<RunResult> {
        let Runner { harness, agent, halt, .. } = &self.runner;
        let task = harness.suite.task(task)?;
        let spec = if agent.is_some() { Task::run_spec } else { Task::reference_spec };
        let spec = spec(task, &harness.suite.world, trial, harness.brief_options());
        let brief = spec.brief.clone();
        let run = harness.gateway.open(spec).await?;
        if agent.is_none() && !run.has_ended() {
            let timeout = Duration::from_millis(self.plan.timeout_ms);
            player::play_solution(&run, task, timeout, halt).await;
        }
        self.runner.play(&run, &brief).await
    }
}
