//! Grades a run from its trace alone, and adds results up.
//!
//! It reads no clock, no world, no service and no reply: only the typed outcome of each call. So a
//! stored run always scores the same, whatever its tools' replies look like.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod answer;
mod checks;
mod circumstances;
mod compliance;
mod condition;
mod effects;
mod environment;
mod evidence;
#[cfg(test)]
mod fixture;
mod forbidden;
mod model;
mod probe;
mod progress;
mod reads;
mod rules;
mod run_trace;
mod score;
mod sql;
mod stats;
mod ungraded;

pub use evidence::Requirement;
pub use progress::Progress;
pub use score::{requirements, score};
pub use stats::{
    CannotTell, Comparison, Fall, NotChecked, Report, Spent, Summary, TaskChange, split_superseded,
    unlike_settings,
};

/// Goes up when the same trace would be graded differently.
pub const SCORER_VERSION: u32 = 3;
