//! `score`, `trace` and `compare`: the commands that read stores, and never change them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use asof_gateway::{
    Database,
    trace::{Body, Entry},
};

use super::{
    Status,
    options::{self, Verdict},
};
use crate::{
    batch::Plan,
    harness, show,
    stats::{Comparison, Report},
};

fn report(store: &Path) -> Result<Report> {
    let database = Database::read(store)?;
    Ok(Report::of(
        harness::rescore(&database)?,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Jsonl,
}

#[derive(Debug, clap::Args)]
pub(super) struct Trace {
    store: PathBuf,
    /// Only this run
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// `jsonl` gives every entry whole, one on each line
    #[arg(long, default_value = "text")]
    format: Format,
    /// Add each run's secret key
    #[arg(long)]
    keys: bool,
}

impl Trace {
    pub(super) fn run(&self) -> Result<Status> {
        let database = Database::read(&self.store)?;
        let runs = match &self.run {
            Some(run) => vec![run.as_str().into()],
            None => database.runs(0, None)?.into_iter().map(|(_, run)| run).collect(),
        };
        for run in runs {
            let entries = database.trace(&run)?;
            ensure!(!entries.is_empty(), "there is no run `{run}` in {}", self.store.display());
            show::print(&match self.format {
                Format::Text => self.text(&entries),
                Format::Jsonl => self.lines(entries)?,
            })?;
        }
        Ok(Status::Done)
    }

    fn text(&self, entries: &[Entry]) -> String {
        let key = match entries.first().map(|entry| &entry.body) {
            Some(Body::Start(start)) if self.keys => {
                format!("      key: {}\n", show::inert(&start.key.to_string()))
            }
            _ => String::new(),
        };
        format!("{}\n{key}", show::trace(entries))
    }

    fn lines(&self, entries: Vec<Entry>) -> Result<String> {
        let shown =
            entries.into_iter().map(|entry| if self.keys { entry } else { entry.without_key() });
        Ok(shown
            .map(|entry| serde_json::to_string(&entry))
            .collect::<Result<Vec<_>, _>>()?
            .join("\n"))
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
