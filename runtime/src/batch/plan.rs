//! Makes the plan of a batch, and finds the store that it continues.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use asof_data::text;
use asof_report::rescore;
use asof_scorer::split_superseded;
use asof_store::Database;
use asof_tasks::Task;
use asof_trace::{AnswerFrom, BatchPlan, Settings, Shard};
use serde_json::{Value, json};

use super::player::Player;
use crate::{harness, suite::Suite};

/// One trial of each task, with a minute for each run.
pub(crate) fn new_plan(
    suite: &Suite,
    tasks: &[&Task],
    player: &Player,
    settings: Settings,
) -> BatchPlan {
    BatchPlan {
        name: player.name(),
        world: suite.world.digest().to_owned(),
        tasks: tasks.iter().map(|task| task.id.clone()).collect(),
        task_contents: text::short_digest(&tasks.iter().map(|task| task.source.clone()).collect()),
        trials: 1,
        shard: Shard::default(),
        command: player.digest(),
        answer_from: AnswerFrom::Tool,
        timeout_ms: 60_000,
        max_calls: None,
        settings,
        merged_from: Vec::new(),
    }
}

fn identity(plan: &BatchPlan) -> Value {
    json!(BatchPlan { name: String::new(), merged_from: Vec::new(), ..plan.clone() })
}

pub(super) fn continues(plan: &BatchPlan, stored: &BatchPlan) -> Result<()> {
    let (ours, theirs) = (identity(plan), identity(stored));
    let differing =
        ours.as_object().into_iter().flatten().filter(|(name, value)| theirs[name] != **value);
    let names: Vec<_> =
        differing.map(|(name, _)| name.trim_end_matches("_ms").replace('_', " ")).collect();
    ensure!(names.is_empty(), "it holds a batch that differs in: {}", names.join(", "));
    Ok(())
}

/// The store that this same batch left unfinished, or else a new one.
pub(crate) fn default_store(plan: &BatchPlan, retry_errors: bool) -> PathBuf {
    let stem = format!("{}-{}", plan.name, &text::short_digest(&identity(plan))[..8]);
    let mut paths = harness::numbered_stores(&stem).peekable();
    let mut last = None;
    while let Some(existing) = paths.next_if(|path| path.exists()) {
        last = Some(existing);
    }
    let has_work_left = |path: &PathBuf| {
        let attempts = Database::read(path).and_then(|database| rescore(&database));
        let runs = split_superseded(attempts.unwrap_or_default()).0;
        retry_errors || plan.unstarted(&runs) > 0 || runs.iter().any(|run| run.interrupted)
    };
    last.filter(has_work_left).or_else(|| paths.next()).unwrap_or_default()
}
