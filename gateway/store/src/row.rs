//! An entry as the text and the columns that are stored.

use std::borrow::Cow;

use asof_policies::{Instant, RunId};
use asof_trace::{Body, Entry, VERSION};

/// An entry, ready to be stored.
#[derive(Debug)]
pub(crate) struct Row {
    pub(crate) run_id: Option<RunId>,
    pub(crate) kind: Cow<'static, str>,
    pub(crate) json: String,
}

impl Row {
    /// An entry that concerns the whole store.
    pub(crate) fn of_store(body: Body) -> Self {
        Self::of(&stamped(None, 0, body))
    }

    pub(crate) fn of(entry: &Entry) -> Self {
        // These types have no map keys that are not text, so this cannot fail.
        let json = serde_json::to_string(entry).unwrap_or_default();
        Self { run_id: entry.run_id.clone(), kind: entry.body.kind().into(), json }
    }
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
