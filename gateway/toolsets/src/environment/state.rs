//! One run's state in an environment.
//!
//! The *committed* state serves reads and is graded. A write that does not commit at once is answered from
//! the *accepted* state, a copy that has all pending writes too, and is carried out again on the committed
//! one once its operation has succeeded. A run without such writes never makes the copy.

use std::{collections::VecDeque, sync::Arc};

use asof_data::OperationStatus;
use asof_gateway::{EnvironmentRun, Reply, Statuses};
use asof_policies::OperationId;
use asof_trace::{Grade, Grades};
use futures_util::future::BoxFuture;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::{
    protocol::{ACCEPTED, COMMITTED, GradedCall, Message, ToolCall},
    workers::{Failure, RunWorker, Workers},
};

/// A run's calls take turns under its lock.
pub(super) struct RunState(Arc<Mutex<States>>);

pub(super) struct States {
    workers: Arc<Workers>,
    task: String,
    /// From the first call on.
    worker: Option<RunWorker>,
    /// Why the committed state can no longer be trusted.
    failure: Option<Failure>,
    steps: Vec<GradedCall>,
    /// Writes that have succeeded, and that the committed state still lacks.
    due: VecDeque<ToolCall>,
    pending: Vec<(OperationId, ToolCall)>,
    /// The accepted state is the committed one with the due and the pending writes.
    is_copy_current: bool,
}

impl RunState {
    pub(super) fn new(workers: Arc<Workers>, task: &str) -> Self {
        Self(Arc::new(Mutex::new(States {
            workers,
            task: task.to_owned(),
            worker: None,
            failure: None,
            steps: Vec::new(),
            due: VecDeque::new(),
            pending: Vec::new(),
            is_copy_current: false,
        })))
    }

    pub(super) fn lock(&self) -> impl Future<Output = OwnedMutexGuard<States>> + use<> {
        self.0.clone().lock_owned()
    }
}

impl EnvironmentRun for RunState {
    fn grade(
        self: Arc<Self>,
        [at_endpoint, at_last]: [Statuses; 2],
        answer: String,
    ) -> BoxFuture<'static, Grades> {
        Box::pin(async move {
            let mut states = self.lock().await;
            states.note_statuses(|handle| at_endpoint.get(handle).copied());
            let endpoint = states.grade(&answer).await;
            states.note_statuses(|handle| at_last.get(handle).copied());
            let last = match states.due.is_empty() {
                true => endpoint.clone(),
                false => states.grade(&answer).await,
            };
            // Pending writes commit in order, so these are all the states that the run could still reach.
            let mut if_committed = Vec::new();
            for (handle, call) in std::mem::take(&mut states.pending) {
                states.due.push_back(call);
                if_committed.push((handle, states.grade(&answer).await));
            }
            let lost = match states.failure.take() {
                Some(Failure::Lost(cause)) => Some(cause),
                _ => None,
            };
            states.worker = None;
            Grades { endpoint, last, if_committed, lost, idle_passes: false }
        })
    }
}

impl States {
    /// Learns what has become of the pending writes.
    pub(super) fn note_statuses(&mut self, status: impl Fn(&str) -> Option<OperationStatus>) {
        for (handle, call) in std::mem::take(&mut self.pending) {
            match status(&handle) {
                Some(OperationStatus::Pending) => self.pending.push((handle, call)),
                Some(OperationStatus::Succeeded) => self.due.push_back(call),
                _ => self.is_copy_current = false,
            }
        }
    }

    /// Carries out a call on the committed state.
    pub(super) async fn call(&mut self, call: ToolCall, changes: bool) -> Result<Reply, Failure> {
        self.bring_up_to_date().await?;
        self.is_copy_current &= !changes;
        let reply = self.send(&Message::Call { state: COMMITTED, call: &call }).await?;
        self.steps.push(GradedCall::new(call, &reply));
        Ok(reply)
    }

    /// Answers a write from the accepted state. Unless it is refused, [`Self::add_pending`] follows.
    pub(super) async fn try_write(&mut self, call: &ToolCall) -> Result<Reply, Failure> {
        self.bring_up_to_date().await?;
        // A write that is refused, or that raises, may leave half of its work in the copy.
        if !std::mem::take(&mut self.is_copy_current) {
            self.require(&Message::Copy { state: COMMITTED, to: ACCEPTED }).await?;
            for (_, call) in &self.pending.clone() {
                drop(self.send(&Message::Call { state: ACCEPTED, call }).await?);
            }
        }
        let reply = self.send(&Message::Call { state: ACCEPTED, call }).await?;
        if reply.is_err() {
            self.steps.push(GradedCall::new(call.clone(), &reply));
        }
        Ok(reply)
    }

    pub(super) fn add_pending(&mut self, handle: OperationId, call: ToolCall) {
        self.pending.push((handle, call));
        self.is_copy_current = true;
    }

    async fn grade(&mut self, answer: &str) -> Grade {
        let fault = |cause| Grade { fault: Some(cause), ..Grade::default() };
        let graded = async {
            self.bring_up_to_date().await?;
            let steps = std::mem::take(&mut self.steps);
            let reply =
                self.send(&Message::Grade { state: COMMITTED, steps: &steps, answer }).await;
            self.steps = steps;
            reply
        };
        match graded.await {
            Ok(Ok(value)) => serde_json::from_value(value)
                .unwrap_or_else(|cause| fault(format!("it returned no grade: {cause}"))),
            Ok(Err(refusal)) => fault(format!("it refused to grade: {refusal}")),
            Err(Failure::Raised(cause) | Failure::Broken(cause) | Failure::Lost(cause)) => {
                fault(cause)
            }
        }
    }

    /// Opens the committed state if need be, and gives it the writes that are due.
    async fn bring_up_to_date(&mut self) -> Result<(), Failure> {
        if self.failure.is_none() {
            self.failure = self.open_and_commit().await.err().map(|failure| match failure {
                // The state is not what the trace says it is.
                Failure::Raised(cause) => Failure::Broken(cause),
                other => other,
            });
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    async fn open_and_commit(&mut self) -> Result<(), Failure> {
        if self.worker.is_none() {
            self.worker = Some(self.workers.spawn().await?);
            self.require(&Message::Open { state: COMMITTED, task: &self.task.clone() }).await?;
        }
        while let Some(call) = self.due.pop_front() {
            // A call with side effects may have come between, and then it can be refused after all.
            let reply = self.send(&Message::Call { state: COMMITTED, call: &call }).await?;
            self.steps.push(GradedCall::new(call, &reply));
        }
        Ok(())
    }

    /// For a message that must not be refused.
    async fn require(&mut self, message: &Message<'_>) -> Result<(), Failure> {
        self.send(message).await?.map(drop).map_err(|refusal| Failure::Raised(refusal.message))
    }

    async fn send(&mut self, message: &Message<'_>) -> Result<Reply, Failure> {
        let reply = match &mut self.worker {
            Some(worker) => worker.send(message).await,
            None => Err(Failure::Lost("the run has no worker".into())),
        };
        if let Err(failure @ (Failure::Broken(_) | Failure::Lost(_))) = &reply {
            self.failure = Some(failure.clone());
        }
        reply
    }
}
