//! The three read gates and the write gate.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Actor, EventType, Instant, Role, RoleName, Subsystem};

/// The first gate that refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Subsystem => "subsystem",
            Self::Horizon => "horizon",
            Self::Actor => "actor",
            Self::Write => "write",
        })
    }
}

/// One entry of a `visible_to` list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Member {
    Actor(Actor),
    Role(RoleName),
}

impl Member {
    /// The `support` of `role:support`.
    pub fn role_in(name: &str) -> Option<&str> {
        let (kind, role) = name.split_once(':')?;
        crate::same_name(kind, "role").then(|| role.trim())
    }
}

/// Who an artifact is meant for.
pub enum Audience<'a> {
    Everyone,
    Listed(&'a [Member]),
    /// The time, type and actors of each event that references the artifact.
    Participants(&'a mut dyn Iterator<Item = (Instant, &'a EventType, &'a [Actor])>),
}

#[derive(Clone, Debug)]
pub(crate) enum Standing {
    Auditor,
    Role(RoleName, Role),
    NoRole,
}

/// An actor at an as-of time. Only [`Policy::viewpoint`](crate::Policy::viewpoint) makes one, and
/// no service can be read without one.
#[derive(Clone, Debug)]
pub struct Viewpoint {
    actor: Actor,
    as_of: Instant,
    standing: Standing,
}

impl Viewpoint {
    pub(crate) fn new(actor: Actor, as_of: Instant, standing: Standing) -> Self {
        Self { actor, as_of, standing }
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn as_of(&self) -> Instant {
        self.as_of
    }

    pub fn role(&self) -> Option<&str> {
        match &self.standing {
            Standing::Auditor => Some(crate::AUDITOR),
            Standing::Role(name, _) => Some(name),
            Standing::NoRole => None,
        }
    }

    /// The first gate alone.
    pub fn enter(&self, subsystem: &Subsystem) -> Result<(), Denial> {
        match &self.standing {
            Standing::Auditor => Ok(()),
            Standing::Role(_, role) if role.subsystems.contains(subsystem) => Ok(()),
            _ => Err(Denial::Subsystem),
        }
    }

    /// All three read gates, in order.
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
        if self.is_in(audience) { Ok(()) } else { Err(Denial::Actor) }
    }

    /// Whether the role may change a subsystem. A write's target must also pass [`Self::read`].
    pub fn write(&self, subsystem: &Subsystem) -> Result<(), Denial> {
        self.enter(subsystem)?;
        match &self.standing {
            Standing::Role(_, role) if role.write.contains(subsystem) => Ok(()),
            _ => Err(Denial::Write),
        }
    }

    fn is_in(&self, audience: Audience<'_>) -> bool {
        let (name, role) = match &self.standing {
            Standing::Auditor => return true,
            Standing::NoRole => return false,
            Standing::Role(name, role) => (name, role),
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
