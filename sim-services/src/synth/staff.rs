//! Who works at the company, as what, and from when until when.

use std::collections::BTreeMap;

use asof_policies::Instant;
use serde::Deserialize;

use super::{Result, SynthError, dice::Dice, prose::Prose};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    Engineer,
    Support,
    Sales,
    Operations,
    Product,
    Finance,
    Personnel,
    Director,
}

/// With the percentage of the staff that each has.
pub(super) const ROLES: [(Role, usize); 8] = [
    (Role::Engineer, 36),
    (Role::Support, 16),
    (Role::Sales, 13),
    (Role::Operations, 11),
    (Role::Product, 10),
    (Role::Finance, 6),
    (Role::Personnel, 4),
    (Role::Director, 4),
];

/// Nobody leaves a role that has only this many, so none is ever empty.
const FEWEST_IN_ROLE: usize = 2;

pub(super) struct Tenure {
    pub(super) role: Role,
    pub(super) from: Option<Instant>,
    pub(super) until: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Staff {
    /// Every name that was given out. A candidate has no tenure.
    careers: BTreeMap<String, Vec<Tenure>>,
    /// Those who take on work, sorted.
    available: BTreeMap<Role, Vec<String>>,
}

impl Role {
    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Staff {
    pub(super) fn found(people: u32, prose: &Prose, dice: &mut Dice) -> Result<Self> {
        let mut staff = Self::default();
        for _ in 0..people {
            let name = staff.new_name(prose, dice)?;
            staff.join(&name, staff.shortest(), None);
        }
        Ok(staff)
    }

    pub(super) fn careers(&self) -> impl Iterator<Item = (&String, &Vec<Tenure>)> {
        self.careers.iter().filter(|(_, tenures)| !tenures.is_empty())
    }

    pub(super) fn new_name(&mut self, prose: &Prose, dice: &mut Dice) -> Result<String> {
        loop {
            let name = prose.text("{given}.{coined}", dice)?;
            if !self.careers.contains_key(&name) {
                self.careers.insert(name.clone(), Vec::new());
                return Ok(name);
            }
        }
    }

    /// The role that is furthest below its share.
    pub(super) fn shortest(&self) -> Role {
        let filled = |(role, share): &(Role, usize)| self.of(*role).len() * 10_000 / share;
        ROLES.into_iter().min_by_key(filled).map_or(Role::Engineer, |(role, _)| role)
    }

    pub(super) fn is_available(&self, name: &String, role: Role) -> bool {
        self.of(role).binary_search(name).is_ok()
    }

    /// One who is `busy` only if the role has nobody else.
    pub(super) fn pick(
        &self,
        role: Role,
        busy: impl Fn(&String) -> bool,
        dice: &mut Dice,
    ) -> Result<String> {
        let (before, from) = self.of(role).split_at(dice.below(self.of(role).len()));
        let picked = from.iter().chain(before).find(|name| !busy(name)).or(from.first());
        picked.cloned().ok_or_else(|| SynthError::Script(format!("nobody is in {}", role.name())))
    }

    /// Takes someone whom their role can spare off new work. They keep the role until they leave.
    pub(super) fn release(&mut self, dice: &mut Dice) -> Option<(String, Role)> {
        let ample = self.available.iter().filter(|(_, names)| names.len() > FEWEST_IN_ROLE);
        let places: Vec<_> =
            ample.flat_map(|(role, names)| (0..names.len()).map(|at| (*role, at))).collect();
        let (role, at) = *dice.pick(&places)?;
        Some((self.available.get_mut(&role)?.remove(at), role))
    }

    pub(super) fn leave(&mut self, name: &str, at: Instant) {
        if let Some(tenure) = self.careers.get_mut(name).and_then(|tenures| tenures.last_mut()) {
            tenure.until = Some(at);
        }
    }

    pub(super) fn join(&mut self, name: &str, role: Role, from: Option<Instant>) {
        self.careers.entry(name.to_owned()).or_default().push(Tenure { role, from, until: None });
        let names = self.available.entry(role).or_default();
        names.insert(names.partition_point(|other| other.as_str() < name), name.to_owned());
    }

    fn of(&self, role: Role) -> &[String] {
        self.available.get(&role).map_or(&[], Vec::as_slice)
    }
}
