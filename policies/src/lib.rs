//! Decides what an actor may see or change at a given time.
//!
//! No I/O and no clock, so any ruling can be recomputed from its recorded inputs.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod gate;
mod instant;
mod name;
mod policy;
#[cfg(test)]
mod properties;
mod role;

pub use chrono_tz::Tz;
pub use gate::{Audience, Denial, GateMode, Member, Viewpoint};
pub use instant::{DayEdge, Instant, UnreadableTime, plain_time, timezones};
pub use name::{
    Actor, ArtifactId, EventId, EventType, OperationId, RoleName, RunId, Subsystem, folded, names,
    same_name,
};
pub use policy::{Policy, Tenure};
pub use role::{AUDITOR, Role};
