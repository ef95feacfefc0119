//! Takes the steps of all stories in time order.

use std::collections::BTreeMap;

use asof_data::Chance;
use asof_policies::Instant;
use serde::Serialize;

use crate::{
    calendar::{HOURS_A_DAY, WorkingTime, working_days},
    error::{Result, SynthError},
    graph::{Branch, HomeRecord, StoryGraph, StoryStep},
    options::SynthOptions,
    record::{FieldValues, GeneratedRecord, RecordKind},
    rng::SeededRng,
    staff::Staff,
    story::Story,
    vocabulary::Vocabulary,
    writer::WorldWriter,
};

/// More than a week, which is the longest that any rule waits.
const LATE_BY_HOURS: [f64; 2] = [5.5 * HOURS_A_DAY, 9.0 * HOURS_A_DAY];

/// The state of the simulated company: its staff, its open stories and their scheduled steps.
pub(crate) struct Simulation<'a> {
    pub(crate) staff: Staff,
    /// The number of records so far, by kind.
    pub(crate) records: BTreeMap<RecordKind, u64>,
    /// The number of events so far, by type.
    pub(crate) events: BTreeMap<&'a str, u64>,
    options: SynthOptions,
    graph: &'a StoryGraph,
    vocabulary: &'a Vocabulary,
    rng: SeededRng,
    now: WorkingTime,
    stories: BTreeMap<u64, Story<'a>>,
    /// Each scheduled step's story and name, by due time and then serial number.
    queue: BTreeMap<(WorkingTime, u64), (u64, &'a str)>,
    serial: u64,
}

/// One line of the event log.
#[derive(Serialize)]
struct GeneratedEvent<'a> {
    id: String,
    #[serde(rename = "type")]
    kind: &'a str,
    timestamp: Instant,
    actors: Vec<&'a String>,
    artifact_ids: BTreeMap<&'a str, &'a String>,
    facts: FieldValues,
    home: &'a String,
}

impl<'a> Simulation<'a> {
    pub(crate) fn new(
        options: SynthOptions,
        chance: Chance,
        graph: &'a StoryGraph,
        vocabulary: &'a Vocabulary,
    ) -> Result<Self> {
        Ok(Self {
            staff: Staff::new(options.people, vocabulary, &mut SeededRng::new(chance.of("staff")))?,
            records: BTreeMap::new(),
            events: BTreeMap::new(),
            options,
            graph,
            vocabulary,
            rng: SeededRng::new(chance.of("stories")),
            now: WorkingTime::default(),
            stories: BTreeMap::new(),
            queue: BTreeMap::new(),
            serial: 0,
        })
    }

    /// Runs every story to its end. If the log were cut off, a late date would hint that an event
    /// has no follow-up.
    pub(crate) fn run(mut self, writer: &mut WorldWriter) -> Result<Self> {
        let mut days = (0..working_days(self.options.days)).peekable();
        loop {
            let due = self.queue.first_key_value().map(|((due, _), _)| *due);
            let has_started =
                |day: &u32| due.is_none_or(|due| WorkingTime::morning_of(*day) <= due);
            if let Some(day) = days.next_if(has_started) {
                self.start_day(day);
            } else if let Some(((due, _), (number, step))) = self.queue.pop_first() {
                self.now = due;
                self.advance(number, step, writer)?;
            } else {
                return Ok(self);
            }
        }
    }

    /// Schedules the stories that begin on a working day.
    fn start_day(&mut self, day: u32) {
        let start_rates = self.graph.start_rates();
        for (step, rate) in start_rates.filter(|(_, rate)| day.is_multiple_of(rate.every_days)) {
            let count = rate.per_person * f64::from(self.options.people) + self.rng.fraction();
            for _ in 0..count as u32 {
                let due = WorkingTime::morning_of(day).after(self.rng.between([0.0, HOURS_A_DAY]));
                let story = Story::new(self.rng.split());
                self.begin(story, step, due);
            }
        }
    }

    fn begin(&mut self, mut story: Story<'a>, step: &'a str, due: WorkingTime) {
        let number = self.serial;
        self.schedule(number, &mut story, step, due);
        self.stories.insert(number, story);
    }

