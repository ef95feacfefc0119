//! One run, as the page reads it.

use asof_store::StoreError;
use asof_trace::{Entry, RunResult};

/// One run's entries, and where the rest of each is found.
pub(super) struct Trace<'a> {
    pub(super) result: &'a RunResult,
    /// Without their arguments and replies.
    pub(super) entries: &'a [Entry],
    /// The same as they were stored. An audit rewrites `entries`, which then lack the errors.
    pub(super) stored: &'a [Entry],
    /// Reads the entry at an index of `entries` whole.
    pub(super) whole: &'a dyn Fn(usize) -> Result<Entry, StoreError>,
    /// Whether an audit found the call with this `seq` to be a write.
    pub(super) is_audited_write: &'a dyn Fn(u64) -> bool,
}
