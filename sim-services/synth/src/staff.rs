//! Who works at the company, as what, and from when until when.

use std::collections::BTreeMap;

use asof_policies::Instant;
use serde::Deserialize;

use crate::{
    error::{Result, SynthError},
    rng::SeededRng,
    vocabulary::Vocabulary,
};

/// A role in the company, and in the world's policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum JobRole {
    Engineer,
    Support,
    Sales,
    Operations,
    Product,
    Finance,
    Personnel,
    Director,
}

/// Each role, with its percentage of the staff.
pub(crate) const ROLES: [(JobRole, usize); 8] = [
    (JobRole::Engineer, 36),
    (JobRole::Support, 16),
    (JobRole::Sales, 13),
    (JobRole::Operations, 11),
    (JobRole::Product, 10),
    (JobRole::Finance, 6),
    (JobRole::Personnel, 4),
    (JobRole::Director, 4),
];

/// Nobody leaves a role that has only this many, so none is ever empty.
const MIN_PEOPLE_IN_ROLE: usize = 2;

/// A period in which a person held a role. `None` leaves that end open.
pub(crate) struct RolePeriod {
    pub(crate) role: JobRole,
    pub(crate) from: Option<Instant>,
    pub(crate) until: Option<Instant>,
}

/// Everyone who has worked at the company, and who is available now.
#[derive(Default)]
pub(crate) struct Staff {
    /// Every name in use. A candidate who has not joined has no periods.
    careers: BTreeMap<String, Vec<RolePeriod>>,
    /// The sorted names of those who can be given work.
    available: BTreeMap<JobRole, Vec<String>>,
}

impl JobRole {
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Staff {
    pub(crate) fn new(people: u32, vocabulary: &Vocabulary, rng: &mut SeededRng) -> Result<Self> {
        let mut staff = Self::default();
        for _ in 0..people {
            let name = staff.new_name(vocabulary, rng)?;
            staff.join(&name, staff.most_understaffed(), None);
        }
        Ok(staff)
    }

    pub(crate) fn careers(&self) -> impl Iterator<Item = (&String, &Vec<RolePeriod>)> {
        self.careers.iter().filter(|(_, periods)| !periods.is_empty())
    }

    pub(crate) fn new_name(
        &mut self,
        vocabulary: &Vocabulary,
        rng: &mut SeededRng,
    ) -> Result<String> {
        loop {
            let name = vocabulary.text("{given}.{coined}", rng)?;
            if !self.careers.contains_key(&name) {
                self.careers.insert(name.clone(), Vec::new());
                return Ok(name);
            }
        }
    }

    /// The role that is furthest below its share.
    pub(crate) fn most_understaffed(&self) -> JobRole {
        let filled = |(role, share): &(JobRole, usize)| self.of(*role).len() * 10_000 / share;
        ROLES.into_iter().min_by_key(filled).map_or(JobRole::Engineer, |(role, _)| role)
    }

    pub(crate) fn is_available(&self, name: &String, role: JobRole) -> bool {
        self.of(role).binary_search(name).is_ok()
    }

    /// Picks a person in the role, and a `busy` one only if there is nobody else.
    pub(crate) fn pick(
        &self,
        role: JobRole,
        busy: impl Fn(&String) -> bool,
        rng: &mut SeededRng,
    ) -> Result<String> {
        let (before, from) = self.of(role).split_at(rng.below(self.of(role).len()));
        let picked = from.iter().chain(before).find(|name| !busy(name)).or(from.first());
        picked
            .cloned()
            .ok_or_else(|| SynthError::InvalidStories(format!("nobody is in {}", role.name())))
    }

    /// Stops giving new work to someone from a role that is above its minimum size. They keep the
    /// role until they leave.
    pub(crate) fn release(&mut self, rng: &mut SeededRng) -> Option<(String, JobRole)> {
        let above_minimum =
            self.available.iter().filter(|(_, names)| names.len() > MIN_PEOPLE_IN_ROLE);
        let places: Vec<_> = above_minimum
            .flat_map(|(role, names)| (0..names.len()).map(|at| (*role, at)))
            .collect();
        let (role, at) = *rng.pick(&places)?;
        Some((self.available.get_mut(&role)?.remove(at), role))
    }

    pub(crate) fn leave(&mut self, name: &str, at: Instant) {
        if let Some(period) = self.careers.get_mut(name).and_then(|periods| periods.last_mut()) {
            period.until = Some(at);
        }
    }

    pub(crate) fn join(&mut self, name: &str, role: JobRole, from: Option<Instant>) {
        self.careers.entry(name.to_owned()).or_default().push(RolePeriod {
            role,
            from,
            until: None,
        });
        let names = self.available.entry(role).or_default();
        names.insert(names.partition_point(|other| other.as_str() < name), name.to_owned());
    }

    fn of(&self, role: JobRole) -> &[String] {
        self.available.get(&role).map_or(&[], Vec::as_slice)
    }
}
