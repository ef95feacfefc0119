//! Who holds which role when, and what each role opens.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Actor, EventType, Instant, RoleName, Subsystem, Viewpoint, gate::Standing, same_name};

/// The built-in actor who sees every subsystem and audience, but not the future, and cannot write.
pub const AUDITOR: &str = "auditor";

#[derive(Clone, Debug, Default)]
pub struct Role {
    pub subsystems: BTreeSet<Subsystem>,
    pub write: BTreeSet<Subsystem>,
    pub broadcast_event_types: BTreeSet<EventType>,
}

/// A role held from `from` up to, but not including, `until`.
#[derive(Clone, Debug)]
pub struct Tenure {
    pub role: RoleName,
    pub from: Instant,
    pub until: Instant,
}

#[derive(Debug, Default)]
pub struct Policy {
    pub actors: BTreeMap<Actor, Vec<Tenure>>,
    pub roles: BTreeMap<RoleName, Role>,
}

impl Policy {
    /// What `actor` may do as of a time, or `None` if there is no such actor.
    pub fn viewpoint(&self, actor: &str, as_of: Instant) -> Option<Viewpoint> {
        if same_name(actor, AUDITOR) {
            return Some(Viewpoint::new(AUDITOR.into(), as_of, Standing::Auditor));
        }
        let actor = self.actor(actor)?;
        let standing = self.actors[actor]
            .iter()
            .find(|tenure| tenure.from <= as_of && as_of < tenure.until)
            .and_then(|tenure| self.roles.get_key_value(&tenure.role))
            .map_or(Standing::NoRole, |(name, role)| Standing::Role(name.clone(), role.clone()));
        Some(Viewpoint::new(actor.clone(), as_of, standing))
    }

    /// The policy's own spelling of an actor's name.
    pub fn actor(&self, name: &str) -> Option<&Actor> {
        let exact = self.actors.get_key_value(name).map(|(actor, _)| actor);
        exact.or_else(|| self.actors.keys().find(|actor| same_name(actor, name)))
    }
}
