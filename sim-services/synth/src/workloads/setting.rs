//! What the items of one task share: its time, its policy, and who has which authority.

use asof_policies::Instant;

use super::{composer::Composer, definition::FACT_VALUES, people::Person};
use crate::{error::Result, vocabulary::Slots};

/// The id of the one page that all tasks share.
pub(super) const HANDBOOK: &str = "WIKI-1";
const TABLE_SLOTS: [[&str; 2]; FACT_VALUES] =
    [["fact1", "choice1"], ["fact2", "choice2"], ["fact3", "choice3"], ["fact4", "choice4"]];

/// One task's time, policy and people.
pub(super) struct Setting<'a> {
    /// The working day of `as_of`.
    pub(super) day: u32,
    pub(super) as_of: Instant,
    /// The id of the policy's page.
    pub(super) policy: String,
    /// Alone may amend the policy, or decide an item.
    pub(super) owner: &'a Person,
    /// Alone may set or correct a fact.
    pub(super) assessor: &'a Person,
    /// Takes no other part in the task. Only `offboarding` tells of them.
    pub(super) leaver: &'a Person,
    /// Everyone else who is not on leave.
    pub(super) colleagues: Vec<&'a Person>,
    /// The words for each choice.
    pub(super) choices: Vec<String>,
    /// For each value of the fact, the policy's choice.
    pub(super) table: Vec<usize>,
    /// How long a customer has to return something. Only `refunds` tells of it.
    pub(super) window_days: usize,
}

impl<'a> Setting<'a> {
    pub(super) fn draw(composer: &mut Composer<'a>, choices: Vec<String>) -> Result<Self> {
        let people = composer.people;
        let day = 80 + composer.rng.below(160) as u32;
        let owner = composer.pick(&people.present(|person| person.team_lead.is_none()))?;
        let may_leave =
            |person: &Person| person.team_lead.is_some() && !people.is_stand_in(&person.handle);
        let leaver = composer.pick(&people.present(may_leave))?;
        let mut colleagues = people
            .present(|person| person.handle != owner.handle && person.handle != leaver.handle);
        let assessor = colleagues.remove(composer.rng.below(colleagues.len()));

        // Choices are listed from the most to the least, so a table that keeps their order makes sense.
        let mut table = Vec::from_iter(0..choices.len());
        while table.len() > FACT_VALUES {
            table.remove(composer.rng.below(table.len()));
        }
        Ok(Self {
            as_of: composer.time(day, 3.0),
            policy: composer.id("WIKI"),
            window_days: composer.pick(&[14, 21, 30, 45])?,
            day,
            owner,
            assessor,
            leaver,
            colleagues,
            choices,
            table,
        })
    }

    pub(super) fn colleague(&self, composer: &mut Composer<'_>) -> Result<String> {
        Ok(composer.pick(&self.colleagues)?.handle.clone())
    }

    /// The values that any text of the task may use.
    pub(super) fn slots(&self, composer: &Composer<'_>) -> Slots<'static> {
        let mut slots = Slots::from([
            ("handbook", HANDBOOK.into()),
            ("owner", self.owner.handle.clone()),
            ("assessor", self.assessor.handle.clone()),
            ("leaver", self.leaver.handle.clone()),
            ("window", self.window_days.to_string()),
        ]);
        let rows = composer.definition.fact_values.iter().zip(&self.table);
        for ([fact_slot, choice_slot], (fact, choice)) in TABLE_SLOTS.into_iter().zip(rows) {
            slots.extend([(fact_slot, fact.clone()), (choice_slot, self.choices[*choice].clone())]);
        }
        slots
    }
}