    fn schedule(&mut self, number: u64, story: &mut Story<'a>, step: &'a str, due: WorkingTime) {
        story.pending += 1;
        self.queue.insert((due, self.serial), (number, step));
        self.serial += 1;
    }

    /// Takes one step of a story, and writes the story's records if that was its last.
    fn advance(&mut self, number: u64, name: &'a str, writer: &mut WorldWriter) -> Result<()> {
        let Some(mut story) = self.stories.remove(&number) else { return Ok(()) };
        let (step, now) = (self.graph.step(name)?, self.now.instant());
        story.pending -= 1;
        let happens = match step.staffing {
            Some(staffing) => {
                story.change_staff(staffing, now, &mut self.staff, self.vocabulary)?
            }
            None => true,
        };
        if happens {
            story.slots.insert("now", now.to_string());
            story.cast(step, &self.staff)?;
            story.draw(step, self.vocabulary)?;
            let home = self.write_home(&mut story, step, writer)?;
            self.log(&mut story, step.event.as_deref().unwrap_or(name), step, home, writer)?;
            self.branch(number, &mut story, step);
        }
        if story.pending == 0 {
            return story.records.values().try_for_each(|record| writer.record(record));
        }
        self.stories.insert(number, story);
        Ok(())
    }

    /// Creates or revises the record that is the home of the step's event.
    fn write_home(
        &mut self,
        story: &mut Story<'a>,
        step: &StoryStep,
        writer: &mut WorldWriter,
    ) -> Result<RecordKind> {
        let mut filler = story.filler(self.vocabulary);
        let (set, appended) = (filler.fields(&step.set)?, filler.fields(&step.append)?);
        match step.home {
            HomeRecord::New(kind) => {
                let count = self.records.entry(kind).or_default();
                *count += 1;
                let record = GeneratedRecord::new(kind, kind.id(*count), self.now.instant(), set);
                story.slots.insert(kind.naming().slot, record.id.clone());
                if let Some(earlier) = story.records.insert(kind, record) {
                    writer.record(&earlier)?;
                }
                Ok(kind)
            }
            HomeRecord::Revised(kind) => {
                let missing =
                    || SynthError::InvalidStories(format!("there is no {kind:?} to revise"));
                let record = story.records.get_mut(&kind).ok_or_else(missing)?;
                record.revise(self.now.instant(), set, appended);
                Ok(kind)
            }
        }
    }

    /// Writes the step's event.
    fn log(
        &mut self,
        story: &mut Story<'a>,
        kind: &'a str,
        step: &StoryStep,
        home: RecordKind,
        writer: &mut WorldWriter,
    ) -> Result<()> {
        *self.events.entry(kind).or_default() += 1;
        let facts = story.filler(self.vocabulary).fields(&step.facts)?;
        let mut actors = Vec::new();
        for part in &step.by {
            // In a small company one person may hold two parts.
            let actor = story.known(part)?;
            actors.extend(Some(actor).filter(|actor| !actors.contains(actor)));
        }
        let named = [&home].into_iter().chain(&step.about).map(|kind| kind.naming());
        writer.event(&GeneratedEvent {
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

    /// Schedules the steps and the new stories that follow a step.
    fn branch(&mut self, number: u64, story: &mut Story<'a>, step: &'a StoryStep) {
        let mut left = story.rng.fraction();
        let next = step.next.iter().find(|branch| {
            left -= branch.chance;
            left < 0.0
        });
        let also = chosen(&step.also, &mut story.rng);
        for branch in next.into_iter().chain(also) {
            let due = self.due(branch, &mut story.rng);
            self.schedule(number, story, &branch.to, due);
        }
        for branch in chosen(&step.begins, &mut story.rng) {
            let due = self.due(branch, &mut story.rng);
            self.begin(story.fork(), &branch.to, due);
        }
    }

    fn due(&self, branch: &Branch, rng: &mut SeededRng) -> WorkingTime {
        let due = self.now.after(rng.between(branch.hours));
        if rng.fraction() < branch.late { due.after(rng.between(LATE_BY_HOURS)) } else { due }
    }
}

fn chosen<'a>(branches: &'a [Branch], rng: &mut SeededRng) -> Vec<&'a Branch> {
    branches.iter().filter(|branch| rng.fraction() < branch.chance).collect()
}
