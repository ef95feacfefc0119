//! A task: a public brief, and a secret key.

use asof_gateway::ToolList;
use asof_policies::Viewpoint;
use asof_sim_services::{Behaviour, Params, Patch, source::Place};
use asof_trace::{Key, Mode, Question, Track};
use serde_json::Value;

/// One question or job, for one actor at one time.
#[derive(Clone, Debug)]
pub struct Task {
    pub id: String,
    pub prompt: String,
    pub viewpoint: Viewpoint,
    /// `None` for an authored task.
    pub(crate) question: Option<Question>,
    pub(crate) answer: Params,
    pub key: Key,
    pub(crate) setup: Vec<Patch>,
    /// Adds to the world's.
    pub(crate) behaviour: Behaviour,
    /// In place of its role's and its world's.
    pub(crate) tools: Option<ToolList>,
    /// Calls that pass.
    pub solution: Vec<SolutionCall>,
    /// Where an authored task is written.
    pub place: Option<Place>,
    /// An authored task as it is written. A generated one follows from its world and its id.
    pub source: Value,
}

/// One call of a task's reference solution.
#[derive(Clone, Debug)]
pub struct SolutionCall {
    pub tool: String,
    pub args: Value,
}

impl SolutionCall {
    pub(crate) fn new(tool: &str, args: Value) -> Self {
        Self { tool: tool.to_owned(), args }
    }
}

impl Task {
    pub fn track(&self) -> Track {
        self.key.track
    }

    /// A task with checks on the state or on its calls cannot be done without tools.
    pub fn suits(&self, mode: Mode) -> bool {
        mode == Mode::Tools || (self.key.expect.is_empty() && !self.key.demands_calls())
    }
}
