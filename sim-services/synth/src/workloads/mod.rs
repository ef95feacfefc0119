//! Generates worlds of action tasks, each a queue of items to be decided by a written policy.
//!
//! All workloads have one shape. An item of the queue names a *source* record, which holds a *fact*
//! with one of four values. The policy's table gives a *choice* for each value, and the workload turns
//! a choice into writes. Twists act on that shape, so a workload brings only its prose and its service
//! (under `definitions/`) and a function that draws a `Subject`.

mod composer;
mod conversation;
mod decision;
mod definition;
mod domains;
mod grading;
mod incidents;
mod item;
mod message;
mod offboarding;
mod people;
mod records;
mod refunds;
mod setting;
mod solution;
mod subject;
mod task;
mod twist;

use std::{ops::RangeInclusive, path::Path};

use asof_data::{Chance, text};
use asof_sim_services::source::ARTIFACTS;
use serde::Serialize;

pub use self::definition::Workload;
use self::{composer::Composer, definition::Definition, people::People};
use crate::{
    SynthCounts,
    error::{MAX_WORKLOAD_ITEMS, Result, SynthError},
    options::check_range,
    rng::SeededRng,
    vocabulary::Vocabulary,
    writer::WorldWriter,
};

const TASKS: RangeInclusive<u32> = 1..=10_000;
const ITEMS: RangeInclusive<u32> = 1..=100;
/// The actor of every task.
const AGENT: &str = "assistant";
const QUEUE_SERVICE: &str = include_str!("definitions/queue_service.yaml");
const CONFIG: &str = include_str!("definitions/config.yaml");

/// A workload to generate. Equal options give byte-identical worlds, and more tasks leave the first ones as they are.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct WorkloadOptions {
    pub workload: Workload,
    pub tasks: u32,
    /// In each task.
    pub items: u32,
    pub seed: u64,
}

impl WorkloadOptions {
    /// Generates the world in `folder`, and counts what its tasks share. It never overwrites a file,
    /// and removes what it wrote if it fails.
    pub fn write(self, folder: &Path) -> Result<SynthCounts> {
        check_range("--tasks", self.tasks, TASKS)?;
        check_range("--items", self.items, ITEMS)?;
        if self.tasks * self.items > MAX_WORKLOAD_ITEMS {
            return Err(SynthError::TooManyItems(self.tasks * self.items));
        }
        let definition = Definition::of(self.workload)?;
        let name = text::name(self.workload);
        let chance = Chance::seeded(self.seed).of(&name);
        let vocabulary = Vocabulary::new(chance, 0);
        let people = People::draw(&vocabulary, &mut SeededRng::new(chance.of("people")))?;
        let composer = |purpose: &str| {
            Composer::new(&definition, &vocabulary, &people, SeededRng::new(chance.of(purpose)))
        };

        let mut writer = WorldWriter::create(folder)?;
        let handbook = records::handbook(&mut composer("handbook"))?;
        writer.line(&format!("{ARTIFACTS}/wiki.jsonl"), &handbook)?;
        for page in people.pages() {
            writer.line(&format!("{ARTIFACTS}/people.jsonl"), &page)?;
        }
        let services =
            [(&definition.queue, QUEUE_SERVICE), (&definition.source, &*definition.service)];
        let services =
            services.map(|(of, text)| Ok((format!("{}.yaml", of.subsystem), text.into())));
        writer.add_folder("services", services)?;
        let tasks = (1..=self.tasks).map(|number| {
            let id = format!("{name}-{number:05}");
            Ok((format!("{id}.yaml"), task::text(&id, self.items, &mut composer(&id))?))
        });
        writer.add_folder("tasks", tasks)?;
        writer.finish(&self.config(&definition, &people))?;
        let pages = people.all().len() + 1;
        Ok(SynthCounts {
            artifacts: pages as u64,
            events: 0,
            actors: pages,
            roles: 2,
            subsystems: 6,
        })
    }

    fn config(self, definition: &Definition, people: &People) -> String {
        let Self { workload, tasks, items, seed } = self;
        let settings = CONFIG
            .replace("QUEUE", &definition.queue.subsystem)
            .replace("SOURCE", &definition.source.subsystem)
            .replace("WRITE_TOOLS", &definition.tools.join(", "));
        let staff = people.all().iter().map(|person| format!("  {}: staff\n", person.handle));
        format!(
            "# Written by `asof synth --workload {} --tasks {tasks} --items {items} --seed {seed}`.\n\
             {settings}\nactors:\n  {AGENT}: desk\n{}",
            text::name(workload),
            staff.collect::<String>(),
        )
    }
}
