//! The seam to an environment: code that has state, tasks and a grader of its own.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use asof_data::OperationStatus;
use asof_policies::{Instant, OperationId};
use asof_sim_services::Transaction;
use asof_trace::{Act, Grade, Grades, Written};
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{CallContext, Permit, Reply};

/// The actor of an environment's tasks.
pub const ENVIRONMENT_ACTOR: &str = "agent";
/// The one field of the answer to such a task.
pub const ANSWER_TEXT: &str = "text";

/// What a world's `environment` names.
pub trait Environment: Send + Sync {
    fn listing(&self) -> &TaskListing;

    /// It does no work until the run makes a call or is graded.
    fn new_run(&self, task: &str) -> Arc<dyn EnvironmentRun>;

    /// The grade of a run that makes no call and gives no answer. It is worked out once for each task.
    fn idle_grade(&self, task: &str) -> BoxFuture<'static, Grade>;
}

/// One run's state in an environment, which is freed when this is dropped.
pub trait EnvironmentRun: Any + Send + Sync {
    /// `readings` are the statuses of the run's writes at the endpoint, and when it was final.
    fn grade(
        self: Arc<Self>,
        readings: [Statuses; 2],
        answer: String,
    ) -> BoxFuture<'static, Grades>;
}

/// How far each of a run's writes has come.
pub type Statuses = BTreeMap<OperationId, OperationStatus>;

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
}

/// One of a task's reference calls.
#[derive(Serialize, Deserialize)]
pub struct ListedCall {
    pub tool: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

/// What the grader of a run's environment is still to be asked about.
pub(crate) struct Grading {
    pub(crate) run: Arc<dyn EnvironmentRun>,
    /// At the endpoint, then when final.
    pub(crate) readings: Vec<Statuses>,
    pub(crate) answer: String,
    pub(crate) idle: BoxFuture<'static, Grade>,
}

impl Grading {
    /// `None` unless both readings were taken.
    pub(crate) async fn grades(self) -> Option<Grades> {
        let graded = self.run.grade(self.readings.try_into().ok()?, self.answer);
        let (grades, idle) = tokio::join!(graded, self.idle);
        Some(Grades { idle_passes: idle.is_pass(), ..grades })
    }
}

impl CallContext<'_> {
    /// `None` for a run that has no task of the environment.
    pub fn environment_run<T: EnvironmentRun>(&self, _: &Permit) -> Option<Arc<T>> {
        let run: Arc<dyn Any + Send + Sync> = self.state.grading.as_ref()?.run.clone();
        run.downcast().ok()
    }

    /// Commits what has come due, so that statuses are those of this moment.
    pub fn catch_up(&mut self) {
        self.namespace.catch_up();
    }

    /// Of one of the run's own writes.
    pub fn status_of(&self, handle: &str) -> Option<OperationStatus> {
        Some(self.namespace.operation(&self.run.participant, handle)?.status)
    }

    /// Whether this call's write would succeed before any other call is served.
    pub fn commits_at_once(&self) -> bool {
        let (profile, chance) = (&self.conditions.profile, self.conditions.chance);
        self.namespace.commits_at_once(&self.run.participant, profile, chance)
    }

    /// Begins a write to an environment. End it with [`Self::submit_opaque`] or [`Self::abandon`].
    pub fn begin_opaque(&mut self, permit: &Permit) -> Reply<Transaction> {
        permit.require_write()?;
        Ok(self.namespace.begin_opaque(&self.run.participant))
    }

    /// Makes the write an operation, under the call's commit delay and faults.
    pub fn submit_opaque(&mut self, transaction: Transaction, tool: &str) {
        let (profile, chance) = (&self.conditions.profile, self.conditions.chance);
        let handle = Some(transaction.handle());
        self.namespace.submit_opaque(&self.run.participant, transaction, tool, profile, chance);
        if let Some(Act::Write { operation, .. }) = &mut self.call.act {
            operation.clone_from(&handle);
        }
        self.call.outcome.write = Some(Written { operation: handle, ..Written::default() });
    }
}
