//! Makes the plan of a batch, and finds the store that it continues.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use asof_data::text;
use asof_report::rescore;
use asof_scorer::split_superseded;
use asof_store::Database;
use asof_tasks::Task;
use asof_trace::{AnswerFrom, BatchPlan, RunResult, Settings, Shard};
use serde_json::{Value, json};

use super::{fingerprint::fingerprint, player::Player};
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
        agent: player.command().map(fingerprint).unwrap_or_default(),
        answer_from: AnswerFrom::Tool,
        timeout_ms: 60_000,
        max_calls: None,
        model: None,
        settings,
        merged_from: Vec::new(),
    }
}

fn identity(plan: &BatchPlan) -> Value {
    json!(BatchPlan {
        name: String::new(),
        merged_from: Vec::new(),
        agent: Default::default(),
        ..plan.clone()
    })
}

pub(super) fn continues(plan: &BatchPlan, stored: &BatchPlan) -> Result<()> {
    let (ours, theirs) = (identity(plan), identity(stored));
    let fields =
        [&ours, &theirs].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    let mut differing = Vec::from_iter(fields.filter(|name| ours[name] != theirs[name]));
    let mut seen = std::collections::BTreeSet::new();
    differing.retain(|name| seen.insert(*name));
    let names: Vec<_> =
        differing.iter().map(|name| name.trim_end_matches("_ms").replace('_', " ")).collect();
    ensure!(names.is_empty(), "it holds a batch that differs in: {}", names.join(", "));
    // A part that only one of them has says nothing: a file may be the agent's own output.
    let is_changed =
        |part: &&String| stored.agent.get(*part).is_some_and(|was| *was != plan.agent[*part]);
    let changed = Vec::from_iter(plan.agent.keys().filter(is_changed).map(String::as_str));
    ensure!(
        changed.is_empty(),
        "the agent has changed since its batch began: {}",
        changed.join(", ")
    );
    Ok(())
}

/// Whether a planned run has not started, or was cut off.
pub(super) fn has_work_left(plan: &BatchPlan, attempts: Vec<RunResult>) -> bool {
    let runs = split_superseded(attempts).0;
    plan.unstarted(&runs) > 0 || runs.iter().any(|run| run.interrupted)
}

/// The store that this same batch left unfinished, or else a new one.
pub(crate) fn default_store(plan: &BatchPlan, retry_errors: bool) -> PathBuf {
    let stem = format!("{}-{}", plan.name, &text::short_digest(&identity(plan))[..8]);
    let mut paths = harness::numbered_stores(&stem).peekable();
    let mut last = None;
    while let Some(existing) = paths.next_if(|path| path.exists()) {
        last = Some(existing);
    }
    let resumes = |path: &PathBuf| {
        let read =
            Database::read(path).and_then(|store| Ok((store.batch_plan()?, rescore(&store)?)));
        let (stored, attempts) = read.unwrap_or_default();
        stored.is_none_or(|stored| continues(plan, &stored).is_ok())
            && (retry_errors || has_work_left(plan, attempts))
    };
    last.filter(resumes).or_else(|| paths.next()).unwrap_or_default()
}
