//! `run`.

use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use asof_data::text;
use asof_tasks::Task;
use asof_trace::{BatchPlan, Shard};
use clap::{Subcommand, builder::PossibleValuesParser};

use super::{
    agent::AgentChoice,
    exit::{ExitStatus, complain, on_interrupt},
    launch::LaunchFlags,
    options::{self, ConditionFlags, Listening},
    results::ResultFlags,
    selection::Selection,
    stdin_watch::StdinWatch,
};
use crate::{
    batch::{self, AgentCommand, BatchOptions, Player, Reach},
    harness::ModelAccess,
    output,
    suite::Suite,
};

#[derive(Debug, clap::Args)]
#[command(
    override_usage = "asof run [OPTIONS] <WORLD> [-- <CMD>...]\n       asof run [OPTIONS] <WORLD> --agent <NAME>\n       asof run [OPTIONS] <WORLD> --solutions",
    after_help = "In the command's arguments, {prompt}, {mcp_url} and {mcp_config} are filled in. No shell is used."
)]
/// The arguments of `asof run`.
pub(super) struct RunArgs {
    world: PathBuf,
    /// The agent's program and its arguments [default: the config's `agent.command`]
    #[arg(
        last = true,
        conflicts_with_all = ["agent", "solutions"],
        value_name = "CMD"
    )]
    command: Vec<OsString>,
    /// A reference agent: short for `-- asof agent NAME`
    #[arg(long, value_name = "NAME", value_parser = reference_agents())]
    agent: Option<String>,
    /// Play each task's reference calls, in place of an agent
    #[arg(long, conflicts_with = "agent")]
    solutions: bool,
    /// The batch's name [default: the agent's]
    #[arg(long)]
    name: Option<String>,
    /// Where the traces go. An unfinished batch in it is resumed [default: a file in asof-runs/]
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    /// Runs of each task
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    trials: u32,
    /// Runs at a time, under `--isolation namespace` [default: the number of processors]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Only part I of N of the runs
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Also make runs again that ended in error. The earlier attempts stay in the store
    #[arg(long)]
    retry_errors: bool,
    #[command(flatten)]
    launch: LaunchFlags,
    #[command(flatten)]
    stdin_watch: StdinWatch,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    conditions: ConditionFlags,
    #[command(flatten)]
    model: ModelAccess,
    #[command(flatten)]
    listening: Listening,
    #[command(flatten)]
    results: ResultFlags,
}

fn reference_agents() -> PossibleValuesParser {
    let agents = AgentChoice::augment_subcommands(clap::Command::new("agent"));
    agents.get_subcommands().map(|agent| agent.get_name().to_owned()).collect::<Vec<_>>().into()
}

/// Leaves out the tasks that have no reference calls, and says so.
fn keep_solved(tasks: &mut Vec<&Task>) -> Result<()> {
    let chosen = tasks.len();
    tasks.retain(|task| !task.solution.is_empty());
    ensure!(!tasks.is_empty(), "none of these tasks has a `solution` to play");
    if let left_out @ 1.. = chosen - tasks.len() {
        tracing::warn!("{left_out} task(s) have no `solution`, and are left out");
    }
    Ok(())
}

impl RunArgs {
    pub(super) async fn run(self) -> Result<ExitStatus> {
        let wanted = self.selection.wanted();
        let suite = Arc::new(Suite::open_for(&self.world, self.conditions.seed, wanted).await?);
        // Solutions start no process.
        let reach = match self.solutions {
            true => Reach::default(),
            false => self.launch.reach(&suite, &self.listening)?,
        };
        let settings = self.conditions.settings(&suite)?;
        let mut tasks = self.selection.pick(&suite, settings.seed, settings.mode)?;
        ensure!(
            !tasks.is_empty(),
            "there is no task to run; `asof check` shows what the world yields"
        );
        let player = match self.agent.as_deref() {
            _ if self.solutions => {
                keep_solved(&mut tasks)?;
                Player::Solutions
            }
            Some(name) => Player::Agent(AgentCommand::reference(name)),
            None if self.command.is_empty() => {
                ensure!(
                    !suite.agent.command.is_empty(),
                    "there is no agent: give `-- CMD`, or --agent, --solutions, or `agent.command` in the config"
                );
                Player::Agent(AgentCommand::of_world(&suite.agent.command, &suite.folder))
            }
            None => Player::Agent(AgentCommand::new(self.command)),
        };
        tasks.iter().try_for_each(|task| task.ensure_sound())?;
        let usual = batch::new_plan(&suite, &tasks, &player, settings);
        let plan = BatchPlan {
            name: self.name.unwrap_or(usual.name),
            trials: self.trials,
            shard: self.shard.unwrap_or_default(),
            answer_from: self.launch.answer_from,
            timeout_ms: options::millis(self.launch.timeout),
            max_calls: self.conditions.max_calls,
            model: self.model.mode(&suite),
            ..usual
        };
        let options = BatchOptions {
            store: self.store.unwrap_or_else(|| batch::default_store(&plan, self.retry_errors)),
            jobs: self
                .jobs
                .or(std::thread::available_parallelism().ok())
                .map_or(1, NonZeroUsize::get),
            retry_errors: self.retry_errors,
            reach,
            model: self.model,
            interrupt: on_interrupt()?,
        };
        self.stdin_watch.watch(&options.interrupt);
        let outcome =
            batch::run(suite.clone(), &plan, &player, self.listening.bind().await?, &options)
                .await?;
        let status = self.results.deliver(&outcome.report)?;
        let store = text::inert(&options.store.to_string_lossy());
        output::remark(&format!(
            "\nThe traces are in {store}. To read one: asof trace {store} --run RUN"
        ));
        if options.interrupt.is_cancelled() {
            output::remark("Interrupted. The same command finishes the batch.");
            return Ok(ExitStatus::Interrupted);
        }
        Ok(outcome.failure.inspect(complain).map_or(status, |_| ExitStatus::RunsInError))
    }
}
