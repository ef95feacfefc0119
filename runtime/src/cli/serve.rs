//! `serve` and `mcp`: the two commands for agents that someone else starts.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use asof_data::{text, typed};
use asof_gateway::{DeferredRun, RunHandle, random_token, serve_stdio};
use asof_store::Database;
use asof_tasks::{grade, unscored};
use asof_trace::{Ending, Label, PlannedRun, Workers};
use serde_json::json;

use super::{
    exit::{ExitStatus, complain, on_interrupt},
    launch::LaunchFlags,
    options::{self, ConditionFlags, Listening},
    selection::{LevelFlag, TaskSet},
    stdin_watch::StdinWatch,
};
use crate::{
    batch::{AgentCommand, Outputs, RunPlan, Runner, Site},
    control::Control,
    harness::{self, Harness, ModelAccess, Serving},
    output,
    suite::{Suite, Wanted},
};

/// The arguments of `asof serve`.
#[derive(Debug, clap::Args)]
#[command(after_help = "The first line on stdout is JSON with the server's url and admin_token.")]
#[command(mut_group("launch", |flags| flags.requires("play")))]
pub(super) struct Serve {
    world: PathBuf,
    /// Where the traces go; a store that is there is added to [default: asof-runs/serve.db]
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    /// End and grade a run that has made no call for this long
    #[arg(long, default_value = "30m", value_name = "DURATION", value_parser = typed::duration)]
    idle_timeout: Duration,
    /// How many runs may be open at once
    #[arg(long, default_value_t = 100_000, value_name = "N")]
    max_runs: usize,
    /// Let POST /v1/plays start the config's `agent.command`, as `asof run` does
    #[arg(long)]
    play: bool,
    #[command(flatten)]
    launch: LaunchFlags,
    #[command(flatten)]
    stdin_watch: StdinWatch,
    #[command(flatten)]
    tasks: TaskSet,
    #[command(flatten)]
    conditions: ConditionFlags,
    #[command(flatten)]
    model: ModelAccess,
    #[command(flatten)]
    listening: Listening,
}

fn store_path(given: Option<&Path>, usual: &str) -> PathBuf {
    given.map_or_else(|| Path::new(harness::STORES).join(usual), Into::into)
}

async fn open(suite: Suite, path: &Path, serving: Serving) -> Result<Harness> {
    let store = harness::open_store(path)?;
    output::remark(&format!("The traces go to {}.", text::inert(&path.to_string_lossy())));
    Harness::new(Arc::new(suite), serving, store).await
}

/// Ends the upstreams and seals the store, at a clean stop.
async fn close(harness: &Harness, any_errors: bool) -> ExitStatus {
    harness.close().await;
    let sealed =
        harness.gateway.store().seal().await.map_err(anyhow::Error::from).inspect_err(complain);
    let sealed = sealed.inspect(|seal| output::remark(&format!("Seal: {seal}")));
    if any_errors || sealed.is_err() { ExitStatus::RunsInError } else { ExitStatus::Done }
}

impl Serve {
    pub(super) async fn run(&self) -> Result<ExitStatus> {
        let suite = Suite::open_for(&self.world, self.conditions.seed, self.tasks.wanted()).await?;
        let (listener, token, interrupt) =
            (self.listening.bind().await?, random_token(32)?, on_interrupt()?);
        let stdin_closed = self.stdin_watch.watch(&interrupt);
        let store = store_path(self.store.as_deref(), "serve.db");
        let site = self.play.then(|| self.site(&suite, &store)).transpose()?;
        let serving = Serving {
            settings: self.conditions.settings(&suite)?,
            max_calls: self.conditions.max_calls,
            tokens: vec![token.clone()],
            workers: Workers::Shared,
            has_agent: true,
            takes_tasks: self.play,
            model: self.model.clone(),
        };
        let harness = Arc::new(open(suite, &store, serving).await?);
        let runner = site.map(|site| {
            let timeout_ms = options::millis(self.launch.timeout);
            let plan = RunPlan { answer_from: self.launch.answer_from, timeout_ms };
            Runner::new(site, harness.clone(), plan, &listener, &interrupt)
        });
        let (runner, gateway) = (runner.transpose()?, harness.gateway.clone());
        let control = Arc::new(
            Control::new(harness, runner, listener.url(), &token, self.idle_timeout, self.max_runs)
                .await?,
        );
        output::print(&json!({"url": listener.url(), "admin_token": token}).to_string())?;

        interrupt
            .run_until_cancelled(
                listener.serve(gateway.clone(), control.router().merge(control.harness.router())),
            )
            .await;
        let ending =
            if stdin_closed.is_cancelled() { Ending::Interrupted } else { Ending::ServerStopped };
        Ok(close(&control.harness, control.stop(&ending).await > 0).await)
    }

