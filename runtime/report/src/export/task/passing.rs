//! Guesses which values another run would not write again: new keys, UUIDs, and readings of a clock.

use std::time::Duration;

use asof_data::{Action, Change, value};
use asof_policies::{DayEdge, Instant, Tz};
use serde_json::Value;

use crate::SelectedRun;

const MINUTE: Duration = Duration::from_secs(60);
/// An application's clock may be in any zone.
const DAY: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Passing<'a> {
    created: Vec<&'a Change>,
    /// The run from its start to its end, by the wall clock and by its own.
    spans: [[Instant; 2]; 2],
}

impl<'a> Passing<'a> {
    /// `clock` is the run's own, at its end.
    pub(super) fn of(run: &SelectedRun<'_>, clock: Instant, changes: &[&'a Change]) -> Self {
        let (first, last) = (run.first.at, run.last.at);
        Self {
            created: changes.iter().copied().filter(|one| one.action == Action::Create).collect(),
            spans: [[first, last], [run.start.as_of, clock.plus(last.since(first))]],
        }
    }

    pub(super) fn is(&self, change: &Change, name: &str, value: &Value) -> bool {
        value::texts([value]).iter().any(|text| {
            self.is_new_key(change, name, text) || holds_uuid(text) || self.is_from_a_clock(text)
        })
    }

    /// The store does not name a table's key, so this goes by the column's name: `id`, or `order_id` for `orders`.
    fn is_new_key(&self, change: &Change, name: &str, text: &str) -> bool {
        let name = name.to_lowercase();
        let stem = name.strip_suffix("id").map(|stem| stem.trim_end_matches(['_', 'y']));
        self.created.iter().any(|new| {
            let names_it = stem.is_some_and(|stem| match stem {
                "" => new.artifact == change.artifact,
                stem => new.subsystem.to_lowercase().starts_with(stem),
            });
            *text == *new.artifact
                || (names_it && *new.artifact == *format!("{}/{text}", new.subsystem))
        })
    }

    /// A whole minute further off was probably chosen, as an appointment is.
    fn is_from_a_clock(&self, text: &str) -> bool {
        let Some(time) = instant(text) else { return false };
        let is_round = time.micros() % MINUTE.as_micros() as i64 == 0;
        let slack = if is_round && text.contains(':') { MINUTE } else { DAY };
        let is_near =
            |[from, to]: &[Instant; 2]| from.minus(slack) <= time && time <= to.plus(slack);
        let is_later = || self.spans.iter().any(|[from, _]| *from < time);
        self.spans.iter().any(is_near) || (!is_round && text.contains(':') && is_later())
    }
}

/// A written time, or Unix time in seconds or milliseconds.
fn instant(text: &str) -> Option<Instant> {
    match text.parse::<f64>() {
        Ok(seconds @ ..1e11) => Some(Instant::from_micros((seconds * 1e6) as i64)),
        Ok(millis @ ..1e14) => Some(Instant::from_micros((millis * 1e3) as i64)),
        Ok(_) => None,
        Err(_) => Instant::parse(text, Tz::UTC, DayEdge::Start).ok(),
    }
}

fn holds_uuid(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_hexdigit() && c != '-');
    words.any(|word| word.bytes().filter(u8::is_ascii_hexdigit).count() >= 32)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn new_keys_and_readings_of_a_clock_are_told_from_chosen_values() {
        let new = |subsystem: &str| Change {
            artifact: format!("{subsystem}/1").as_str().into(),
            subsystem: subsystem.into(),
            action: Action::Create,
            fields: Default::default(),
            by_agent: true,
        };
        let (refund, note) = (new("refunds"), new("notes"));
        let span = |from, to| [from, to].map(|text| instant(text).unwrap());
        let spans = [
            span("2026-10-01T08:00:00Z", "2026-10-01T08:00:09Z"),
            span("2026-03-02T12:00:00Z", "2026-03-02T12:00:09Z"),
        ];
        let passing = Passing { created: vec![&refund, &note], spans };
        for (name, value, differs) in [
            ("id", json!(1), true),
            ("NoteId", json!(1), true),
            ("about", json!(["notes/1"]), true),
            ("order_id", json!(1), false),
            ("quantity", json!(1), false),
            ("token", json!("re_123e4567-e89b-42d3-a456-426614174000"), true),
            ("at", json!("2026-10-01 10:00:03"), true),
            ("at", json!("2026-03-02T12:00:00Z"), true),
            ("at", json!(1_772_452_801), true),
            ("day", json!("2026-10-01"), true),
            ("expires", json!("2026-04-01 12:00:04"), true),
            ("visit", json!("2026-03-03 09:30:00"), false),
            ("placed", json!("2025-01-01 09:30:17"), false),
            ("phone", json!(4_155_550_123_u64), false),
        ] {
            assert_eq!(passing.is(&refund, name, &value), differs, "{name}: {value}");
        }
    }
}
