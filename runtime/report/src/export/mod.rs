//! Traces in the formats of other tools.

pub mod atif;
pub mod otlp;
pub mod task;

use asof_trace::{Body, Call, Entry, RunResult, Start};

/// One run, with the entries that a filter let through.
pub struct SelectedRun<'a> {
    pub first: &'a Entry,
    pub last: &'a Entry,
    pub start: &'a Start,
    /// The outline of every entry of the run, whatever the filter.
    pub trace: &'a [Entry],
    pub entries: Vec<Entry>,
    pub result: RunResult,
}

impl SelectedRun<'_> {
    fn calls(&self) -> impl Iterator<Item = (&Entry, &Call)> {
        self.entries.iter().filter_map(|entry| match &entry.body {
            Body::Call(call) => Some((entry, &**call)),
            _ => None,
        })
    }
}
