//! `report`.

use std::{
    collections::BTreeSet,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use asof_data::text;
use asof_report::{Source, csv, junit, page, save, terminal};
use asof_store::Database;

use super::exit::ExitStatus;
use crate::output;

/// The arguments of `asof report`.
#[derive(Debug, clap::Args)]
pub(super) struct WriteReport {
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
    /// Put each task's expected answer and checks in the page, and in the text
    #[arg(long)]
    keys: bool,
    /// Print JSON, on one line for each store
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    page: PageFlags,
}

impl WriteReport {
    pub(super) fn run(&self) -> Result<ExitStatus> {
        check_outputs(&self.stores, [&self.html, &self.junit, &self.csv])?;
        let sources = Source::read_all(&self.stores)?;
        for (source, path) in sources.iter().zip(&self.stores) {
            if let Some(problem) = &source.tampering {
                let warning = format!("warning: {} is not intact: {problem}", path.display());
                output::remark(&text::inert(&warning));
            }
        }
        if let Some(path) = &self.html {
            save_page(path, &page::render(&sources, None, &self.page.options(self.keys))?)?;
        }
        if let Some(path) = &self.junit {
            save(path, &junit::render(&sources))?;
        }
        if let Some(path) = &self.csv {
            save(path, &csv::render(&sources)?)?;
        }
        match sources.as_slice() {
            _ if self.json => {
                for source in &sources {
                    output::print(&serde_json::to_string(&source.report)?)?;
                }
            }
            [only] => output::print(&terminal::report(&only.report, self.keys))?,
            all => {
                output::print(&terminal::side_by_side(all.iter().map(|s| (&*s.name, &s.report))))?
            }
        }
        Ok(ExitStatus::Done)
    }
}

/// The flags of every command that writes a page.
#[derive(Debug, clap::Args)]
pub(super) struct PageFlags {
    /// The most steps of one run that the page holds; 0 lifts the limit
    #[arg(long, default_value_t = page::DEFAULT_MAX_STEPS, value_name = "N", requires = "html")]
    max_steps: usize,
}

impl PageFlags {
    pub(super) fn options(&self, with_keys: bool) -> page::Options {
        page::Options { with_keys, max_steps: NonZeroUsize::new(self.max_steps) }
    }
}

pub(super) fn save_page(path: &Path, page: &page::Page) -> Result<()> {
    if page.steps_left_out > 0 {
        output::remark(&format!(
            "warning: the page leaves out {} step(s) of its longest runs; --max-steps 0 keeps them all",
            page.steps_left_out
        ));
    }
    save(path, page.html.as_bytes())
}

/// `--html *.db` is an easy slip, and would take the first store for the page.
pub(super) fn check_outputs<const N: usize>(
    stores: &[PathBuf],
    outputs: [&Option<PathBuf>; N],
) -> Result<()> {
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
    let stores = stores.iter().map(|path| resolved(path));
    let (stores, mut taken) = (stores.collect::<Result<BTreeSet<_>, _>>()?, BTreeSet::new());
    for path in outputs.into_iter().flatten() {
        let (name, place) = (path.display(), resolved(path)?);
        ensure!(
            !stores.contains(&place) && !Database::is_at(path),
            "{name} is a store, and a report is never written over one"
        );
        ensure!(taken.insert(place), "{name} is named for two formats");
    }
    Ok(())
}
