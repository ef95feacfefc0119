//! The flags that choose among a world's tasks.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use asof_data::Chance;
use asof_tasks::{Level, Split, Task};
use asof_trace::{Mode, Track};

use super::options::{any_of, one_of};
use crate::suite::{Suite, Wanted};

/// The flag that says how hard the generated tasks are.
#[derive(Debug, Default, clap::Args)]
pub(super) struct LevelFlag {
    /// With `hard`, every no of the counterfactual and silence tracks is a near miss
    #[arg(long, default_value = "standard", value_parser = one_of(&[("standard", Level::Standard), ("hard", Level::Hard)]))]
    level: Level,
}

impl LevelFlag {
    pub(super) fn wanted(&self) -> Wanted<'static> {
        Wanted { level: self.level, ..Wanted::default() }
    }
}

/// The flags that decide which tasks there are to pick from.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Which tasks")]
pub(super) struct TaskSet {
    #[command(flatten)]
    level: LevelFlag,
    /// Only the four fifths of the tasks for training, or the fifth for testing, whatever the seed
    #[arg(long, value_parser = one_of(&[("train", Split::Train), ("test", Split::Test)]))]
    split: Option<Split>,
}

impl TaskSet {
    pub(super) fn wanted(&self) -> Wanted<'static> {
        Wanted { split: self.split, ..self.level.wanted() }
    }
}

/// The flags that pick tasks.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Which tasks")]
pub(super) struct Selection {
    /// Only this task; may be repeated
    #[arg(long = "task", value_name = "ID")]
    tasks: Vec<String>,
    /// Only this track; may be repeated
    #[arg(long = "track", value_name = "TRACK", value_delimiter = ',', ignore_case = true, value_parser = any_of(&Track::ALL))]
    tracks: Vec<Track>,
    /// Only this many tasks, drawn by the seed
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    #[command(flatten)]
    set: TaskSet,
}

impl Selection {
    pub(super) fn wanted(&self) -> Wanted<'_> {
        Wanted { ids: &self.tasks, tracks: &self.tracks, ..self.set.wanted() }
    }

    pub(super) fn pick<'a>(
        &self,
        suite: &'a Suite,
        seed: u64,
        mode: Mode,
    ) -> Result<Vec<&'a Task>> {
        let mut tasks: Vec<_> = match self.tasks.as_slice() {
            [] => suite.tasks.iter().filter(|task| task.suits(mode)).collect(),
            ids => ids.iter().map(|id| suite.task(id)).collect::<Result<_>>()?,
        };
        if let Some(task) = tasks.iter().find(|task| !task.suits(mode)) {
            bail!("the task `{}` needs tools, and this mode gives none", task.id);
        }
        let mut seen = BTreeSet::new();
        tasks.retain(|task| {
            seen.insert(&task.id) && (self.tracks.is_empty() || self.tracks.contains(&task.track()))
        });
        if let Some(size) = self.sample {
            // A pair is drawn together, which keeps the sample balanced.
            let mut drawn = tasks.clone();
            Chance::seeded(seed)
                .of("sample")
                .shuffle(&mut drawn, |task| task.key.pair.as_ref().unwrap_or(&task.id));
            let drawn: BTreeSet<_> = drawn.into_iter().take(size).map(|task| &task.id).collect();
            tasks.retain(|task| drawn.contains(&task.id));
        }
        Ok(tasks)
    }
}
