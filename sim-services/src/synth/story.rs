//! One piece of work in flight: who has a part in it, what it is about, and its open records.

use std::collections::BTreeMap;

use asof_policies::Instant;

use super::{
    Result, SynthError,
    dice::Dice,
    prose::{Pen, Prose, Slots},
    record::{Kind, Record},
    script::{Staffing, Step},
    staff::{Role, Staff},
};

/// The roles into which people move from others.
const TRANSFERS: [Role; 5] =
    [Role::Engineer, Role::Support, Role::Sales, Role::Operations, Role::Product];

pub(super) struct Story<'a> {
    pub(super) dice: Dice,
    pub(super) slots: Slots<'a>,
    pub(super) records: BTreeMap<Kind, Record>,
    /// How many of its steps are on the agenda.
    pub(super) pending: usize,
    parts: BTreeMap<&'a str, Role>,
    /// The role that `person` leaves or takes up.
    role: Option<Role>,
}

impl<'a> Story<'a> {
    pub(super) fn new(dice: Dice) -> Self {
        let (slots, records, parts) = Default::default();
        Self { dice, slots, records, pending: 0, parts, role: None }
    }

    /// It may name this story's records, but not revise them.
    pub(super) fn offshoot(&mut self) -> Self {
        let (slots, parts) = (self.slots.clone(), self.parts.clone());
        Self { slots, parts, role: self.role, ..Self::new(self.dice.split()) }
    }

    pub(super) fn pen<'b>(&'b mut self, prose: &'b Prose) -> Pen<'b> {
        Pen { prose, slots: &self.slots, dice: &mut self.dice }
    }

    pub(super) fn known(&self, name: &str) -> Result<&String> {
        self.slots.get(name).ok_or_else(|| SynthError::Script(format!("there is no `{name}`")))
    }

    /// Gives out the step's parts, and hands over those whose holders have moved on.
    pub(super) fn cast(&mut self, step: &'a Step, staff: &Staff) -> Result<()> {
        for (part, role) in &step.cast {
            self.slots.remove(part.as_str());
            self.parts.insert(part, *role);
        }
        for (part, role) in &self.parts {
            if !self.slots.get(part).is_some_and(|name| staff.is_available(name, *role)) {
                let busy = |name: &String| self.slots.values().any(|other| other == name);
                let name = staff.pick(*role, busy, &mut self.dice)?;
                self.slots.insert(part, name);
            }
        }
        Ok(())
    }

    pub(super) fn draw(&mut self, step: &'a Step, prose: &Prose) -> Result<()> {
        for (name, template) in &step.draw {
            let text = self.pen(prose).text(template.as_str().unwrap_or_default())?;
            self.slots.insert(name, text);
        }
        Ok(())
    }

    /// `false` if the company can spare nobody, so that the step does not happen.
    pub(super) fn change_staff(
        &mut self,
        staffing: Staffing,
        now: Instant,
        staff: &mut Staff,
        prose: &Prose,
    ) -> Result<bool> {
        let role = self.role.unwrap_or_else(|| staff.shortest());
        match staffing {
            Staffing::Resign => {
                let Some((person, role)) = staff.release(&mut self.dice) else { return Ok(false) };
                self.concern(person, role);
            }
            Staffing::Leave => staff.leave(self.known("person")?, now),
            Staffing::Recruit => {
                let person = staff.new_name(prose, &mut self.dice)?;
                self.concern(person, role);
            }
            Staffing::Join => staff.join(self.known("person")?, role, Some(now)),
            Staffing::Transfer => {
                let Some((person, old)) = staff.release(&mut self.dice) else { return Ok(false) };
                let others: Vec<_> = TRANSFERS.into_iter().filter(|role| *role != old).collect();
                let new = self.dice.pick(&others).copied().unwrap_or(old);
                staff.leave(&person, now);
                staff.join(&person, new, Some(now));
                self.concern(person, new);
            }
        }
        Ok(true)
    }

    fn concern(&mut self, person: String, role: Role) {
        self.slots.extend([("person", person), ("role", role.name())]);
        self.role = Some(role);
    }
}
