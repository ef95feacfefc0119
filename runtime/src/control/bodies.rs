//! What the control routes take and give. The OpenAPI document is made from these types.

use std::collections::BTreeMap;

use asof_data::Lazy;
use asof_gateway::ToolFormat;
use asof_policies::RunId;
use asof_trace::{Brief, Entry, EntryHeader, RunResult, Start};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A task, or an actor and a time for a run that is not scored, or a run to fork.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewRun {
    pub(super) task_id: Option<String>,
    /// Decides the run's delays and faults. By default, the task's next.
    pub(super) trial: Option<u32>,
    pub(super) actor: Option<String>,
    pub(super) as_of: Option<String>,
    /// The id of an open run, in whose present state the new one starts.
    pub(super) fork: Option<String>,
}

/// A task for the config's agent: one of the world's, or one that is written here.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewPlay {
    pub(super) task_id: Option<String>,
    /// With the keys of a task in `tasks.yaml`.
    pub(super) task: Option<Map<String, Value>>,
    /// Decides the run's delays and faults. By default, the task's next.
    pub(super) trial: Option<u32>,
}

/// What to send along with a new run, to save a request for each.
#[derive(Deserialize)]
pub(super) struct Included {
    #[serde(default)]
    pub(super) brief: bool,
    pub(super) tools: Option<ToolFormat>,
}

/// A run that has just been opened.
#[derive(Serialize, JsonSchema)]
pub(super) struct StartedRun {
    pub(super) run_id: RunId,
    /// For the agent. It is the run's only credential.
    pub(super) url: String,
    /// The environment variables with which an application finds its model, databases and APIs.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) env: BTreeMap<String, String>,
    pub(super) trial: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Brief>")]
    pub(super) brief: Option<Lazy<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<Map<String, Value>>>")]
    pub(super) tools: Option<Lazy<Value>>,
}

/// Why the agent could not finish.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Abort {
    pub(super) cause: String,
}

/// A run's result or, while it is open, its state.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "Result")]
pub(super) enum RunStatus {
    Open(OpenRun),
    Graded(Box<RunResult>),
}

/// A run that has no result yet.
#[derive(Serialize, JsonSchema)]
pub(super) struct OpenRun {
    run_id: RunId,
    task_id: Option<String>,
    trial: u32,
    forked_from: Option<RunId>,
    #[schemars(extend("const" = "open"))]
    state: &'static str,
    label: (),
}

impl OpenRun {
    pub(super) fn new(id: &str, start: &Start) -> Self {
        Self {
            run_id: id.into(),
            task_id: start.task_id.clone(),
            trial: start.trial,
            forked_from: start.fork.as_ref().map(|fork| fork.parent.clone()),
            state: "open",
            label: (),
        }
    }
}

/// Runs in the order in which they started.
#[derive(Serialize, JsonSchema)]
pub(super) struct RunList {
    pub(super) runs: Vec<RunStatus>,
    pub(super) next_cursor: Option<String>,
}

/// The briefs of all tasks.
#[derive(Serialize, JsonSchema)]
pub(super) struct TaskList {
    pub(super) version: u32,
    pub(super) tasks: Vec<Brief>,
}

/// A run's entries, without its key.
#[derive(Serialize, JsonSchema)]
pub(super) struct EntryList {
    pub(super) version: u32,
    #[schemars(with = "Vec<EntryHeader>")]
    pub(super) entries: Vec<Entry>,
}
