//! Points in time, and the ways people write them.

use std::{fmt, time::Duration};

use chrono::{
    DateTime, Datelike, MappedLocalTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat,
    TimeDelta, TimeZone, Utc,
};
use chrono_tz::Tz;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Microseconds since the Unix epoch. Times are compared as instants, never as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Instant(i64);

/// Which end of the day a bare date stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DayEdge {
    Start,
    End,
}

/// Why a text could not be read as exactly one instant.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnreadableTime {
    #[error("`{0}` is not a date or time")]
    Unknown(String),
    #[error("`{0}` could be day-first or month-first")]
    DayOrMonth(String),
    #[error("`{0}` happens twice in {1}, because the clocks go back")]
    Repeated(String, Tz),
    #[error("`{0}` does not exist in {1}, because the clocks go forward")]
    Skipped(String, Tz),
}

impl UnreadableTime {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Unknown(_) => {
                "write it like 2026-03-14, 2026-03-14 09:30 or 2026-03-14T09:30:00Z"
            }
            Self::DayOrMonth(_) => "put the year first, like 2026-03-14",
            Self::Repeated(..) | Self::Skipped(..) => "add its offset, like +01:00",
        }
    }
}

const MAX_TIME_TEXT_BYTES: usize = 64;
/// RFC 3339 writes four-digit years: 0001-01-01 to the end of 9999.
const MIN_MICROS: i64 = -62_135_596_800_000_000;
const MAX_MICROS: i64 = 253_402_300_799_999_999;

const DATE_FORMATS: [&str; 10] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%Y%m%d",
];
const DAY_OR_MONTH_FIRST: [[&str; 2]; 2] = [["%d/%m/%Y", "%m/%d/%Y"], ["%d-%m-%Y", "%m-%d-%Y"]];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const TIME_FORMATS: [&str; 5] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M", "%H%M%S%.f"];

impl Instant {
    pub const MIN: Self = Self(MIN_MICROS);
    pub const MAX: Self = Self(MAX_MICROS);

    pub fn from_micros(micros: i64) -> Self {
        Self(micros.clamp(MIN_MICROS, MAX_MICROS))
    }

    pub fn micros(self) -> i64 {
        self.0
    }

    pub fn plus(self, span: Duration) -> Self {
        Self::from_micros(self.0.saturating_add(micros_of(span)))
    }

    pub fn minus(self, span: Duration) -> Self {
        Self::from_micros(self.0.saturating_sub(micros_of(span)))
    }

    /// Zero when `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }

    /// The calendar day in `zone`, as `2026-03-14`.
    pub fn date_in(self, zone: Tz) -> String {
        self.utc().with_timezone(&zone).date_naive().to_string()
    }

    /// Reads a date or a time. One without an offset is in `zone`.
    pub fn parse(text: &str, zone: Tz, edge: DayEdge) -> Result<Self, UnreadableTime> {
        let text = text.trim();
        if text.len() > MAX_TIME_TEXT_BYTES {
            let start: String = text.chars().take(MAX_TIME_TEXT_BYTES).collect();
            return Err(UnreadableTime::Unknown(start + "…"));
        }
        let unknown = || UnreadableTime::Unknown(text.to_owned());
        if let Ok(time) = DateTime::parse_from_rfc3339(text) {
            return Ok(Self::of(&time));
        }
        if let Ok(time) = DateTime::parse_from_rfc2822(text) {
            return Ok(Self::of(&time));
        }

        let plain = plain_time(text);
        let (date, rest) = leading_date(&plain, text)?;
        if rest.is_empty() {
            return day_edge(date, zone, edge).ok_or_else(unknown);
        }
        let rest = rest.trim_start_matches([',', ' ', 'T', 't']);
        let (time, offset) = TIME_FORMATS
            .iter()
            .find_map(|form| NaiveTime::parse_and_remainder(rest, form).ok())
            .ok_or_else(unknown)?;
        let local = date.and_time(time);
        match offset.trim() {
            "" => match zone.from_local_datetime(&local) {
                MappedLocalTime::Single(time) => Ok(Self::of(&time)),
                MappedLocalTime::Ambiguous(..) => Err(UnreadableTime::Repeated(text.into(), zone)),
                MappedLocalTime::None => Err(UnreadableTime::Skipped(text.into(), zone)),
            },
            offset => at_offset(local, offset).ok_or_else(unknown),
        }
    }

    fn of<Z: TimeZone>(time: &DateTime<Z>) -> Self {
        Self::from_micros(time.timestamp_micros())
    }

    fn text(self) -> String {
        self.utc().to_rfc3339_opts(SecondsFormat::AutoSi, true)
    }

    fn utc(self) -> DateTime<Utc> {
        // Every constructor keeps the value inside chrono's range.
        DateTime::from_timestamp_micros(self.0).unwrap_or_default()
    }
}

pub fn timezones() -> impl Iterator<Item = Tz> {
    chrono_tz::TZ_VARIANTS.iter().copied()
}

fn micros_of(span: Duration) -> i64 {
    i64::try_from(span.as_micros()).unwrap_or(i64::MAX)
}

/// A time without the weekday, `at`, the `th` of `14th`, and unusual spaces.
pub fn plain_time(text: &str) -> String {
    let is_filler = |word: &&str| {
        let word = word.trim_end_matches([',', '.']).to_lowercase();
        word == "at" || (word.len() >= 3 && WEEKDAYS.iter().any(|day| day.starts_with(&word)))
    };
    let cardinal = |word: &str| {
        let letters = word.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &word[..word.len() - letters.len()];
        let rest = ["st", "nd", "rd", "th"].iter().find_map(|end| letters.strip_prefix(end));
        format!("{digits}{}", rest.filter(|_| !digits.is_empty()).unwrap_or(letters))
    };
    let words = text.split_whitespace().filter(|word| !is_filler(word));
    words.map(cardinal).collect::<Vec<_>>().join(" ")
}

