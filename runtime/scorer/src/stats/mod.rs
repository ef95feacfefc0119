//! What a set of results adds up to. Runs that are unresolved or in error are never dropped, and
//! never called failures.

mod claims;
mod cluster;
mod compare;
mod estimate;
mod report;
mod summary;

pub use claims::NotChecked;
pub use compare::{CannotTell, Comparison, Spent, TaskChange};
pub use estimate::exact::Fall;
pub use report::{Report, split_superseded, unlike_settings};
pub use summary::Summary;
