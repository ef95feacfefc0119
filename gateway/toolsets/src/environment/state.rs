//! One run's state in an environment.
//!
//! The *committed* state serves reads and is graded. A write that does not commit at once is answered from
//! the *accepted* state, a copy that has all pending writes too, and is carried out again on the committed
//! one once its operation has succeeded. A run without such writes never makes the copy.

use std::{collections::VecDeque, sync::Arc};

use asof_data::{OperationStatus, value};
use asof_gateway::{Exchange, Reply, RunLocal};
use asof_policies::{Instant, OperationId};
use asof_trace::Grade;
use tokio::sync::Mutex;

use super::{
    protocol::{ACCEPTED, COMMITTED, GradedCall, Message, ToolCall},
    workers::{Failure, RunWorker, Workers},
};

pub(super) struct States {
    workers: Arc<Workers>,
    task: String,
    /// From the first call on.
    worker: Option<RunWorker>,
    /// Why the committed state can no longer be trusted.
    pub(super) failure: Option<Failure>,
    steps: Vec<GradedCall>,
    /// How many of those are messages to the user.
    messages: usize,
    /// Writes that have succeeded, and that the committed state still lacks.
    due: VecDeque<Delayed>,
    pending: VecDeque<Delayed>,
    /// The accepted state is the committed one with the due and the pending writes.
    is_copy_current: bool,
}

/// A write that has been carried out only on the copy, with the reply that it must give again.
#[derive(Clone)]
pub(super) struct Delayed {
    pub(super) handle: OperationId,
    pub(super) call: ToolCall,
    pub(super) reply: Reply,
}

impl States {
    pub(super) fn new(workers: &Arc<Workers>, task: &str) -> Self {
        Self {
            workers: workers.clone(),
            task: task.to_owned(),
            worker: None,
            failure: None,
            steps: Vec::new(),
            messages: 0,
            due: VecDeque::new(),
            pending: VecDeque::new(),
            is_copy_current: false,
        }
    }

    /// The run's calls take turns under its lock.
    pub(super) fn of(run: &RunLocal, workers: &Arc<Workers>, task: &str) -> Arc<Mutex<Self>> {
        let new = || Arc::new(Mutex::new(Self::new(workers, task)));
        run.with(|states: &mut Option<Arc<Mutex<Self>>>| states.get_or_insert_with(new).clone())
    }

    /// Learns what has become of the pending writes. They commit in order, and one that does not takes
    /// the later ones with it, so only the first and the last few can have ended.
    pub(super) fn note_statuses(&mut self, status: impl Fn(&str) -> Option<OperationStatus>) {
        let has_ended =
            |write: &mut Delayed| status(&write.handle) != Some(OperationStatus::Pending);
        while let Some(write) =
            self.pending.pop_front_if(has_ended).or_else(|| self.pending.pop_back_if(has_ended))
        {
            match status(&write.handle) {
                Some(OperationStatus::Succeeded) => self.due.push_back(write),
                _ => self.is_copy_current = false,
            }
        }
    }

    /// Adds the messages that the steps lack.
    pub(super) fn note_conversation(&mut self, exchanges: &[Exchange]) {
        self.steps.extend(exchanges.iter().skip(self.messages).map(GradedCall::of_message));
        self.messages = exchanges.len();
    }

    /// Carries out a call on the committed state.
    pub(super) async fn call(&mut self, call: ToolCall, changes: bool) -> Result<Reply, Failure> {
        let reply = self.act(&Message::Call { state: COMMITTED, call: &call }, changes).await?;
        self.steps.push(GradedCall::new(call, &reply));
        Ok(reply)
    }

    /// Gives the reply of the user whom the state plays, and who may change it too.
    pub(super) async fn tell_user(&mut self, text: &str, now: Instant) -> Result<Reply, Failure> {
        self.act(&Message::User { state: COMMITTED, text, now }, true).await
    }

    async fn act(&mut self, message: &Message<'_>, changes: bool) -> Result<Reply, Failure> {
        self.bring_up_to_date().await?;
        self.is_copy_current &= !changes;
        let reply = self.send(message).await?;
        if changes && !self.pending.is_empty() {
            // The pending writes will now meet another state than the one that answered them.
            let replies = self.copy().await?;
            self.pending.iter_mut().zip(replies).for_each(|(write, reply)| write.reply = reply);
        }
        Ok(reply)
    }

    /// Answers a write from the accepted state. Unless it is refused, [`Self::add_pending`] follows.
    pub(super) async fn try_write(&mut self, call: &ToolCall) -> Result<Reply, Failure> {
        self.bring_up_to_date().await?;
        // A write that is refused, or that raises, may leave half of its work in the copy.
        if !std::mem::take(&mut self.is_copy_current) {
            self.copy().await?;
        }
        let reply = self.send(&Message::Call { state: ACCEPTED, call }).await?;
        if reply.is_err() {
            self.steps.push(GradedCall::new(call.clone(), &reply));
        }
        Ok(reply)
    }

    pub(super) fn add_pending(&mut self, write: Delayed) {
        self.pending.push_back(write);
        self.is_copy_current = true;
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = &Delayed> {
        self.pending.iter()
    }

    pub(super) fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    /// Takes the next pending write for committed, unless it will be refused.
    pub(super) fn commit_next(&mut self) -> Option<OperationId> {
        let write = self.pending.pop_front().filter(|write| write.reply.is_ok())?;
        self.due.push_back(write.clone());
        Some(write.handle)
    }

    pub(super) async fn grade(&mut self, answer: &str) -> Grade {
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

    /// Makes the accepted state anew, and gives the pending writes' replies there.
    async fn copy(&mut self) -> Result<Vec<Reply>, Failure> {
        self.require(&Message::Copy { state: COMMITTED, to: ACCEPTED }).await?;
        let mut replies = Vec::new();
        for Delayed { call, .. } in &self.pending.clone() {
            replies.push(self.send(&Message::Call { state: ACCEPTED, call }).await?);
        }
        Ok(replies)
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
        while let Some(Delayed { call, reply: first, .. }) = self.due.pop_front() {
            let reply = self.send(&Message::Call { state: COMMITTED, call: &call }).await?;
            if !matches!((&first, &reply), (Ok(first), Ok(reply)) if value::same(first, reply)) {
                return Err(Failure::Broken(format!(
                    "the reply of `{}` at its commit differs from the first: a write must be \
                     deterministic, and take the time from `now`",
                    call.tool
                )));
            }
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
