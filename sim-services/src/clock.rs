//! The virtual and the real clock, behind one interface.

use std::time::{Duration, Instant};

use asof_data::ClockKind;

/// Time since a namespace was opened.
#[derive(Clone, Debug)]
pub(crate) enum Clock {
    Virtual(Duration),
    Real(Instant),
}

impl Clock {
    pub(crate) fn start(kind: ClockKind) -> Self {
        match kind {
            ClockKind::Virtual => Self::Virtual(Duration::ZERO),
            ClockKind::Real => Self::Real(Instant::now()),
        }
    }

    pub(crate) fn now(&self) -> Duration {
        match self {
            Self::Virtual(now) => *now,
            Self::Real(start) => start.elapsed(),
        }
    }

    /// Lets `span` pass, and returns how long the caller must sleep for it to have passed.
    pub(crate) fn pass(&mut self, span: Duration) -> Duration {
        match self {
            Self::Virtual(now) => {
                *now = now.saturating_add(span);
                Duration::ZERO
            }
            Self::Real(_) => span,
        }
    }
}
