//! Which actor holds which role when, and what each role may access.

use std::collections::BTreeMap;

use crate::{
    AUDITOR, Actor, Instant, Member, Role, RoleName, Viewpoint, folded, gate::ActiveRole, names,
    same_name,
};

/// A role held from `from` up to, but not including, `until`.
#[derive(Clone, Debug)]
pub struct Tenure {
    pub role: RoleName,
    pub from: Instant,
    pub until: Instant,
}

/// A world's actors and roles. It makes the [`Viewpoint`] through which every read goes.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    actors: BTreeMap<Actor, Vec<Tenure>>,
    /// Each actor, by the folded name.
    spellings: BTreeMap<String, Actor>,
    pub roles: BTreeMap<RoleName, Role>,
    /// Any name is an actor's, who may read and change everything.
    pub is_open: bool,
}

impl Policy {
    pub fn add_actor(&mut self, actor: Actor, tenures: Vec<Tenure>) {
        self.spellings.insert(folded(&actor), actor.clone());
        self.actors.insert(actor, tenures);
    }

    pub fn actors(&self) -> impl ExactSizeIterator<Item = &Actor> {
        self.actors.keys()
    }

    /// Whether the actor's first role starts after `time`. If so, even the name is information from
    /// the future.
    pub fn joins_after(&self, actor: &Actor, time: Instant) -> bool {
        let tenures = self.actors.get(actor).into_iter().flatten();
        tenures.map(|tenure| tenure.from).min().is_some_and(|first| time < first)
    }

    /// The first moment after `time` at which the actor gains, loses or changes a role.
    pub fn next_change(&self, actor: &Actor, time: Instant) -> Option<Instant> {
        let tenures = self.actors.get(actor).into_iter().flatten();
        let edges = tenures.flat_map(|tenure| [tenure.from, tenure.until]);
        edges.filter(|edge| time < *edge && *edge < Instant::MAX).min()
    }

    /// What `actor` may do as of a time, or `None` if there is no such actor.
    pub fn viewpoint(&self, actor: &str, as_of: Instant) -> Option<Viewpoint> {
        if same_name(actor, AUDITOR) {
            return Some(Viewpoint::new(AUDITOR.into(), as_of, ActiveRole::Auditor));
        }
        if self.is_open {
            return Some(Viewpoint::new(actor.trim().into(), as_of, ActiveRole::Anyone));
        }
        let actor = self.actor(actor)?;
        let active_role = self.actors[actor]
            .iter()
            .find(|tenure| tenure.from <= as_of && as_of < tenure.until)
            .and_then(|tenure| self.roles.get_key_value(&tenure.role))
            .map_or(ActiveRole::Unassigned, |(name, role)| {
                ActiveRole::Role(name.clone(), role.clone())
            });
        Some(Viewpoint::new(actor.clone(), as_of, active_role))
    }

    /// The policy's own spelling of an actor's name.
    pub fn actor(&self, name: &str) -> Option<&Actor> {
        let exact = self.actors.get_key_value(name).map(|(actor, _)| actor);
        exact.or_else(|| self.spellings.get(&folded(name.trim())))
    }

    /// Reads a text such as `maria, role:support`. An error is a name that the policy does not know.
    /// An actor's whole name is never split, so `Doe, Jane` does not let `jane` in.
    pub fn members<'t>(&self, text: &'t str) -> Vec<Result<Member, &'t str>> {
        if let Some(actor) = self.actor(text) {
            return vec![Ok(Member::Actor(actor.clone()))];
        }
        let member = |name: &str| match Member::role_in(name) {
            Some(role) => {
                self.roles.keys().find(|known| same_name(known, role)).cloned().map(Member::Role)
            }
            None => self.actor(name).cloned().map(Member::Actor),
        };
        names(text).map(|name| member(name).ok_or(name)).collect()
    }
}
