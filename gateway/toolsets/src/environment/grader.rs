//! Asks an environment for its grades of a run.

use std::{collections::HashMap, sync::Arc};

use asof_gateway::{ANSWER_TEXT, Environment, Grader, SimulatedUser, Submission, TaskListing};
use asof_trace::{Body, Grade, Grades};
use futures_util::future::{BoxFuture, FutureExt, Shared};
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    state::States,
    user::EnvironmentUser,
    workers::{Failure, Workers},
};

/// An environment whose code has been loaded.
pub(super) struct Started {
    pub(super) workers: Arc<Workers>,
    pub(super) listing: TaskListing,
    pub(super) idle_grades: Mutex<HashMap<String, Shared<BoxFuture<'static, Grade>>>>,
}

impl Environment for Started {
    fn listing(&self) -> &TaskListing {
        &self.listing
    }

    fn user(&self) -> Arc<dyn SimulatedUser> {
        Arc::new(EnvironmentUser(self.workers.clone()))
    }

    fn idle_grade(&self, task: &str) -> BoxFuture<'static, Grade> {
        let mut grades = self.idle_grades.lock();
        let grade = grades.entry(task.to_owned()).or_insert_with(|| {
            let mut states = States::new(&self.workers, task);
            async move { states.grade("").await }.boxed().shared()
        });
        grade.clone().boxed()
    }
}

impl Grader for Started {
    fn grade(self: Arc<Self>, submission: Submission) -> BoxFuture<'static, Body> {
        Box::pin(async move {
            let idle = self.idle_grade(&submission.task);
            let (grades, idle) = tokio::join!(self.grades(&submission), idle);
            Body::Grades(Grades { idle_passes: idle.is_pass(), ..grades }.into())
        })
    }
}

impl Started {
    async fn grades(&self, run: &Submission) -> Grades {
        let answer = run.answer.get(ANSWER_TEXT).and_then(Value::as_str).unwrap_or_default();
        let mut states = States::of(&run.local, &self.workers, &run.task).lock_owned().await;
        states.note_statuses(|handle| run.endpoint.statuses.get(handle).copied());
        states.note_conversation(&run.conversation);
        let endpoint = states.grade(answer).await;
        states.note_statuses(|handle| run.last.statuses.get(handle).copied());
        let last = if states.has_due() { states.grade(answer).await } else { endpoint.clone() };
        // Pending writes commit in order, so these are all the states that the run could still reach.
        let mut if_committed = Vec::new();
        while let Some(handle) = states.commit_next() {
            if_committed.push((handle, states.grade(answer).await));
        }
        let lost = match states.failure.take() {
            Some(Failure::Lost(cause)) => Some(cause),
            _ => None,
        };
        Grades { endpoint, last, if_committed, lost, idle_passes: false }
    }
}
