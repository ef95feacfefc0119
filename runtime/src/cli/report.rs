//! `report`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use asof_gateway::Database;

use super::Status;
use crate::{
    report::{self, Source},
    show,
};

#[derive(Debug, clap::Args)]
pub(super) struct Report {
    /// Several stand side by side
    #[arg(required = true, value_name = "STORE")]
    stores: Vec<PathBuf>,
    /// Write a page that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write JUnit XML, with a test case for each run
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a table, with a row for each run
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Put each task's expected answer and checks in the page
    #[arg(long, requires = "html")]
    keys: bool,
    /// Print JSON, on one line for each store
    #[arg(long)]
    json: bool,
}

impl Report {
    pub(super) fn run(&self) -> Result<Status> {
        self.check_outputs()?;
        let sources = Source::read_all(&self.stores)?;
        for (source, path) in sources.iter().zip(&self.stores) {
            if let Some(problem) = &source.tampering {
                let warning = format!("warning: {} is not intact: {problem}", path.display());
                show::remark(&show::inert(&warning));
            }
        }
        if let Some(path) = &self.html {
            report::save(path, &report::page::render(&sources, self.keys)?)?;
        }
        if let Some(path) = &self.junit {
            report::save(path, &report::junit::render(&sources))?;
        }
        if let Some(path) = &self.csv {
            report::save(path, &report::csv::render(&sources)?)?;
        }
        match sources.as_slice() {
            _ if self.json => {
                for source in &sources {
                    show::print(&serde_json::to_string(&source.report)?)?;
                }
            }
            [only] => show::print(&show::report(&only.report))?,
            all => show::print(&show::side_by_side(all.iter().map(|s| (&*s.name, &s.report))))?,
        }
        Ok(Status::Done)
    }

    /// `--html *.db` is an easy slip, and would take the first store for the page.
    fn check_outputs(&self) -> Result<()> {
        let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
        let stores = self.stores.iter().map(|path| resolved(path));
        let (stores, mut taken) = (stores.collect::<Result<BTreeSet<_>, _>>()?, BTreeSet::new());
        for path in [&self.html, &self.junit, &self.csv].into_iter().flatten() {
            let (name, place) = (path.display(), resolved(path)?);
            ensure!(
                !stores.contains(&place) && !Database::is_at(path),
                "{name} is a store, and a report is never written over one"
            );
            ensure!(taken.insert(place), "{name} is named for two formats");
        }
        Ok(())
    }
}
