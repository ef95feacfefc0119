//! What a page is made from, besides its stores, and what comes of it.

use std::num::NonZeroUsize;

use asof_policies::{Actor, Instant, RunId};
use serde::Serialize;

use crate::Source;

pub const DEFAULT_MAX_STEPS: usize = 10_000;

/// What a page holds of each run.
pub struct Options {
    pub with_keys: bool,
    /// `None` keeps every step.
    pub max_steps: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        Self { with_keys: false, max_steps: NonZeroUsize::new(DEFAULT_MAX_STEPS) }
    }
}

/// A finished page.
pub struct Page {
    pub html: String,
    /// Of all runs together, for being past [`Options::max_steps`].
    pub steps_left_out: usize,
}

/// Runs that each show one thing, and so stand in tables of their own and in no rate.
#[derive(Clone, Copy)]
pub struct Cases<'a> {
    pub source: &'a Source,
    pub tables: &'a [CaseTable],
}

/// Some cases side by side.
#[derive(Serialize)]
pub struct CaseTable {
    pub title: &'static str,
    pub about: &'static str,
    pub columns: Vec<&'static str>,
    /// Each run, with a text for each column.
    pub rows: Vec<(RunId, Vec<String>)>,
}

/// What an audit held the calls to, and its counts.
#[derive(Serialize)]
pub struct AuditSummary {
    pub world: String,
    /// The world is an unreviewed draft.
    pub is_draft: bool,
    /// In place of each run's own.
    pub actor: Option<Actor>,
    /// In place of each call's own.
    pub as_of: Option<Instant>,
    pub calls: usize,
    /// The calls that could be checked in whole.
    pub checked: usize,
    pub violating: usize,
    pub unchecked: usize,
    /// How often a rule was broken or not met.
    pub rule_failures: usize,
}
