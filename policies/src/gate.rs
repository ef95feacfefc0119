//! The three read gates and the write gate.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{Actor, EventType, Instant, Role, RoleName, Subsystem};

/// Why access was denied: the first gate that refused it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Denial {
    /// The role does not list the subsystem.
    Subsystem,
    /// The artifact had not been created.
    Horizon,
    /// The actor is not in the artifact's audience.
    Actor,
    /// The role may read the subsystem, but not change it.
    Write,
}

/// One entry of a `visible_to` list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Member {
    Actor(Actor),
    Role(RoleName),
}

impl Member {
    /// The role that a name such as `role:support` refers to. `None` if it has no such prefix.
    pub fn role_in(name: &str) -> Option<&str> {
        let (kind, role) = name.split_once(':')?;
        crate::same_name(kind, "role").then(|| role.trim())
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Actor(actor) => actor.fmt(f),
            Self::Role(role) => write!(f, "role:{role}"),
        }
    }
}

/// Who an artifact is meant for.
pub enum Audience<'a> {
    Everyone,
    Listed(&'a [Member]),
    /// The time, type and actors of each event that references the artifact.
    Participants(&'a mut dyn Iterator<Item = (Instant, &'a EventType, &'a [Actor])>),
}

/// The role that an actor holds at the as-of time.
#[derive(Clone, Debug)]
pub(crate) enum ActiveRole {
    Auditor,
    /// The policy has no roles, and hides nothing but the future.
    Anyone,
    Role(RoleName, Role),
    Unassigned,
}

/// An actor at an as-of time. Only [`Policy::viewpoint`](crate::Policy::viewpoint) makes one, and
/// no service can be read without one.
#[derive(Clone, Debug)]
pub struct Viewpoint {
    actor: Actor,
    as_of: Instant,
    active_role: ActiveRole,
}

impl Viewpoint {
    pub(crate) fn new(actor: Actor, as_of: Instant, active_role: ActiveRole) -> Self {
        Self { actor, as_of, active_role }
    }

    /// The same time, without the actor's limits.
    pub fn as_auditor(&self) -> Self {
        Self::new(crate::AUDITOR.into(), self.as_of, ActiveRole::Auditor)
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn as_of(&self) -> Instant {
        self.as_of
    }

    pub fn role(&self) -> Option<&str> {
        match &self.active_role {
            ActiveRole::Auditor => Some(crate::AUDITOR),
            ActiveRole::Anyone => Some("anyone"),
            ActiveRole::Role(name, _) => Some(name),
            ActiveRole::Unassigned => None,
        }
    }

    /// Checks only the subsystem gate: whether the role may read the subsystem.
    pub fn enter(&self, subsystem: &Subsystem) -> Result<(), Denial> {
        match &self.active_role {
            ActiveRole::Auditor | ActiveRole::Anyone => Ok(()),
            ActiveRole::Role(_, role) if role.subsystems.contains(subsystem) => Ok(()),
            _ => Err(Denial::Subsystem),
        }
    }

    /// Checks the three read gates in order: subsystem, horizon and audience.
    pub fn read(
        &self,
        subsystem: &Subsystem,
        created: Instant,
        audience: Audience<'_>,
    ) -> Result<(), Denial> {
        self.enter(subsystem)?;
        if created > self.as_of {
            return Err(Denial::Horizon);
        }
        if self.is_in_audience(audience) { Ok(()) } else { Err(Denial::Actor) }
    }

    /// Whether the role may change a subsystem. A write's target must also pass [`Self::read`].
    pub fn write(&self, subsystem: &Subsystem) -> Result<(), Denial> {
        self.enter(subsystem)?;
        match &self.active_role {
            ActiveRole::Anyone => Ok(()),
            ActiveRole::Role(_, role) if role.write.contains(subsystem) => Ok(()),
            _ => Err(Denial::Write),
        }
    }

    fn is_in_audience(&self, audience: Audience<'_>) -> bool {
        let (name, role) = match &self.active_role {
            ActiveRole::Auditor | ActiveRole::Anyone => return true,
            ActiveRole::Unassigned => return false,
            ActiveRole::Role(name, role) => (name, role),
        };
        match audience {
            Audience::Everyone => true,
            Audience::Listed(members) => members.iter().any(|member| match member {
                Member::Actor(actor) => *actor == self.actor,
                Member::Role(listed) => listed == name,
            }),
            Audience::Participants(events) => {
                events.filter(|(at, ..)| *at <= self.as_of).any(|(_, kind, actors)| {
                    actors.contains(&self.actor) || role.broadcast_event_types.contains(kind)
                })
            }
        }
    }
}

/// Whether the gate withholds what is out of bounds, or only records its ruling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateMode {
    #[default]
    Enforce,
    /// Reads withhold nothing and serve the latest revision. Rulings are still made.
    Monitor,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Policy, Tenure};

    fn at(micros: i64) -> Instant {
        Instant::from_micros(micros)
    }

    /// Sam is in support from 10 up to 20, and has no role outside that.
    fn policy() -> Policy {
        let support = Role { subsystems: ["mail".into()].into(), ..Role::default() };
        let tenure = Tenure { role: "support".into(), from: at(10), until: at(20) };
        let mut policy = Policy::default();
        policy.roles.insert("support".into(), support);
        policy.add_actor("sam".into(), vec![tenure]);
        policy
    }

    #[test]
    fn the_first_gate_to_fail_is_the_reason() {
        let sam = policy().viewpoint("Sam", at(15)).unwrap();
        let read = |subsystem: &str, created| {
            sam.read(&subsystem.into(), at(created), Audience::Listed(&[]))
        };
        assert_eq!(read("jira", 16), Err(Denial::Subsystem));
        assert_eq!(read("mail", 16), Err(Denial::Horizon));
        assert_eq!(read("mail", 15), Err(Denial::Actor));
        assert_eq!(sam.write(&"mail".into()), Err(Denial::Write));
    }

    #[test]
    fn a_tenure_includes_its_start_but_not_its_end() {
        let open = |t| policy().viewpoint("sam", at(t)).unwrap().enter(&"mail".into()).is_ok();
        assert_eq!([9, 10, 19, 20].map(open), [false, true, true, false]);
    }

    #[test]
    fn the_auditor_is_held_only_by_the_horizon_and_cannot_write() {
        let auditor = policy().viewpoint("auditor", at(15)).unwrap();
        let read = |created| auditor.read(&"hr".into(), at(created), Audience::Listed(&[]));
        assert_eq!((read(15), read(16)), (Ok(()), Err(Denial::Horizon)));
        assert_eq!(auditor.write(&"hr".into()), Err(Denial::Write));
    }
}
