//! The plain data that worlds, traces and the scorer share: JSON values, words and queries, matchers,
//! secrets, events, operations and seeded draws.
//!
//! It does no I/O and knows no world, so the scorer can use it without the services.
//!
//! This crate is internal to `asof`: its API may change in any release.

pub mod bits;
mod call_pattern;
mod chance;
mod comparable;
mod decimal;
pub mod english;
mod event;
mod hint;
pub mod json;
mod lazy;
mod matcher;
mod memo;
pub mod number;
mod observation;
mod operation;
mod query;
mod rule;
mod secret;
pub mod text;
pub mod typed;
pub mod value;
mod words;
mod world_parts;
pub mod yaml;

pub use call_pattern::CallPattern;
pub use chance::{Chance, Draws};
pub use comparable::{Comparable, Folding, Meaning, plain_typography};
pub use event::Event;
pub use hint::{did_you_mean, listed, nearest};
pub use lazy::Lazy;
pub use matcher::{Matcher, Matchers};
pub use memo::Memo;
pub use observation::{Baseline, Change, Observation, QueryResult, SqlQuery, WatchList};
pub use operation::{Action, ClockKind, OperationState, OperationStatus, Reach, RecordChange};
pub use query::Query;
pub use rule::{Join, LinkRule, Selector};
pub use secret::SecretFinder;
pub use words::{each_word, words};
pub use world_parts::{WorldDifferences, WorldParts};
