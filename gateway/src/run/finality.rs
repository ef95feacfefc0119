//! From the endpoint to the reading that a label rests on.

use std::time::Duration;

use super::{Phase, Run, Turn};
use crate::{
    Finality,
    trace::{Body, Ending, Reading},
};

impl Run {
    /// Sets the endpoint, unless there is one. From then on the run serves no tool.
    pub fn end(&self, ending: Ending) {
        // If these entries are lost, the trace has no endpoint, and so the run is an error.
        drop(self.turn(|turn| turn.end(ending)));
    }

    /// Waits until the finality policy has done its work. Only the real clock makes that take time.
    pub async fn settle(&self) {
        while let (Some(sleep), _) = self.turn(|turn| turn.wind_down()) {
            tokio::time::sleep(sleep).await;
        }
    }
}

impl Turn<'_> {
    pub(super) fn end(&mut self, ending: Ending) {
        if self.state.phase != Phase::Open {
            return;
        }
        let settings = &self.run.place.common.settings;
        // There is no label to wait for.
        let abandoned = matches!(ending, Ending::Failed { .. } | Ending::Interrupted);
        self.catch_up();
        self.turn_away_delayed();
        let reading = self.read(ending);
        let until = reading.clock.plus(settings.settle_limit());
        self.record(Body::Endpoint(reading));
        match settings.finality {
            Finality::Settle if !abandoned => {
                self.state.phase = Phase::Settling(until);
                self.wind_down();
            }
            Finality::Cancel => {
                self.namespace.cancel(self.tenant, |_| true);
                self.close();
            }
            _ => self.close(),
        }
        self.run.ended.cancel();
    }

    /// Follows the run's operations as far as it can without sleeping, and says how long to sleep.
    fn wind_down(&mut self) -> Option<Duration> {
        let Phase::Settling(until) = self.state.phase else { return None };
        loop {
            self.catch_up();
            let left = until.since(self.namespace.now(self.tenant));
            // The service knows what will outlast the limit, so nobody waits to see it do so.
            let Some(next) = self.namespace.due_in(self.tenant, None).filter(|next| *next <= left)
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
        self.record_news();
        let reading = self.read(());
        self.record(Body::Final(reading));
        self.namespace.leave(self.tenant);
        self.state.phase = Phase::Closed;
    }

    fn read<Why>(&self, reason: Why) -> Reading<Why> {
        Reading {
            reason,
            clock: self.namespace.now(self.tenant),
            observation: self.namespace.observe(self.tenant, &self.run.place.watch),
            pending: self.namespace.pending().cloned().collect(),
        }
    }
}
