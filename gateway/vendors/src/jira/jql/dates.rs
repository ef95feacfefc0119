//! Dates in JQL: `"2026-03-14 09:30"`, `-2d`, and functions such as `startOfWeek(-1)`.

use asof_policies::{DayEdge, Instant, Tz};
use chrono::{DateTime, Datelike, Days, Months, NaiveDate};

/// The run's clock, and the world's time zone.
#[derive(Clone, Copy)]
pub(super) struct Calendar {
    pub(super) now: Instant,
    pub(super) zone: Tz,
}

impl Calendar {
    /// A day without a time is its midnight. A bare number is milliseconds since 1970.
    pub(super) fn literal(self, text: &str) -> Option<Instant> {
        let absolute = || Instant::parse(text, self.zone, DayEdge::Start).ok();
        match text.trim().parse::<i64>() {
            Ok(millis) => Some(Instant::from_micros(millis.saturating_mul(1000))),
            Err(_) => period(text).map(|micros| shifted(self.now, micros)).or_else(absolute),
        }
    }

    pub(super) fn knows(function: &str) -> bool {
        function.eq_ignore_ascii_case("now") || boundary(function).is_some()
    }

    /// An increment without a unit is in the function's own: `endOfMonth(-1)` is the end of last month.
    pub(super) fn function(self, name: &str, arguments: &[String]) -> Option<Instant> {
        let Some((edge, unit)) = boundary(name) else {
            return arguments.is_empty().then_some(self.now);
        };
        let increment = match arguments {
            [] => "0",
            [one] => one.trim(),
            _ => return None,
        };
        let today = DateTime::from_timestamp_micros(self.now.micros())?
            .with_timezone(&self.zone)
            .date_naive();
        let units = [('d', Unit::Day), ('w', Unit::Week), ('M', Unit::Month), ('y', Unit::Year)];
        let count = increment.trim_end_matches(|sign| units.contains(&(sign, unit)));
        let (own, other) = count.parse().map_or((0, increment), |count| (count, "0d"));
        let first = unit.add(unit.first_day(today)?, own)?;
        let day = if edge == DayEdge::Start { first } else { unit.add(first, 1)?.pred_opt()? };
        let in_days = units
            .iter()
            .find_map(|(sign, unit)| Some((unit, other.strip_suffix(*sign)?.parse().ok()?)));
        let (day, micros) = match in_days {
            Some((unit, count)) => (unit.add(day, count)?, 0),
            None => (day, period(other)?),
        };
        Some(shifted(Instant::parse(&day.to_string(), self.zone, edge).ok()?, micros))
    }

    pub(super) fn start_of_day(self, time: Instant) -> Instant {
        Instant::parse(&time.date_in(self.zone), self.zone, DayEdge::Start).unwrap_or(time)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Day,
    Week,
    Month,
    Year,
}

impl Unit {
    /// A week starts on Sunday, as in Jira's default locale.
    fn first_day(self, day: NaiveDate) -> Option<NaiveDate> {
        match self {
            Self::Day => Some(day),
            Self::Week => {
                day.checked_sub_days(Days::new(day.weekday().num_days_from_sunday().into()))
            }
            Self::Month => day.with_day(1),
            Self::Year => day.with_ordinal(1),
        }
    }

    fn add(self, day: NaiveDate, count: i16) -> Option<NaiveDate> {
        let size = u32::from(count.unsigned_abs());
        let months = Months::new(if matches!(self, Self::Year) { 12 * size } else { size });
        let days = Days::new(u64::from(if matches!(self, Self::Week) { 7 * size } else { size }));
        match (self, count < 0) {
            (Self::Day | Self::Week, true) => day.checked_sub_days(days),
            (Self::Day | Self::Week, false) => day.checked_add_days(days),
            (_, true) => day.checked_sub_months(months),
            (_, false) => day.checked_add_months(months),
        }
    }
}

fn boundary(function: &str) -> Option<(DayEdge, Unit)> {
    let name = function.to_ascii_lowercase();
    let (edge, unit) = name.split_once("of")?;
    let edges = [("start", DayEdge::Start), ("end", DayEdge::End)];
    let units =
        [("day", Unit::Day), ("week", Unit::Week), ("month", Unit::Month), ("year", Unit::Year)];
    Some((
        edges.iter().find(|(name, _)| *name == edge)?.1,
        units.iter().find(|(name, _)| *name == unit)?.1,
    ))
}

/// `-4w 2d` in microseconds. The sign is that of the whole.
fn period(text: &str) -> Option<i64> {
    let text = text.trim();
    let (sign, text) =
        text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
    let part = |part: &str| {
        let units = [('w', 7 * 24 * 60), ('d', 24 * 60), ('h', 60), ('m', 1)];
        let (count, minutes) =
            units.iter().find_map(|(unit, minutes)| Some((part.strip_suffix(*unit)?, minutes)))?;
        Some(i64::from(count.trim().parse::<u32>().ok()?).saturating_mul(minutes * 60_000_000))
    };
    let mut parts = text.split_inclusive(char::is_alphabetic).map(part).peekable();
    parts.peek()?;
    Some(sign * parts.try_fold(0, |sum: i64, part| Some(sum.saturating_add(part?)))?)
}

fn shifted(time: Instant, micros: i64) -> Instant {
    Instant::from_micros(time.micros().saturating_add(micros))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_count_from_the_runs_clock_in_the_worlds_zone() {
        let zone = Tz::Europe__Berlin;
        let at = |text| Instant::parse(text, zone, DayEdge::End).unwrap();
        // A Tuesday, two days after the clocks went forward.
        let calendar = Calendar { now: at("2026-03-31 10:00"), zone };
        for (written, expected) in [
            ("2026/03/14", "2026-03-14 00:00"),
            ("2026-03-14 09:30", "2026-03-14 09:30"),
            ("-1d", "2026-03-30 10:00"),
            ("-1d 2h", "2026-03-30 08:00"),
            ("90m", "2026-03-31 11:30"),
            ("1773480600000", "2026-03-14T09:30:00Z"),
        ] {
            assert_eq!(calendar.literal(written), Some(at(expected)), "{written}");
        }
        for (name, argument, expected) in [
            ("startOfDay", "-3", "2026-03-28 00:00"),
            ("startOfDay", "+9h", "2026-03-31 09:00"),
            ("startOfWeek", "0", "2026-03-29 00:00"),
            ("startOfWeek", "+1d", "2026-03-30 00:00"),
            ("endOfMonth", "-1", "2026-02-28"),
            ("ENDOFYEAR", "0", "2026-12-31"),
        ] {
            assert_eq!(
                calendar.function(name, &[argument.into()]),
                Some(at(expected)),
                "{name}({argument})"
            );
        }
        let in_february = Calendar { now: at("2026-02-10"), zone };
        assert_eq!(in_february.function("endOfMonth", &["-1M".into()]), Some(at("2026-01-31")));
        assert_eq!(["", "-", "soon", "1x"].map(|text| calendar.literal(text)), [None; 4]);
    }
}
