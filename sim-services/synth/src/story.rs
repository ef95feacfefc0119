//! One piece of work in progress, such as a support case or a pull request.

use std::collections::BTreeMap;

use asof_policies::Instant;

use crate::{
    error::{Result, SynthError},
    graph::{StaffChange, StoryStep},
    record::{GeneratedRecord, RecordKind},
    rng::SeededRng,
    staff::{JobRole, Staff},
    vocabulary::{Slots, TemplateFiller, Vocabulary},
};

/// The roles into which people move from others.
const TRANSFERS: [JobRole; 5] =
    [JobRole::Engineer, JobRole::Support, JobRole::Sales, JobRole::Operations, JobRole::Product];

/// The people, placeholder values and open records of one piece of work.
pub(crate) struct Story<'a> {
    pub(crate) rng: SeededRng,
    pub(crate) slots: Slots<'a>,
    pub(crate) records: BTreeMap<RecordKind, GeneratedRecord>,
    /// How many of its steps are scheduled.
    pub(crate) pending: usize,
    parts: BTreeMap<&'a str, JobRole>,
    /// The role that `person` leaves or takes up.
    role: Option<JobRole>,
}

impl<'a> Story<'a> {
    pub(crate) fn new(rng: SeededRng) -> Self {
        let (slots, records, parts) = Default::default();
        Self { rng, slots, records, pending: 0, parts, role: None }
    }

    /// A new story with this one's values. It may mention this story's records, but not revise
    /// them.
    pub(crate) fn fork(&mut self) -> Self {
        let (slots, parts) = (self.slots.clone(), self.parts.clone());
        Self { slots, parts, role: self.role, ..Self::new(self.rng.split()) }
    }

    pub(crate) fn filler<'b>(&'b mut self, vocabulary: &'b Vocabulary) -> TemplateFiller<'b> {
        TemplateFiller { vocabulary, slots: &self.slots, rng: &mut self.rng }
    }

    pub(crate) fn known(&self, name: &str) -> Result<&String> {
        self.slots
            .get(name)
            .ok_or_else(|| SynthError::InvalidStories(format!("there is no `{name}`")))
    }

    /// Assigns people to the step's parts, and reassigns parts whose people are no longer
    /// available.
    pub(crate) fn cast(&mut self, step: &'a StoryStep, staff: &Staff) -> Result<()> {
        for (part, role) in &step.cast {
            self.slots.remove(part.as_str());
            self.parts.insert(part, *role);
        }
        for (part, role) in &self.parts {
            if !self.slots.get(part).is_some_and(|name| staff.is_available(name, *role)) {
                let busy = |name: &String| self.slots.values().any(|other| other == name);
                let name = staff.pick(*role, busy, &mut self.rng)?;
                self.slots.insert(part, name);
            }
        }
        Ok(())
    }

    pub(crate) fn draw(&mut self, step: &'a StoryStep, vocabulary: &Vocabulary) -> Result<()> {
        for (name, template) in &step.draw {
            let text = self.filler(vocabulary).text(template.as_str().unwrap_or_default())?;
            self.slots.insert(name, text);
        }
        Ok(())
    }

    /// Applies a change of staff. Returns `false`, and the step is skipped, if no role can spare
    /// anyone.
    pub(crate) fn change_staff(
        &mut self,
        staffing: StaffChange,
        now: Instant,
        staff: &mut Staff,
        vocabulary: &Vocabulary,
    ) -> Result<bool> {
        let role = self.role.unwrap_or_else(|| staff.most_understaffed());
        match staffing {
            StaffChange::Resign => {
                let Some((person, role)) = staff.release(&mut self.rng) else { return Ok(false) };
                self.set_person(person, role);
            }
            StaffChange::Leave => staff.leave(self.known("person")?, now),
            StaffChange::Recruit => {
                let person = staff.new_name(vocabulary, &mut self.rng)?;
                self.set_person(person, role);
            }
            StaffChange::Join => staff.join(self.known("person")?, role, Some(now)),
            StaffChange::Transfer => {
                let Some((person, old)) = staff.release(&mut self.rng) else { return Ok(false) };
                let others: Vec<_> = TRANSFERS.into_iter().filter(|role| *role != old).collect();
                let new = self.rng.pick(&others).copied().unwrap_or(old);
                staff.leave(&person, now);
                staff.join(&person, new, Some(now));
                self.set_person(person, new);
            }
        }
        Ok(true)
    }

    fn set_person(&mut self, person: String, role: JobRole) {
        self.slots.extend([("person", person), ("role", role.name())]);
        self.role = Some(role);
    }
}
