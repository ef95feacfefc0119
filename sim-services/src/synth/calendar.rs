//! Working time: Monday to Friday, 08:00 to 18:00 UTC.

use asof_policies::Instant;

pub(super) const HOURS_A_DAY: f64 = 10.0;
const WORKING_DAY: u64 = HOURS_A_DAY as u64 * 3600;
/// Monday 2026-01-05 at 08:00 UTC, in seconds since the Unix epoch.
const OPENING: u64 = 1_767_600_000;

/// Working seconds since the company opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(u64);

impl Moment {
    pub(super) fn morning_of(working_day: u32) -> Self {
        Self(u64::from(working_day) * WORKING_DAY)
    }

    pub(super) fn after(self, hours: f64) -> Self {
        Self(self.0 + (hours * 3600.0) as u64)
    }

    pub(super) fn instant(self) -> Instant {
        let (working_day, second) = (self.0 / WORKING_DAY, self.0 % WORKING_DAY);
        let day = working_day / 5 * 7 + working_day % 5;
        Instant::from_micros((OPENING + day * 86_400 + second) as i64 * 1_000_000)
    }
}

pub(super) fn working_days(calendar_days: u32) -> u32 {
    calendar_days / 7 * 5 + (calendar_days % 7).min(5)
}
