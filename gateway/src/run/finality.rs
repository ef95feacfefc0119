//! Ends a run: sets its endpoint, applies the finality policy, reads the final state, and asks the grader.

use std::{sync::Arc, time::Duration};

use asof_data::Chance;
use asof_sim_services::Snapshot;
use asof_trace::{Body, Ending, Finality, Reading, Refusal};

use super::state::{Grading, LockedRun, Phase, Run};
use crate::grader::Submission;

impl Run {
    /// Sets the endpoint, unless there is one. From then on the run serves no tool.
    pub fn end(&self, ending: Ending) {
        // If these entries are lost, the trace has no endpoint, and so the run is an error.
        drop(self.locked(|run| run.end(ending)));
    }

    /// The same, once the run's databases have been read.
    pub async fn finish(self: &Arc<Self>, ending: Ending) {
        self.synchronize().await;
        self.end(ending);
    }

    /// Stops serving the agent, and waits until the requests that this cuts short are traced.
    pub async fn dismiss(&self) {
        drop(self.locked(|run| run.stop_serving()));
        self.aside.close();
        self.aside.wait().await;
    }

    /// Dismisses the agent, and waits until the finality policy and the grader have done their work.
    pub async fn settle(self: &Arc<Self>) {
        self.synchronize().await;
        self.dismiss().await;
        while let (Some(sleep), _) = self.locked(|run| run.follow_operations()) {
            tokio::time::sleep(sleep).await;
        }
        self.synchronize().await;
        drop(self.locked(|run| run.close_if_settling()));
        self.remove_copies().await;
        let submission = match &mut self.state.lock().phase {
            Phase::Grading(submission) => submission.take(),
            _ => None,
        };
        if let Some((grader, submission)) = self.catalog.grader().zip(submission) {
            let verdicts = grader.grade(*submission).await;
            // If this entry is lost, the trace lacks the verdicts, and so the run is an error.
            drop(self.locked(|run| {
                run.state.journal.record(verdicts);
                run.state.phase = Phase::Closed;
            }));
        }
        if self.has_settled() {
            self.context.local.clear();
        }
    }
}

impl LockedRun<'_> {
    pub(super) fn end(&mut self, ending: Ending) {
        if !matches!(self.state.phase, Phase::Open) {
            return;
        }
        let settings = &self.run.context.shared.settings;
        // There is no label to wait for.
        let abandoned = matches!(ending, Ending::Failed { .. } | Ending::Interrupted);
        let is_watched = self.run.context.start.application.is_some() || self.run.copies.is_some();
        let is_held = is_watched && settings.finality == Finality::Settle && !abandoned;
        self.catch_up();
        match is_held {
            true => self.observe(|context| context.close_attempts()),
            false => self.stop_serving(),
        }
        let reading = self.read(ending);
        let until = reading.clock.plus(settings.settle_limit());
        let endpoint = (self.run.grading.is_some() && !abandoned).then(|| self.snapshot());
        self.state.journal.record(Body::Endpoint(reading));
        match settings.finality {
            Finality::Settle if !abandoned => {
                self.state.phase = Phase::Settling { until, endpoint };
                if !is_held && self.follow_operations().is_none() {
                    self.close_if_settling();
                }
            }
            Finality::Cancel => {
                self.namespace.cancel(self.participant(), None);
                self.close(endpoint);
            }
            _ => self.close(endpoint),
        }
        self.run.ended.cancel();
    }

    /// Traces the calls that are still waiting for their replies, with the gate's ruling on each.
    fn stop_serving(&mut self) {
        if self.run.stopped.is_cancelled() {
            return;
        }
        self.run.stopped.cancel();
        self.observe(|context| context.close_attempts());
        for mut call in std::mem::take(&mut self.state.waiting).into_values() {
            call.clock = self.now();
            call.refuse(Refusal::finished());
            self.record_call(call, &[]);
        }
    }

    /// Follows the run's operations as far as it can without sleeping, and says how long to sleep.
    fn follow_operations(&mut self) -> Option<Duration> {
        let Phase::Settling { until, .. } = self.state.phase else { return None };
        loop {
            self.catch_up();
            let left = until.since(self.now());
            // Due times are known, so there is no need to wait for an operation due after the limit.
            let Some(next) =
                self.namespace.due_in(self.participant(), None).filter(|next| *next <= left)
            else {
                let end_of_history = self.participant().behaviour.until.unwrap_or(self.now());
                if self.now() < end_of_history {
                    self.namespace.skip(end_of_history.since(self.now()));
                    continue;
                }
                return None;
            };
            let sleep = self.namespace.pass(next);
            if !sleep.is_zero() {
                return Some(sleep);
            }
        }
    }

    fn close_if_settling(&mut self) {
        if let Phase::Settling { endpoint, .. } = &mut self.state.phase {
            let endpoint = endpoint.take();
            self.close(endpoint);
        }
    }

    /// `endpoint` is the state there, if a grader is to read it.
    fn close(&mut self, endpoint: Option<Arc<Snapshot>>) {
        self.record_operation_changes();
        let (reading, run) = (self.read(()), &self.run.context);
        self.state.journal.record(Body::Final(reading));
        let submission =
            self.run.grading.clone().zip(endpoint).map(|(Grading { checks, start }, endpoint)| {
                Submission {
                    task: run.start.task_id.clone().unwrap_or_default(),
                    checks,
                    answer: std::mem::take(&mut self.state.answer),
                    start,
                    interims: std::mem::take(&mut self.state.memory.interims),
                    conversation: self.state.memory.transcript.exchanges.clone(),
                    endpoint,
                    last: self.snapshot(),
                    chance: Chance::seeded(run.shared.settings.seed).of("checks"),
                    local: run.local.clone(),
                }
            });
        self.namespace.leave(self.participant());
        self.state.phase = submission.map_or(Phase::Closed, |one| Phase::Grading(Some(one.into())));
    }

    fn snapshot(&self) -> Arc<Snapshot> {
        Arc::new(self.namespace.snapshot(&self.run.context.participant))
    }

    fn read<Why>(&self, reason: Why) -> Reading<Why> {
        Reading {
            reason,
            clock: self.now(),
            observation: self.namespace.observe(self.participant(), &self.run.context.watch),
            pending: self.namespace.pending().cloned().collect(),
        }
    }
}
