//! What a batch consists of. It is stored, so that only the same batch can resume it.

use std::{collections::BTreeSet, fmt, path::PathBuf, str::FromStr};

use anyhow::{Result, ensure};
use asof_gateway::{Database, Settings, StoreError, trace::Body};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{AnswerFrom, Command};
use crate::{
    grading, harness,
    score::RunResult,
    stats::{Report, standing},
    suite::Suite,
    task::{Task, short_digest},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    /// The only part that may differ on resume.
    pub(crate) name: String,
    pub(crate) world: String,
    pub(crate) tasks: Vec<String>,
    /// A digest, since an authored task can change under the same id.
    pub(crate) task_contents: String,
    pub(crate) trials: u32,
    pub(crate) shard: Shard,
    /// A digest, since a command line may hold a credential.
    pub(crate) command: String,
    pub(crate) answer_from: AnswerFrom,
    pub(crate) timeout_ms: u64,
    pub(crate) max_calls: Option<u32>,
    #[serde(flatten)]
    pub(crate) settings: Settings,
}

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub(super) index: usize,
    pub(super) count: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let shard = parts.map(|(index, count)| Self { index, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("write I/N, with I from 1 to N")
    }
}

impl Plan {
    /// One trial of each task, with a minute for each run.
    pub(crate) fn new(
        suite: &Suite,
        tasks: &[&Task],
        command: &Command,
        settings: Settings,
    ) -> Self {
        Self {
            name: command.name(),
            world: suite.world.digest().to_owned(),
            tasks: tasks.iter().map(|task| task.id.clone()).collect(),
            task_contents: short_digest(&tasks.iter().map(|task| task.source.clone()).collect()),
            trials: 1,
            shard: Shard::default(),
            command: command.digest(),
            answer_from: AnswerFrom::Tool,
            timeout_ms: 60_000,
            max_calls: None,
            settings,
        }
    }

    pub(crate) fn stored_in(database: &Database) -> Result<Option<Self>, StoreError> {
        Ok(database.batches()?.into_iter().find_map(|entry| match entry.body {
            Body::Batch { batch } => serde_json::from_value(batch).ok(),
            _ => None,
        }))
    }

    /// Trial by trial, so that a batch that is cut short has covered as many tasks as it could.
    pub(super) fn runs(&self) -> impl Iterator<Item = (&str, u32)> {
        let all = (0..self.trials)
            .flat_map(|trial| self.tasks.iter().map(move |task| (task.as_str(), trial)));
        all.skip(self.shard.index.saturating_sub(1)).step_by(self.shard.count.max(1))
    }

    pub(super) fn unstarted(&self, runs: &[RunResult]) -> usize {
        let started: BTreeSet<_> =
            runs.iter().filter_map(|run| Some((run.task_id.as_deref()?, run.trial))).collect();
        self.runs().filter(|planned| !started.contains(planned)).count()
    }

    fn identity(&self) -> Value {
        json!(Self { name: String::new(), ..self.clone() })
    }

    pub(super) fn continues(&self, stored: &Self) -> Result<()> {
        let (ours, theirs) = (self.identity(), stored.identity());
        let differing =
            ours.as_object().into_iter().flatten().filter(|(name, value)| theirs[name] != **value);
        let names: Vec<_> =
            differing.map(|(name, _)| name.trim_end_matches("_ms").replace('_', " ")).collect();
        ensure!(names.is_empty(), "it holds a batch that differs in: {}", names.join(", "));
        Ok(())
    }

    /// The store that this same batch left unfinished, or else a new one.
    pub(crate) fn default_store(&self, retry_errors: bool) -> PathBuf {
        let stem = format!("{}-{}", self.name, &short_digest(&self.identity())[..8]);
        let mut paths = harness::numbered_stores(&stem).peekable();
        let mut last = None;
        while let Some(existing) = paths.next_if(|path| path.exists()) {
            last = Some(existing);
        }
        let has_work_left = |path: &PathBuf| {
            let attempts = Database::read(path).and_then(|database| grading::rescore(&database));
            let runs = standing(attempts.unwrap_or_default()).0;
            retry_errors || self.unstarted(&runs) > 0 || runs.iter().any(|run| run.interrupted)
        };
        last.filter(has_work_left).or_else(|| paths.next()).unwrap_or_default()
    }
}

/// The report of a store, which holds a plan unless its runs were started from outside.
pub(crate) fn report(
    attempts: Vec<RunResult>,
    plan: Option<&Plan>,
    seal: Option<String>,
) -> Report {
    let mut report = Report::of(attempts, seal);
    if let Some(plan) = plan {
        (report.name, report.summary.unstarted) =
            (Some(plan.name.clone()), plan.unstarted(&report.runs));
    }
    report
}
