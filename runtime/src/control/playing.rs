//! `POST /v1/plays`: plays a task with the config's agent.

use std::sync::Arc;

use asof_store::Database;
use asof_trace::{Code, Refusal};
use serde_json::Value;
use tokio::runtime::Handle;

use super::{Control, bodies::NewPlay, internal, played::Played};

impl Control {
    /// Returns once the run has been graded.
    pub(super) async fn play(self: Arc<Self>, asked: NewPlay) -> Result<Played, Refusal> {
        let invalid = |message: &str| Code::InvalidArguments.because(message);
        if self.runner.is_none() {
            return Err(invalid("this server starts no agent: give `asof serve` the flag --play"));
        }
        let spec = match (asked.task_id, asked.task) {
            (Some(id), None) => self.spec(self.task(&id)?)?,
            (None, Some(written)) => {
                let suite = self.harness.suite.clone();
                // What collects a task's problems cannot move between threads.
                let read =
                    move || Handle::current().block_on(suite.read_task(&Value::Object(written)));
                let task = tokio::task::spawn_blocking(read).await.map_err(internal)?;
                self.spec(&task.map_err(|cause| invalid(&format!("{cause:#}")))?)?
            }
            _ => return Err(invalid("give either `task_id` or `task`")),
        };
        let brief = Box::new(spec.brief.clone());
        let run = self.start(spec, asked.trial, false, Some(brief)).await?;
        if let Some(watched) = self.watched(run.id()) {
            watched.result().await;
        }
        let trace = self.entries(run.id(), Database::trace).await?;
        Played::of(&trace).ok_or_else(|| internal("the run's start is lost"))
    }
}
