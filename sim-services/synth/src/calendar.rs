//! Working time: Monday to Friday, 08:00 to 18:00 UTC.

use asof_policies::Instant;

pub(crate) const HOURS_A_DAY: f64 = 10.0;
const WORKING_DAY_SECONDS: u64 = HOURS_A_DAY as u64 * 3600;
/// Monday 2026-01-05 at 08:00 UTC, in seconds since the Unix epoch.
const START_UNIX_SECONDS: u64 = 1_767_600_000;

/// A time, counted in working seconds since the start of the simulation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WorkingTime(u64);

impl WorkingTime {
    pub(crate) fn morning_of(working_day: u32) -> Self {
        Self(u64::from(working_day) * WORKING_DAY_SECONDS)
    }

    pub(crate) fn after(self, hours: f64) -> Self {
        Self(self.0 + (hours * 3600.0) as u64)
    }

    pub(crate) fn instant(self) -> Instant {
        let (working_day, second) = (self.0 / WORKING_DAY_SECONDS, self.0 % WORKING_DAY_SECONDS);
        let day = working_day / 5 * 7 + working_day % 5;
        Instant::from_micros((START_UNIX_SECONDS + day * 86_400 + second) as i64 * 1_000_000)
    }
}

pub(crate) fn working_days(calendar_days: u32) -> u32 {
    calendar_days / 7 * 5 + (calendar_days % 7).min(5)
}
