//! Reads a column of times. The order of day and month is one for the whole column.

use asof_policies::{DayEdge, Instant, Tz, UnreadableTime, plain_time};
use asof_sim_services::source::Place;

use crate::error::ImportError;

/// The order of day, month and year in a date such as `03/04/26`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

const ORDERS: [DateOrder; 3] = [DateOrder::DayFirst, DateOrder::MonthFirst, DateOrder::YearFirst];
/// Two-digit years below this are in the 2000s, as in POSIX.
const PIVOT_YEAR: u32 = 69;

/// A date such as `03/04/2026` or `14-Mar-26`, whose spelling does not give its order.
struct AmbiguousDate<'a> {
    parts: [&'a str; 3],
    /// The time of day, if any.
    rest: &'a str,
}

impl<'a> AmbiguousDate<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (date, rest) = text.split_at(date_length(text));
        let parts: [&str; 3] = date.split(['/', '-', '.']).collect::<Vec<_>>().try_into().ok()?;
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        (is_number(parts[0]) && parts[0].len() <= 2 && is_number(parts[2]))
            .then_some(Self { parts, rest })
    }

    /// The date in this order as `YYYY-MM-DD`, or `None` if there is no such day.
    fn in_order(&self, order: DateOrder) -> Option<String> {
        let [a, b, c] = self.parts;
        // With the month's name in the middle, as Excel and Jira write it, the day comes first.
        let is_named = b.starts_with(char::is_alphabetic);
        let (year, month, day) = match order {
            DateOrder::DayFirst => (c, b, a),
            _ if is_named => (c, b, a),
            DateOrder::MonthFirst => (c, a, b),
            DateOrder::YearFirst => (a, b, c),
        };
        let year = match (year.len(), year.parse::<u32>().ok()?) {
            (2, year) => year + if year < PIVOT_YEAR { 2000 } else { 1900 },
            (4, year) => year,
            _ => return None,
        };
        let date = if is_named {
            format!("{day} {month} {year}")
        } else {
            format!("{year}-{month}-{day}")
        };
        let day = Instant::parse(&date, Tz::UTC, DayEdge::Start).ok()?;
        Some(day.date_in(Tz::UTC))
    }
}

/// Up to a space, a comma, or the `T` between a date's last digit and its time.
fn date_length(text: &str) -> usize {
    let ends = |&(at, c): &(usize, char)| {
        matches!(c, ' ' | ',') || (c == 'T' && text[..at].ends_with(|c: char| c.is_ascii_digit()))
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

/// Finds the order that fits every date of a column, and fails if that is ambiguous. `cells` come
/// with their line numbers.
pub(super) fn infer_order(
    cells: impl Iterator<Item = (u64, String)>,
    file: &Place,
) -> Result<DateOrder, ImportError> {
    let mut possible = [true; 3];
    let mut settled_by = None;
    // For each pair of orders, the first cell that they read differently.
    let mut disputes = [(0, 1, None), (0, 2, None), (1, 2, None)];
    for (line, cell) in cells {
        let text = plain_time(&cell);
        let Some(date) = AmbiguousDate::of(&text) else { continue };
        let readings = ORDERS.map(|order| date.in_order(order));
        // What no order can read is reported with its row.
        if readings.iter().all(Option::is_none) {
            continue;
        }
        let left: [bool; 3] = std::array::from_fn(|at| possible[at] && readings[at].is_some());
        if let (Some((first_line, first)), false) = (&settled_by, left.contains(&true)) {
            let message = format!(
                "`{cell}` has day and month in another order than `{first}` on line {first_line}"
            );
            let hint = "write the whole column one way, best like 2026-03-14";
            return Err(ImportError::new(&file.at_line(line), message, hint));
        }
        if left != possible {
            (possible, settled_by) = (left, Some((line, cell.clone())));
        }
        for (a, b, first) in &mut disputes {
            if first.is_none() && readings[*a] != readings[*b] {
                *first = Some((line, cell.clone(), readings.clone()));
            }
        }
    }
    for (a, b, first) in disputes.into_iter().filter(|(a, b, _)| possible[*a] && possible[*b]) {
        let Some((line, cell, readings)) = first else { continue };
        let [a, b] = [a, b].map(|at| readings[at].clone().unwrap_or_default());
        let message = format!("`{cell}` could be {a} or {b}, and no other row settles it");
        let hint = "give --date-order dmy (day first), mdy (month first) or ymd (year first)";
        return Err(ImportError::new(&file.at_line(line), message, hint));
    }
    Ok(ORDERS[possible.iter().position(|possible| *possible).unwrap_or(0)])
}

/// Whether a cell is a time in any order of day and month.
pub(super) fn is_time(cell: &str) -> bool {
    ORDERS.into_iter().any(|order| read(cell, order, Tz::UTC).is_ok())
}

/// A bare date is the end of its day, so that nothing shows early.
pub(super) fn read(cell: &str, order: DateOrder, zone: Tz) -> Result<Instant, UnreadableTime> {
    let text = plain_time(cell);
    if let Some(at) = unix_time(&text) {
        return Ok(at);
    }
    let unknown = || UnreadableTime::Unknown(cell.chars().take(64).collect());
    let text = match AmbiguousDate::of(&text) {
        Some(date) => date.in_order(order).ok_or_else(unknown)? + date.rest,
        None => text,
    };
    Instant::parse(&text, zone, DayEdge::End).map_err(|cause| match cause {
        UnreadableTime::Unknown(_) => unknown(),
        cause => cause,
    })
}

/// Seconds or milliseconds from 2001 to 2033. No date of this century is spelled like those.
fn unix_time(text: &str) -> Option<Instant> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = format!("{whole}{fraction}");
    let is_one = matches!(whole.len(), 10 | 13) && digits.bytes().all(|b| b.is_ascii_digit());
    let micros = format!("{digits:0<16.16}").parse().ok();
    micros.filter(|_| is_one && whole.starts_with('1')).map(Instant::from_micros)
}