    fn site(&self, suite: &Suite, store: &Path) -> Result<Site> {
        ensure!(
            !suite.agent.command.is_empty(),
            "there is no agent to play the tasks: give `agent.command` in the config"
        );
        let command = AgentCommand::of_world(&suite.agent.command, &suite.folder);
        let reach = self.launch.reach(suite, &self.listening)?;
        Site::prepare(Some(&command), reach, &self.model, store, Outputs::share)
    }
}

/// The arguments of `asof mcp`.
#[derive(Debug, clap::Args)]
pub(super) struct Mcp {
    /// Without one, this is a bridge to the run at ASOF_URL
    #[arg(requires = "run")]
    world: Option<PathBuf>,
    /// The task to serve
    #[arg(long, value_name = "ID", group = "run", requires = "world")]
    task: Option<String>,
    #[command(flatten)]
    level: LevelFlag,
    /// The trial's number, which decides its delays and faults [default: the task's next in the store, from 0]
    #[arg(long, value_name = "N", requires = "task")]
    trial: Option<u32>,
    /// Serve an unscored run as this actor
    #[arg(long, group = "run", requires_all = ["world", "as_of"])]
    actor: Option<String>,
    /// The unscored run's as-of time
    #[arg(long, value_name = "TIME", requires = "actor")]
    as_of: Option<String>,
    /// Where the trace goes; a store that is there is added to [default: asof-runs/mcp.db]
    #[arg(long, value_name = "FILE", requires = "world")]
    store: Option<PathBuf>,
    #[command(flatten)]
    conditions: ConditionFlags,
}

impl Mcp {
    pub(super) async fn run(&self) -> Result<ExitStatus> {
        let Some(world) = &self.world else {
            serve_stdio(RunHandle::Remote(asof_agents::client()?)).await?;
            return Ok(ExitStatus::Done);
        };
        let wanted = Wanted { ids: self.task.as_slice(), ..self.level.wanted() };
        let suite = match self.task {
            Some(_) => Suite::open_for(world, self.conditions.seed, wanted).await?,
            None => Suite::open_without_tasks(world).await?,
        };
        let mut spec = match self.actor.as_ref().zip(self.as_of.as_ref()) {
            Some((actor, as_of)) => unscored(
                &suite.world,
                suite.viewpoint(actor, suite.instant(as_of)?)?,
                self.conditions.max_calls,
            ),
            None => {
                let brief_options = harness::brief_options(
                    &self.conditions.settings(&suite)?,
                    self.conditions.max_calls,
                );
                let task = suite.task(self.task.as_deref().unwrap_or_default())?;
                ensure!(
                    task.suits(brief_options.mode),
                    "this task needs tools, and this mode gives none"
                );
                task.ensure_sound()?;
                task.run_spec(&suite.world, 0, brief_options)
            }
        };
        let interrupt = on_interrupt()?;
        let usual = Serving::of(self.conditions.settings(&suite)?);
        let serving = Serving { max_calls: self.conditions.max_calls, has_agent: true, ..usual };
        let harness = open(suite, &store_path(self.store.as_deref(), "mcp.db"), serving).await?;
        let gateway = &harness.gateway;
        if let Some(task) = &spec.brief.task_id {
            let next = gateway.store().read(Database::next_trials).await?.remove(task);
            spec.trial = self.trial.or(next).unwrap_or(0);
            // Now, since a client may kill its server: an agent that never calls must not go uncounted.
            gateway
                .store()
                .plan_run(PlannedRun { task_id: task.clone(), trial: spec.trial })
                .await?;
        }
        let deferred = Arc::new(DeferredRun::new(gateway.clone(), spec));
        let served =
            interrupt.run_until_cancelled(serve_stdio(RunHandle::Deferred(deferred.clone()))).await;
        let Some(run) = deferred.take().await? else {
            output::remark("No tool was called, so there is no run.");
            let status = close(&harness, false).await;
            served.transpose().context("the MCP client did not connect")?;
            return Ok(status);
        };
        run.end(match served {
            Some(Ok(())) => Ending::Exited,
            Some(Err(cause)) => {
                Ending::Crashed { cause: format!("the MCP connection failed: {cause}") }
            }
            None => Ending::ServerStopped,
        });
        let result = grade(gateway, &run).await?;
        output::remark(&format!(
            "{}: {}",
            result.run_id,
            result.label.map_or("unscored".into(), |label| label.to_string())
        ));
        Ok(close(&harness, result.label == Some(Label::Error)).await)
    }
}
