//! A store that a report is made from.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use asof_policies::RunId;
use asof_scorer::Report;
use asof_store::Database;
use asof_trace::RunResult;

/// One store, graded.
pub struct Source {
    /// No other source has the same.
    pub name: String,
    pub report: Report,
    /// What `asof verify` would say is wrong with it.
    pub tampering: Option<String>,
    pub(crate) database: Database,
    /// From each run's first entry to its last, by the wall clock.
    durations: BTreeMap<RunId, Duration>,
}

impl Source {
    /// Each is named for its batch, or else for its file, or else by its path and place, whichever
    /// first tells them all apart.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut sources = paths.iter().map(|path| Self::read(path)).collect::<Result<Vec<_>>>()?;
        let namings: [Vec<String>; 4] = [
            sources.iter().map(|source| source.name.clone()).collect(),
            paths.iter().map(|path| stem(path)).collect(),
            paths.iter().map(|path| path.display().to_string()).collect(),
            paths.iter().zip(1..).map(|(path, n)| format!("{} ({n})", path.display())).collect(),
        ];
        let distinct = |names: &Vec<String>| BTreeSet::from_iter(names).len() == names.len();
        let names = namings.into_iter().find(distinct).unwrap_or_default();
        sources.iter_mut().zip(names).for_each(|(source, name)| source.name = name);
        Ok(sources)
    }

    fn read(path: &Path) -> Result<Self> {
        let database = Database::read(path)?;
        let (mut attempts, mut durations) = (Vec::new(), BTreeMap::new());
        for (_, run) in database.runs(0, None)? {
            let trace = database.outline(&run)?.entries;
            crate::results::add_attempt(&trace, &mut attempts);
            let ends = trace.first().zip(trace.last());
            durations.extend(ends.map(|(first, last)| (run, last.at.since(first.at))));
        }
        let report = crate::results::report_of(attempts, &database)?;
        Ok(Self {
            name: report.name.clone().unwrap_or_else(|| stem(path)),
            tampering: database.verify(None)?.problem.map(|problem| problem.message),
            report,
            database,
            durations,
        })
    }

    pub(crate) fn seconds(&self, run: &RunResult) -> f64 {
        self.durations.get(&run.run_id).map_or(0.0, |span| span.as_millis() as f64 / 1000.0)
    }
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}

pub fn save(path: &Path, contents: &[u8]) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}
