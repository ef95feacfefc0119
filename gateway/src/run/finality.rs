//! Ends a run: sets its endpoint, applies the finality policy, and reads the final state.

use std::{sync::Arc, time::Duration};

use asof_data::Chance;
use asof_trace::{Body, Ending, Finality, Reading, Refusal};

use super::{LockedRun, Phase, Run};

impl Run {
    /// Sets the endpoint, unless there is one. From then on the run serves no tool.
    pub fn end(&self, ending: Ending) {
        // If these entries are lost, the trace has no endpoint, and so the run is an error.
        drop(self.locked(|run| run.end(ending)));
    }

    /// Waits until the finality policy has done its work. Only the real clock makes that take time.
    pub async fn settle(&self) {
        self.follow_and_check().await;
        if self.has_settled() {
            self.context.local.clear();
        }
    }

    async fn follow_and_check(&self) {
        while let (Some(sleep), _) = self.locked(|run| run.follow_operations()) {
            tokio::time::sleep(sleep).await;
        }
        let grading = self
            .locked(|run| {
                run.state.backends.grading.take_if(|_| run.state.phase == Phase::Checking)
            })
            .0;
        if let Some(grading) = grading {
            let grades = grading.grades().await.map(|grades| Body::Grades(grades.into()));
            // If this entry is lost, the trace lacks the grades, and so the run is an error.
            return drop(self.locked(|run| {
                grades.into_iter().for_each(|grades| run.state.journal.record(grades));
                run.state.phase = Phase::Closed;
            }));
        }
        let readings = self
            .locked(|run| run.state.code_checks.take_if(|_| run.state.phase == Phase::Checking))
            .0;
        let Some(readings) = readings else { return };
        let chance = Chance::seeded(self.context.shared.settings.seed).of("checks");
        let checks = readings.read(&self.catalog, chance, &self.context.local).await;
        // If this entry is lost, the trace lacks the verdicts, and so the run is an error.
        drop(self.locked(|run| {
            checks.into_iter().for_each(|checks| run.state.journal.record(Body::Checks { checks }));
            run.state.phase = Phase::Closed;
        }));
    }
}

impl LockedRun<'_> {
    pub(super) fn end(&mut self, ending: Ending) {
        if self.state.phase != Phase::Open {
            return;
        }
        let settings = &self.run.context.shared.settings;
        // There is no label to wait for.
        let abandoned = matches!(ending, Ending::Failed { .. } | Ending::Interrupted);
        self.catch_up();
        self.refuse_waiting_calls();
        self.state.code_checks.take_if(|_| abandoned);
        self.state.backends.grading.take_if(|_| abandoned);
        let reading = self.read(ending);
        let until = reading.clock.plus(settings.settle_limit());
        self.state.journal.record(Body::Endpoint(reading));
        match settings.finality {
            Finality::Settle if !abandoned => {
                self.state.phase = Phase::Settling(until);
                self.follow_operations();
            }
            Finality::Cancel => {
                self.namespace.cancel(self.participant(), None);
                self.close();
            }
            _ => self.close(),
        }
        self.run.ended.cancel();
    }

    /// Traces the calls that are still waiting for their replies, with the gate's ruling on each.
    fn refuse_waiting_calls(&mut self) {
        for mut call in std::mem::take(&mut self.state.waiting).into_values() {
            call.clock = self.now();
            call.refuse(Refusal::finished());
            self.state.journal.record_call(call, &[]);
        }
    }

    /// Follows the run's operations as far as it can without sleeping, and says how long to sleep.
    fn follow_operations(&mut self) -> Option<Duration> {
        let Phase::Settling(until) = self.state.phase else { return None };
        loop {
            self.catch_up();
            let left = until.since(self.now());
            // Due times are known, so there is no need to wait for an operation due after the limit.
            let Some(next) =
                self.namespace.due_in(self.participant(), None).filter(|next| *next <= left)
            else {
                self.close();
                return None;
            };
            let sleep = self.namespace.pass(next);
            if !sleep.is_zero() {
                return Some(sleep);
            }
        }
    }

    fn close(&mut self) {
        self.record_operation_changes();
        let reading = self.read(());
        self.state.journal.record(Body::Final(reading));
        self.namespace.leave(self.participant());
        let awaits_code = self.state.code_checks.is_some() || self.state.backends.grading.is_some();
        self.state.phase = if awaits_code { Phase::Checking } else { Phase::Closed };
    }

    fn read<Why>(&mut self, reason: Why) -> Reading<Why> {
        if let Some(readings) = &mut self.state.code_checks {
            readings.states.push(Arc::new(self.namespace.snapshot(&self.run.context.participant)));
        }
        if let Some(grading) = &mut self.state.backends.grading {
            grading.readings.push(self.namespace.statuses(&self.run.context.participant));
        }
        Reading {
            reason,
            clock: self.now(),
            observation: self.namespace.observe(self.participant(), &self.run.context.watch),
            pending: self.namespace.pending().cloned().collect(),
        }
    }
}
