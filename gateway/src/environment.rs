//! The seam to an environment: code that has state and tasks of its own, and is their grader.

use std::sync::Arc;

use asof_policies::Instant;
use asof_trace::Grade;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::conversation::user::SimulatedUser;

/// The actor of an environment's tasks.
pub const ENVIRONMENT_ACTOR: &str = "agent";
/// The one field of the answer to such a task.
pub const ANSWER_TEXT: &str = "text";

/// What a world's `environment` names.
pub trait Environment: Send + Sync {
    fn listing(&self) -> &TaskListing;

    /// Who plays the user in the tasks that say `user`.
    fn user(&self) -> Arc<dyn SimulatedUser>;

    /// The grade of a run that makes no call and gives no answer. It is worked out once for each task.
    fn idle_grade(&self, task: &str) -> BoxFuture<'static, Grade>;
}

/// An environment's tasks.
#[derive(Deserialize)]
pub struct TaskListing {
    /// Names the benchmark, its version and the options that change its tasks.
    #[serde(default)]
    pub version: String,
    /// It stands before each prompt.
    #[serde(default)]
    pub instructions: String,
    pub tasks: Vec<ListedTask>,
}

/// One task, as its environment describes it.
#[derive(Serialize, Deserialize)]
pub struct ListedTask {
    pub id: String,
    pub prompt: String,
    /// The reference calls.
    pub solution: Option<Vec<ListedCall>>,
    /// What the reference submits after them.
    #[serde(default)]
    pub answer: String,
    /// `None` for all of the environment's.
    pub tools: Option<Vec<String>>,
    pub as_of: Option<Instant>,
    /// What its user says, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<ListedTurn>,
    /// In place of `turns`, its state plays the user.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub user: bool,
}

/// One turn of a task's user.
#[derive(Serialize, Deserialize)]
pub struct ListedTurn {
    pub say: String,
    #[serde(default)]
    pub new_tools: Vec<String>,
}

/// One of a task's reference calls.
#[derive(Serialize, Deserialize)]
pub struct ListedCall {
    pub tool: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
}
