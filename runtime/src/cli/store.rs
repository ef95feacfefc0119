//! `score`, `verify` and `compare`: commands that read stores, and never change them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use asof_gateway::{Database, trace::VERSION};

use super::{Status, options, verdict::Verdict};
use crate::{
    batch::{self, Plan},
    grading, show,
    stats::{Comparison, Report},
};

fn report(store: &Path) -> Result<Report> {
    let database = Database::read(store)?;
    Ok(batch::report(
        grading::rescore(&database)?,
        Plan::stored_in(&database)?.as_ref(),
        database.seal()?,
    ))
}

#[derive(Debug, clap::Args)]
pub(super) struct Score {
    store: PathBuf,
    #[command(flatten)]
    verdict: Verdict,
}

impl Score {
    pub(super) fn run(&self) -> Result<Status> {
        self.verdict.deliver(&report(&self.store)?)
    }
}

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
    pub(super) fn run(&self) -> Result<Status> {
        let found = Database::read(&self.store)?.verify(self.seal.as_deref())?;
        let text = match (&found.problem, &found.seal) {
            (Some(problem), _) => format!("Not intact: {}", show::inert(&problem.message)),
            (None, None) => format!("Intact: {} entries, and no seal yet", found.entries),
            (None, Some(seal)) => format!(
                "Intact: {} entries, {} of them after the seal {seal}",
                found.entries, found.unsealed
            ),
        };
        let mut json = serde_json::json!(found);
        (json["version"], json["intact"]) = (VERSION.into(), found.problem.is_none().into());
        if self.json {
            show::print_json(&json)?
        } else {
            show::print(&text)?
        }
        Ok(if found.problem.is_none() { Status::Done } else { Status::GateFailed })
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Compare {
    old: PathBuf,
    new: PathBuf,
    /// Also exit with 1 on a drop larger than this, such as 0.05 or 5%, even within noise
    #[arg(long, value_name = "RATE", value_parser = options::rate)]
    max_drop: Option<f64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Compare {
    pub(super) fn run(&self) -> Result<Status> {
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
            show::print_json(&comparison)?
        } else {
            show::print(&show::comparison(&comparison))?
        }
        Ok(match comparison.beyond_noise || comparison.beyond_max_drop {
            _ if comparison.error > 0 => Status::RunsInError,
            true => Status::GateFailed,
            false => Status::Done,
        })
    }
}
