//! A task that has been drawn, and not chosen yet.

use asof_policies::{EventType, Instant};
use asof_sim_services::source::Place;

use crate::task::Task;

/// A task that may be kept, with the features by which tasks are balanced.
pub(super) struct TaskCandidate {
    pub(super) task: Task,
    pub(super) yes: bool,
    pub(super) rule: Place,
    pub(super) subject: EventType,
    /// Features of the wording that could hint at the label. The two tasks of a pair should have
    /// the same ones.
    pub(super) label_hints: [bool; 2],
    /// The time of the event that it asks about.
    pub(super) at: Instant,
    /// For a yes: an event of the effect's type that does not join the cause came first.
    pub(super) is_contested: bool,
}

/// A yes and a no, or the one task that may be left over.
pub(super) type BalancedGroup<'a> = Vec<&'a TaskCandidate>;
