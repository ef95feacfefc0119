//! Takes the steps of all stories in time order.

use std::collections::BTreeMap;

use asof_policies::Instant;
use serde::Serialize;

use super::{
    Plan, Result, SynthError,
    calendar::{HOURS_A_DAY, Moment, working_days},
    dice::Dice,
    files::Files,
    prose::Prose,
    record::{Fields, Kind, Record},
    script::{Branch, Home, Script, Step},
    staff::Staff,
    story::Story,
};
use crate::Chance;

/// More than a week, which is the longest that any rule waits.
const LATE_BY_HOURS: [f64; 2] = [5.5 * HOURS_A_DAY, 9.0 * HOURS_A_DAY];

pub(super) struct Company<'a> {
    pub(super) staff: Staff,
    /// How many there are so far, of each kind.
    pub(super) records: BTreeMap<Kind, u64>,
    /// How many there are so far, of each type.
    pub(super) events: BTreeMap<&'a str, u64>,
    plan: Plan,
    script: &'a Script,
    prose: &'a Prose,
    dice: Dice,
    now: Moment,
    stories: BTreeMap<u64, Story<'a>>,
    /// Steps, with their stories. The serial number breaks ties.
    agenda: BTreeMap<(Moment, u64), (u64, &'a str)>,
    serial: u64,
}

#[derive(Serialize)]
struct Event<'a> {
    id: String,
    #[serde(rename = "type")]
    kind: &'a str,
    timestamp: Instant,
    actors: Vec<&'a String>,
    artifact_ids: BTreeMap<&'a str, &'a String>,
    facts: Fields,
    home: &'a String,
}

impl<'a> Company<'a> {
    pub(super) fn found(
        plan: Plan,
        chance: Chance,
        script: &'a Script,
        prose: &'a Prose,
    ) -> Result<Self> {
        Ok(Self {
            staff: Staff::found(plan.people, prose, &mut Dice::new(chance.of("staff")))?,
            records: BTreeMap::new(),
            events: BTreeMap::new(),
            plan,
            script,
            prose,
            dice: Dice::new(chance.of("stories")),
            now: Moment::default(),
            stories: BTreeMap::new(),
            agenda: BTreeMap::new(),
            serial: 0,
        })
    }

    /// Every story runs to its end. Cutting the log off would make a late date a sign of an absence.
    pub(super) fn live(mut self, files: &mut Files) -> Result<Self> {
        let mut days = (0..working_days(self.plan.days)).peekable();
        loop {
            let due = self.agenda.first_key_value().map(|((due, _), _)| *due);
            let has_dawned = |day: &u32| due.is_none_or(|due| Moment::morning_of(*day) <= due);
            if let Some(day) = days.next_if(has_dawned) {
                self.open_day(day);
            } else if let Some(((due, _), (number, step))) = self.agenda.pop_first() {
                self.now = due;
                self.advance(number, step, files)?;
            } else {
                return Ok(self);
            }
        }
    }

    fn open_day(&mut self, day: u32) {
        let openings = self.script.openings();
        for (step, opening) in
            openings.filter(|(_, opening)| day.is_multiple_of(opening.every_days))
        {
            let count = opening.per_person * f64::from(self.plan.people) + self.dice.fraction();
            for _ in 0..count as u32 {
                let due = Moment::morning_of(day).after(self.dice.between([0.0, HOURS_A_DAY]));
                let story = Story::new(self.dice.split());
                self.begin(story, step, due);
            }
        }
    }

    fn begin(&mut self, mut story: Story<'a>, step: &'a str, due: Moment) {
        let number = self.serial;
        self.schedule(number, &mut story, step, due);
        self.stories.insert(number, story);
    }

    fn schedule(&mut self, number: u64, story: &mut Story<'a>, step: &'a str, due: Moment) {
        story.pending += 1;
        self.agenda.insert((due, self.serial), (number, step));
        self.serial += 1;
    }

