//! Tasks: read from `tasks.yaml` or generated from the event log, and proven through the real gateway
//! and scorer.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod authored;
mod brief;
mod challenge;
mod config;
mod context;
mod environment;
mod generate;
mod grading;
mod proof;
mod rules;
mod split;
mod task;
mod task_files;
mod wording;

pub use authored::{read_authored, read_documents};
pub use brief::{BriefOptions, unscored};
pub use challenge::{Attempt, Challenged, Challenger, Shortcut};
pub use config::TaskConfig;
pub use generate::{Dropped, Generated, Level, generate};
pub use grading::{grade, grade_after, grade_as_it_stands};
pub use proof::{Prover, play, send};
pub use rules::{WrittenRules, check_triggers};
pub use split::Split;
pub use task::{SolutionCall, Task};
pub use task_files::AUTHORED_FILE;
