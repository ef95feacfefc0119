//! `challenge`.

use std::{collections::BTreeMap, num::NonZeroUsize, path::PathBuf};

use anyhow::{Result, ensure};
use asof_tasks::Challenger;
use asof_trace::Mode;
use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};

use super::{exit::ExitStatus, selection::Selection};
use crate::{
    challenge::{ChallengeReport, Skipped},
    output,
    suite::Suite,
};

/// The arguments of `asof challenge`.
#[derive(Debug, clap::Args)]
#[command(after_help = "Exits with 1 if a solution does not pass, or a shortcut does.")]
pub(super) struct ChallengeArgs {
    world: PathBuf,
    /// Decides the generated tasks, and the sample
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Tasks at a time [default: the number of processors]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

impl ChallengeArgs {
    pub(super) async fn run(self) -> Result<ExitStatus> {
        let suite = Suite::open_for(&self.world, self.seed, self.selection.wanted()).await?;
        let (mut tasks, mut skipped) = (Vec::new(), Vec::new());
        for task in self.selection.pick(&suite, self.seed, Mode::Tools)? {
            match Skipped::of(task, &suite.catalog) {
                Some(reason) => skipped.push(reason),
                None => tasks.push(task),
            }
        }
        ensure!(
            !tasks.is_empty(),
            "there is no task to challenge: each needs a `solution` that calls no live service"
        );

        let progress = ProgressBar::new(tasks.len() as u64);
        progress.set_style(ProgressStyle::with_template("{bar:30} {pos}/{len} tasks, {eta} left")?);
        let jobs = self.jobs.or(std::thread::available_parallelism().ok());
        let challenger =
            Challenger { world: &suite.world, catalog: &suite.catalog, rules: &suite.rules };
        let challenged: Result<BTreeMap<_, _>> = stream::iter(tasks.iter().enumerate())
            .map(|(at, task)| challenger.challenge(task).map_ok(move |one| (at, one)))
            .buffer_unordered(jobs.map_or(1, NonZeroUsize::get))
            .inspect(|_| progress.inc(1))
            .try_collect()
            .await;
        progress.finish_and_clear();

        let report =
            ChallengeReport::new(tasks.into_iter().zip(challenged?.into_values()), skipped);
        match self.json {
            true => output::print_json(&report)?,
            false => output::print(&report.text())?,
        }
        Ok(if report.is_clean() { ExitStatus::Done } else { ExitStatus::GateFailed })
    }
}
