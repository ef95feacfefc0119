//! `score`, `verify` and `compare`: commands that read stores, and never change them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use asof_data::text;
use asof_report::{read_report, terminal};
use asof_scorer::{Comparison, Report};
use asof_store::Database;
use asof_trace::VERSION;

use super::{exit::ExitStatus, options, results::ResultFlags};
use crate::output;

fn report(store: &Path) -> Result<Report> {
    Ok(read_report(&Database::read(store)?)?)
}

/// The arguments of `asof score`.
#[derive(Debug, clap::Args)]
pub(super) struct Score {
    store: PathBuf,
    #[command(flatten)]
    results: ResultFlags,
}

impl Score {
    pub(super) fn run(&self) -> Result<ExitStatus> {
        self.results.deliver(&report(&self.store)?)
    }
}

/// The arguments of `asof verify`.
#[derive(Debug, clap::Args)]
pub(super) struct Verify {
    store: PathBuf,
    /// A seal that was kept elsewhere. Only this catches a rewrite of the whole file
    #[arg(long, value_name = "DIGEST")]
    seal: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub(super) fn run(&self) -> Result<ExitStatus> {
        let found = Database::read(&self.store)?.verify(self.seal.as_deref())?;
        let text = match (&found.problem, &found.seal) {
            (Some(problem), _) => format!("Not intact: {}", text::inert(&problem.message)),
            (None, None) => format!("Intact: {} entries, and no seal yet", found.entries),
            (None, Some(seal)) if found.unsealed == 0 => {
                format!("Intact: {} entries, all covered by the seal {seal}", found.entries)
            }
            (None, Some(seal)) => format!(
                "Intact: {} entries, {} of them after the seal {seal}",
                found.entries, found.unsealed
            ),
        };
        let mut json = serde_json::json!(found);
        (json["version"], json["intact"]) = (VERSION.into(), found.problem.is_none().into());
        if self.json {
            output::print_json(&json)?
        } else {
            output::print(&text)?
        }
        Ok(if found.problem.is_none() { ExitStatus::Done } else { ExitStatus::GateFailed })
    }
}

/// The arguments of `asof compare`.
#[derive(Debug, clap::Args)]
pub(super) struct Compare {
    old: PathBuf,
    new: PathBuf,
    /// Also exit with 1 on a drop larger than this, such as 0.05 or 5%, even within noise
    #[arg(long, value_name = "RATE", value_parser = options::rate)]
    max_drop: Option<f64>,
    /// Also exit with 1 if a task that always passed now fails once
    #[arg(long)]
    strict: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Compare {
    pub(super) fn run(&self) -> Result<ExitStatus> {
        let [old, new] = [report(&self.old)?, report(&self.new)?];
        for (report, path) in [(&old, &self.old), (&new, &self.new)] {
            ensure!(
                report.summary.unstarted == 0,
                "the batch in {} is unfinished; run its command again",
                path.display()
            );
        }
        let comparison = Comparison::of(&old, &new, self.max_drop)?;
        if self.json {
            output::print_json(&comparison)?
        } else {
            output::print(&terminal::comparison(&comparison, self.strict))?
        }
        let breaks_strict = self.strict && !comparison.newly_failing.is_empty();
        Ok(match comparison.beyond_noise || comparison.beyond_max_drop || breaks_strict {
            _ if comparison.error > 0 => ExitStatus::RunsInError,
            true => ExitStatus::GateFailed,
            false => ExitStatus::Done,
        })
    }
}
