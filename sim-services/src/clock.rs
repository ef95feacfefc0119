//! The virtual and the real clock, behind one interface.

use std::time::{Duration, Instant};

use asof_data::ClockKind;

/// Time since a namespace was opened.
#[derive(Clone, Debug)]
pub(crate) struct Clock {
    /// Set for the real clock.
    started: Option<Instant>,
    /// The time that has passed with no sleep.
    skipped: Duration,
}

impl Clock {
    pub(crate) fn start(kind: ClockKind) -> Self {
        Self { started: (kind == ClockKind::Real).then(Instant::now), skipped: Duration::ZERO }
    }

    pub(crate) fn now(&self) -> Duration {
        self.skipped.saturating_add(self.started.map(|start| start.elapsed()).unwrap_or_default())
    }

    /// Lets `span` pass, and returns how long the caller must sleep for it to have passed.
    pub(crate) fn pass(&mut self, span: Duration) -> Duration {
        if self.started.is_some() {
            return span;
        }
        self.skip(span);
        Duration::ZERO
    }

    /// Moves either clock on at once.
    pub(crate) fn skip(&mut self, span: Duration) {
        self.skipped = self.skipped.saturating_add(span);
    }
}
