//! Results and traces in the forms that people and their tools read. Each is a pure function of the stores.
//!
//! This crate is internal to `asof`: its API may change in any release.

pub mod csv;
mod export;
mod http;
pub mod junit;
mod model;
pub mod page;
mod results;
mod source;
pub mod terminal;

pub use export::{SelectedRun, atif, otlp, task};
pub use results::{read_report, rescore};
pub use source::{Source, save};