    fn advance(&mut self, number: u64, name: &'a str, files: &mut Files) -> Result<()> {
        let Some(mut story) = self.stories.remove(&number) else { return Ok(()) };
        let (step, now) = (self.script.step(name)?, self.now.instant());
        story.pending -= 1;
        let happens = match step.staffing {
            Some(staffing) => story.change_staff(staffing, now, &mut self.staff, self.prose)?,
            None => true,
        };
        if happens {
            story.slots.insert("now", now.to_string());
            story.cast(step, &self.staff)?;
            story.draw(step, self.prose)?;
            let home = self.write_home(&mut story, step, files)?;
            self.log(&mut story, step.event.as_deref().unwrap_or(name), step, home, files)?;
            self.branch(number, &mut story, step);
        }
        if story.pending == 0 {
            return story.records.values().try_for_each(|record| files.record(record));
        }
        self.stories.insert(number, story);
        Ok(())
    }

    fn write_home(
        &mut self,
        story: &mut Story<'a>,
        step: &Step,
        files: &mut Files,
    ) -> Result<Kind> {
        let mut pen = story.pen(self.prose);
        let (set, appended) = (pen.fields(&step.set)?, pen.fields(&step.append)?);
        match step.home {
            Home::New(kind) => {
                let count = self.records.entry(kind).or_default();
                *count += 1;
                let record = Record::new(kind, kind.id(*count), self.now.instant(), set);
                story.slots.insert(kind.naming().slot, record.id.clone());
                if let Some(earlier) = story.records.insert(kind, record) {
                    files.record(&earlier)?;
                }
                Ok(kind)
            }
            Home::Revised(kind) => {
                let missing = || SynthError::Script(format!("there is no {kind:?} to revise"));
                let record = story.records.get_mut(&kind).ok_or_else(missing)?;
                record.revise(self.now.instant(), set, appended);
                Ok(kind)
            }
        }
    }

    fn log(
        &mut self,
        story: &mut Story<'a>,
        kind: &'a str,
        step: &Step,
        home: Kind,
        files: &mut Files,
    ) -> Result<()> {
        *self.events.entry(kind).or_default() += 1;
        let facts = story.pen(self.prose).fields(&step.facts)?;
        let mut actors = Vec::new();
        for part in &step.by {
            // In a small company one person may hold two parts.
            let actor = story.known(part)?;
            actors.extend(Some(actor).filter(|actor| !actors.contains(actor)));
        }
        let named = [&home].into_iter().chain(&step.about).map(|kind| kind.naming());
        files.event(&Event {
            id: format!("EV-{}", self.events.values().sum::<u64>()),
            kind,
            timestamp: self.now.instant(),
            actors,
            artifact_ids: named
                .map(|naming| Ok((naming.subsystem, story.known(naming.slot)?)))
                .collect::<Result<_>>()?,
            facts,
            home: story.known(home.naming().slot)?,
        })
    }

    fn branch(&mut self, number: u64, story: &mut Story<'a>, step: &'a Step) {
        let mut left = story.dice.fraction();
        let next = step.next.iter().find(|branch| {
            left -= branch.chance;
            left < 0.0
        });
        let also = chosen(&step.also, &mut story.dice);
        for branch in next.into_iter().chain(also) {
            let due = self.due(branch, &mut story.dice);
            self.schedule(number, story, &branch.to, due);
        }
        for branch in chosen(&step.begins, &mut story.dice) {
            let due = self.due(branch, &mut story.dice);
            self.begin(story.offshoot(), &branch.to, due);
        }
    }

    fn due(&self, branch: &Branch, dice: &mut Dice) -> Moment {
        let due = self.now.after(dice.between(branch.hours));
        if dice.fraction() < branch.late { due.after(dice.between(LATE_BY_HOURS)) } else { due }
    }
}

fn chosen<'a>(branches: &'a [Branch], dice: &mut Dice) -> Vec<&'a Branch> {
    branches.iter().filter(|branch| dice.fraction() < branch.chance).collect()
}