fn leading_date<'a>(text: &'a str, written: &str) -> Result<(NaiveDate, &'a str), UnreadableTime> {
    let read = |form: &&str| {
        let (date, rest) = NaiveDate::parse_and_remainder(text, form).ok()?;
        // chrono reads "26" as the year 26, and would take the first digits of a longer number.
        let whole = !rest.starts_with(|c: char| c.is_ascii_digit());
        // It also reads "202631" as the first of March.
        let padded = *form != "%Y%m%d" || text.len() - rest.len() == 8;
        ((1000..=9999).contains(&date.year()) && whole && padded).then_some((date, rest))
    };
    if let Some(found) = DATE_FORMATS.iter().find_map(read) {
        return Ok(found);
    }
    for [day_first, month_first] in &DAY_OR_MONTH_FIRST {
        match (read(day_first), read(month_first)) {
            (Some(a), Some(b)) if a != b => return Err(UnreadableTime::DayOrMonth(written.into())),
            (Some(found), _) | (_, Some(found)) => return Ok(found),
            (None, None) => {}
        }
    }
    Err(UnreadableTime::Unknown(written.into()))
}

fn at_offset(local: NaiveDateTime, offset: &str) -> Option<Instant> {
    let offset = offset.to_ascii_uppercase();
    let offset = match offset.trim_start_matches("UTC").trim_start_matches("GMT") {
        "" => "Z",
        offset => offset,
    };
    let time = DateTime::parse_from_str(&format!("{local} {offset}"), "%Y-%m-%d %H:%M:%S%.f %#z");
    time.ok().map(|time| Instant::of(&time))
}

fn day_edge(date: NaiveDate, zone: Tz, edge: DayEdge) -> Option<Instant> {
    // Where the clocks go forward at midnight, the day starts an hour later.
    let start_of = |date: NaiveDate| {
        (0..=24).find_map(|hour| {
            let local = date.and_time(NaiveTime::MIN) + TimeDelta::hours(hour);
            zone.from_local_datetime(&local).earliest().map(|time| time.timestamp_micros())
        })
    };
    Some(Instant::from_micros(match edge {
        DayEdge::Start => start_of(date)?,
        DayEdge::End => start_of(date.succ_opt()?)? - 1,
    }))
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl Serialize for Instant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.text())
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl schemars::JsonSchema for Instant {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Instant".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "format": "date-time"})
    }
}

impl<'de> Deserialize<'de> for Instant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return i64::deserialize(deserializer).map(Self::from_micros);
        }
        let text = String::deserialize(deserializer)?;
        DateTime::parse_from_rfc3339(&text).map(|time| Self::of(&time)).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use chrono_tz::{America::Sao_Paulo, Europe::Berlin};

    use super::*;

    fn berlin(text: &str) -> Result<String, UnreadableTime> {
        Instant::parse(text, Berlin, DayEdge::End).map(|at| at.to_string())
    }

    #[test]
    fn ordinary_spellings_give_the_same_instant() {
        for text in [
            "2026-03-14T14:30:00Z",
            "2026-03-14t14:30:00z",
            "2026-03-14T15:30:00+01:00",
            "2026-03-14T15:30:00.000+0100",
            "2026-03-14 15:30:00 +01",
            "2026-03-14 09:30-05:00",
            "2026-03-14 14:30:00 UTC",
            "2026-03-14 15:30 GMT+01:00",
            " 2026-03-14T15:30 ",
            "2026/3/14 15:30",
            "14.03.2026 15:30",
            "14/03/2026 15:30",
            "3/14/2026 3:30 PM",
            "3/14/2026, 3:30:00 pm",
            "14 March 2026 15:30",
            "14-Mar-2026 15:30",
            "Mar 14, 2026 3:30 PM",
            "Sat, 14 Mar 2026 14:30:00 GMT",
            "Saturday, March 14th, 2026 at 3:30\u{202f}PM",
            "20260314T143000Z",
        ] {
            assert_eq!(berlin(text).as_deref(), Ok("2026-03-14T14:30:00Z"), "{text}");
        }
    }

    #[test]
    fn a_bare_date_is_an_edge_of_the_local_day() {
        assert_eq!(berlin("2026-03-14").unwrap(), "2026-03-14T22:59:59.999999Z");
        let start = |text, zone| Instant::parse(text, zone, DayEdge::Start).unwrap().to_string();
        assert_eq!(start("2026-03-14", Berlin), "2026-03-13T23:00:00Z");
        assert_eq!(start("2018-11-04", Sao_Paulo), "2018-11-04T03:00:00Z");
        assert_eq!(berlin("9999-12-31").unwrap(), "9999-12-31T22:59:59.999999Z");
    }

    #[test]
    fn what_could_be_read_two_ways_is_refused_with_the_cause() {
        assert!(matches!(berlin("03/04/2026"), Err(UnreadableTime::DayOrMonth(_))));
        assert!(matches!(berlin("2026-10-25 02:30"), Err(UnreadableTime::Repeated(..))));
        assert!(matches!(berlin("2026-03-29 02:30"), Err(UnreadableTime::Skipped(..))));
        assert_eq!(berlin("04/04/2026 12:00").unwrap(), "2026-04-04T10:00:00Z");
    }

    #[test]
    fn other_text_is_not_a_time() {
        for text in
            ["", "soon", "2026-02-30", "14.03.26", "1773498600", "202631", "2026-03-14 25:00"]
        {
            assert!(matches!(berlin(text), Err(UnreadableTime::Unknown(_))), "{text}");
        }
    }
}
