//! What a batch consists of. It is stored, so that only the same batch can resume it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use crate::{RunResult, Settings};

/// The tasks, trials and conditions of a batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BatchPlan {
    /// The only part that may differ on resume.
    pub name: String,
    pub world: String,
    pub tasks: Vec<String>,
    /// A digest, since an authored task can change under the same id.
    pub task_contents: String,
    pub trials: u32,
    pub shard: Shard,
    /// A digest, since a command line may hold a credential.
    pub command: String,
    /// A digest of each part of the agent that can be told from outside, by its name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub agent: BTreeMap<String, String>,
    pub answer_from: AnswerFrom,
    pub timeout_ms: u64,
    pub max_calls: Option<u32>,
    /// Set if asof stands between the agent and its model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelMode>,
    #[serde(flatten)]
    pub settings: Settings,
    /// In a store that `asof merge` wrote.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged_from: Vec<MergedShard>,
}

/// A trial of a task that is due.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PlannedRun {
    pub task_id: String,
    pub trial: u32,
}

/// Part `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

/// Where an agent gives its answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnswerFrom {
    /// The submit_answer tool
    #[default]
    Tool,
    /// That, or else the last JSON object that the agent prints
    Stdout,
}

/// Who answers the agent's requests to its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelMode {
    Traced,
    Replayed,
}

/// A shard that went into a merged store, with the seal that it ended in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MergedShard {
    pub shard: Shard,
    pub seal: String,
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

impl BatchPlan {
    /// Trial by trial, so that a batch that is cut short has covered as many tasks as it could.
    pub fn runs(&self) -> impl Iterator<Item = (&str, u32)> {
        let all = (0..self.trials)
            .flat_map(|trial| self.tasks.iter().map(move |task| (task.as_str(), trial)));
        all.skip(self.shard.index.saturating_sub(1)).step_by(self.shard.count.max(1))
    }

    /// How many planned runs are not among these.
    pub fn unstarted(&self, runs: &[RunResult]) -> usize {
        unstarted(self.runs(), runs).count()
    }
}

/// The planned tasks and trials that none of these runs is of.
pub fn unstarted<'a>(
    planned: impl Iterator<Item = (&'a str, u32)>,
    runs: &'a [RunResult],
) -> impl Iterator<Item = (&'a str, u32)> {
    let started: BTreeSet<_> =
        runs.iter().filter_map(|run| Some((run.task_id.as_deref()?, run.trial))).collect();
    planned.filter(move |planned| !started.contains(planned))
}
