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

    /// Waits until the finality policy and the grader have done their work.
    pub async fn settle(&self) {
        while let (Some(sleep), _) = self.locked(|run| run.follow_operations()) {
            tokio::time::sleep(sleep).await;
        }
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
        self.catch_up();
        self.refuse_waiting_calls();
        let reading = self.read(ending);
        let until = reading.clock.plus(settings.settle_limit());
        let endpoint = (self.run.grading.is_some() && !abandoned).then(|| self.snapshot());
        self.state.journal.record(Body::Endpoint(reading));
        match settings.finality {
            Finality::Settle if !abandoned => {
                self.state.phase = Phase::Settling { until, endpoint };
                self.follow_operations();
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
    fn refuse_waiting_calls(&mut self) {
        for mut call in std::mem::take(&mut self.state.waiting).into_values() {
            call.clock = self.now();
            call.refuse(Refusal::finished());
            self.record_call(call, &[]);
        }
    }

    /// Follows the run's operations as far as it can without sleeping, and says how long to sleep.
    fn follow_operations(&mut self) -> Option<Duration> {
        let Phase::Settling { until, endpoint } = &self.state.phase else { return None };
        let (until, endpoint) = (*until, endpoint.clone());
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
                self.close(endpoint);
                return None;
            };
            let sleep = self.namespace.pass(next);
            if !sleep.is_zero() {
                return Some(sleep);
            }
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
