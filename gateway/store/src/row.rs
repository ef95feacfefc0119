//! An entry as the text and the columns that are stored.

use std::borrow::Cow;

use asof_policies::{Instant, RunId};
use asof_trace::{Body, Entry, VERSION};

use crate::bodies::Packed;

/// An entry, ready to be stored.
#[derive(Debug)]
pub(crate) struct Row {
    pub(crate) run_id: Option<RunId>,
    pub(crate) kind: Cow<'static, str>,
    pub(crate) packed: Packed,
}

impl Row {
    /// An entry that concerns the whole store.
    pub(crate) fn of_store(body: Body) -> Self {
        let entry = stamped(None, 0, body);
        let kind = entry.body.kind();
        Self { run_id: None, kind: kind.into(), packed: Packed::of(kind, &json_of(&entry)) }
    }
}

pub(crate) fn json_of(entry: &Entry) -> String {
    // These types have no map keys that are not text, so this cannot fail.
    serde_json::to_string(entry).unwrap_or_default()
}

/// An entry that is written now.
pub(crate) fn stamped(run_id: Option<RunId>, seq: u64, body: Body) -> Entry {
    Entry { version: VERSION, run_id, seq, at: wall_clock(), body }
}

/// The time of day, for entries and recordings. No result may depend on it.
#[expect(clippy::disallowed_methods, reason = "the one place that reads the wall clock")]
pub fn wall_clock() -> Instant {
    Instant::from_micros(chrono::Utc::now().timestamp_micros())
}
