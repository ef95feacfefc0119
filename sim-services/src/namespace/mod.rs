//! A layer of writes, a clock and a queue of operations: all the state that runs can change.
//!
//! One run has a namespace to itself, unless isolation is `shared`.

mod change;
mod change_log;
mod history;
mod interim;
mod observation;
mod participant;
mod pending;
mod queue;
mod reactions;
mod rows;
mod schedule;
mod snapshot;
mod staging;
mod state;
#[cfg(test)]
mod tests;

pub use change::{Author, Change, Fate};
pub use history::Version;
pub use interim::Interim;
pub use participant::Participant;
pub use queue::Accepted;
pub use rows::Adopted;
pub use snapshot::Snapshot;
pub use state::Namespace;
