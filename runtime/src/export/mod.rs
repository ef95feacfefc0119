//! Traces in the formats of other tools.

pub(crate) mod atif;
pub(crate) mod otlp;

use asof_gateway::trace::{Body, Call, Entry, Start};

use crate::score::RunResult;

/// One run, with the entries that a filter let through.
pub(crate) struct Exported<'a> {
    pub(crate) first: &'a Entry,
    pub(crate) last: &'a Entry,
    pub(crate) start: &'a Start,
    pub(crate) entries: Vec<&'a Entry>,
    pub(crate) result: RunResult,
}

impl Exported<'_> {
    fn calls(&self) -> impl Iterator<Item = (&Entry, &Call)> {
        self.entries.iter().filter_map(|entry| match &entry.body {
            Body::Call(call) => Some((*entry, &**call)),
            _ => None,
        })
    }
}
