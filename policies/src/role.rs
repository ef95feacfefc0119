//! Roles, and the built-in actor who needs none.

use std::collections::BTreeSet;

use crate::{EventType, Subsystem};

/// The built-in actor who sees every subsystem and audience, but not the future, and cannot write.
pub const AUDITOR: &str = "auditor";

/// What the holders of a role may read and write.
#[derive(Clone, Debug, Default)]
pub struct Role {
    /// The subsystems that the role may read.
    pub subsystems: BTreeSet<Subsystem>,
    /// The subsystems that it may also change.
    pub write: BTreeSet<Subsystem>,
    /// The role's holders count as participants in every event of these types.
    pub broadcast_event_types: BTreeSet<EventType>,
}
