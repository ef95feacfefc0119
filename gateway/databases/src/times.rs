//! Since when each row has been there: its own time, or that of a later row which it cannot exist without.

use asof_policies::{DayEdge, Instant, Tz};

use crate::cell::Cell;

/// SQLite's `julianday` of the start of 1970.
const UNIX_EPOCH_DAY: f64 = 2_440_587.5;

/// The time in a `timestamp` column. An error says why there is none.
pub(crate) fn of_cell(cell: &Cell<'_>, zone: Tz) -> Result<Option<Instant>, String> {
    match (cell, cell.text().filter(|text| !text.trim().is_empty())) {
        (Cell::Real(day @ 2e6..3e6), _) => Ok(Some(Instant::from_micros(
            ((day - UNIX_EPOCH_DAY) * 86_400e3).round() as i64 * 1000,
        ))),
        (_, Some(text)) if let Some(time) = unix_time(&text) => Ok(Some(time)),
        (_, None) => Ok(None),
        (_, Some(text)) => {
            Instant::parse(&text, zone, DayEdge::End).map(Some).map_err(|cause| cause.to_string())
        }
    }
}

/// From 1973 to 2286, in seconds, milliseconds, microseconds or nanoseconds. So `20260302120000` is none.
fn unix_time(text: &str) -> Option<Instant> {
    let number = text.parse::<f64>().ok()?;
    let per_second =
        [1.0, 1e3, 1e6, 1e9].into_iter().find(|unit| (1e8..1e10).contains(&(number / unit)))?;
    Some(Instant::from_micros((number * (1e6 / per_second)) as i64))
}

/// Raises each row's time to the latest of those that it depends on. `edges` are from a parent to a child.
pub(crate) fn inherit(times: &mut [Option<Instant>], mut edges: Vec<(usize, usize)>) {
    edges.sort_unstable();
    let mut dated =
        Vec::from_iter(edges.iter().filter_map(|(parent, _)| Some((times[*parent]?, *parent))));
    dated.sort_unstable();
    dated.dedup();
    // From the latest, so that each row is raised at most once.
    for (time, root) in dated.into_iter().rev() {
        let mut open = Vec::from_iter((times[root] == Some(time)).then_some(root));
        while let Some(parent) = open.pop() {
            let from = &edges[edges.partition_point(|(other, _)| *other < parent)..];
            for (_, child) in from.iter().take_while(|(other, _)| *other == parent) {
                if times[*child] < Some(time) {
                    times[*child] = Some(time);
                    open.push(*child);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_passes_down_chains_and_round_cycles_and_never_up() {
        let at = |micros| Some(Instant::from_micros(micros));
        let mut times = [at(5), None, at(1), at(9), None, at(2), None];
        inherit(&mut times, vec![(2, 1), (1, 2), (0, 1), (2, 3), (5, 0), (6, 4)]);
        assert_eq!(times, [at(5), at(5), at(5), at(9), None, at(2), None]);
    }

    #[test]
    fn sqlites_three_forms_of_a_time_agree() {
        let text = Cell::Text(b"2026-03-02 12:00:00"[..].into());
        let forms = [
            text,
            Cell::Integer(1_772_452_800),
            Cell::Integer(1_772_452_800_000),
            Cell::Real(2_461_102.0),
        ];
        let noon = Instant::from_micros(1_772_452_800_000_000);
        assert_eq!(forms.map(|cell| of_cell(&cell, Tz::UTC).unwrap()), [Some(noon); 4]);
        assert_eq!(of_cell(&Cell::Null, Tz::UTC), Ok(None));
        assert_eq!(unix_time("20260302120000"), None);
        assert!(of_cell(&Cell::Text(b"soon"[..].into()), Tz::UTC).is_err());
    }
}
