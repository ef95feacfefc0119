//! The command line. Results go to stdout, and everything else to stderr.

mod agent;
mod audit;
mod benchmark;
mod challenge;
mod completions;
mod database_draft;
mod demo;
mod exit;
mod help;
mod import;
mod launch;
mod leaks;
mod live;
mod merge;
mod options;
mod report;
mod results;
mod run;
mod selection;
mod serve;
mod stdin_watch;
mod store;
mod synth;
mod trace;
mod world;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser};

use exit::{ExitStatus, complain};

/// A sandbox for evaluating AI agents: gated tools, a kept trace, and a judge-free scorer.
#[derive(Debug, Parser)]
#[command(
    name = "asof",
    version,
    after_help = "Exit status: 0 done; 1 a requested gate failed; 2 bad usage or input; \
                  3 some runs ended in error; 130 interrupted."
)]
enum Cli {
    /// Run the reference agents on the built-in world, and show what each result means
    Demo(demo::Demo),
    /// Write a world to edit: an example, a benchmark, or a draft for your database
    Init(world::Init),
    /// Write a world of any size: a simulated company, or a workload of action tasks
    Synth(synth::Synth),
    /// Add a CSV file, a Slack export or Jira issues to a world
    #[command(subcommand)]
    Import(Box<import::Import>),
    /// Validate a world, and count its tasks
    Check(world::CheckArgs),
    /// Test a world's graders: play each solution, and shortcuts that ought to fail
    Challenge(challenge::ChallengeArgs),
    /// List a world's tasks
    Tasks(world::Tasks),
    /// Run a batch, with one agent process for each run
    Run(Box<run::RunArgs>),
    /// Serve a world to agents that you start yourself
    Serve(serve::Serve),
    /// Serve one run over stdio MCP, or bridge to the run at ASOF_URL
    Mcp(serve::Mcp),
    /// Pass a client's calls through to a live MCP server or HTTP service, and record them
    Record(live::Record),
    /// Apply a world's policy to a recording
    Audit(audit::AuditArgs),
    /// Serve a recording again, over stdio MCP or HTTP
    Replay(live::ReplayArgs),
    /// Draft a world and a task from a recording
    Draft(live::Draft),
    /// Find hidden ids, secrets and copied text in the answers of an assistant with its own index
    Leaks(leaks::Leaks),
    /// Check that a store is as it was written
    Verify(store::Verify),
    /// Grade again from a store alone
    Score(store::Score),
    /// Print a store's traces
    Trace(trace::Trace),
    /// Write results as a page, JUnit XML or CSV
    Report(report::WriteReport),
    /// Compare two stores, task by task
    Compare(store::Compare),
    /// Join the shards of a batch into one store
    Merge(merge::Merge),
    /// Run a reference agent against ASOF_URL
    #[command(subcommand)]
    Agent(agent::AgentChoice),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Completions),
}

pub(crate) fn main() -> ExitCode {
    let matches = help::grouped(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|cause| cause.exit());
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(tracing::Level::WARN)
        .without_time()
        .with_target(false)
        .init();
    // These do one thing at a time, and have no use for a pool of threads.
    let mut builder = match cli {
        Cli::Agent(_) | Cli::Record(_) => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let outcome = builder.enable_all().build().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(cli.run());
        // A read of stdin may still be blocking a thread.
        runtime.shutdown_background();
        outcome
    });
    let status = outcome.unwrap_or_else(|cause| {
        complain(&cause);
        ExitStatus::BadInput
    });
    ExitCode::from(status as u8)
}

impl Cli {
    async fn run(self) -> Result<ExitStatus> {
        match self {
            Self::Demo(demo) => demo.run().await,
            Self::Init(init) => init.run(),
            Self::Synth(synth) => synth.run(),
            Self::Import(import) => import.run(),
            Self::Check(check) => check.run().await,
            Self::Challenge(challenge) => challenge.run().await,
            Self::Tasks(tasks) => tasks.run().await,
            Self::Run(run) => run.run().await,
            Self::Serve(serve) => serve.run().await,
            Self::Mcp(mcp) => mcp.run().await,
            Self::Record(record) => record.run().await,
            Self::Audit(audit) => audit.run().await,
            Self::Replay(replay) => replay.run().await,
            Self::Draft(draft) => draft.run(),
            Self::Leaks(leaks) => leaks.run().await,
            Self::Verify(verify) => verify.run(),
            Self::Score(score) => score.run(),
            Self::Trace(trace) => trace.run().await,
            Self::Report(report) => report.run(),
            Self::Completions(completions) => completions.run(Self::command()),
            Self::Compare(compare) => compare.run(),
            Self::Merge(merge) => merge.run(),
            Self::Agent(agent) => agent.run().await.map(|()| ExitStatus::Done),
        }
    }
}
