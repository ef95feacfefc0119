//! Simulates a company, and writes it down as a world.
//!
//! Work is a set of stories, each a walk through the state machine under `stories/`. Steps are
//! taken in time order, so a record can name only records that already exist. A story's records
//! are written when it ends, so memory follows the work in flight and not the size of the world.

mod calendar;
mod company;
mod config;
mod dice;
mod files;
mod prose;
mod record;
mod script;
mod staff;
mod story;

use std::{
    io,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::Chance;
use company::Company;
use files::Files;
use prose::Prose;
use script::Script;

/// With fewer, some roles would have nobody to review their work.
const PEOPLE: RangeInclusive<u32> = 12..=5000;
const DAYS: RangeInclusive<u32> = 1..=3650;
const MOST_PERSON_DAYS: u32 = 2_000_000;

/// Equal plans give equal bytes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Plan {
    /// The staff on the first day.
    pub people: u32,
    /// The calendar days on which stories begin. Each then runs to its end.
    pub days: u32,
    pub seed: u64,
}

/// What was written.
#[derive(Debug, Serialize)]
pub struct Counts {
    pub artifacts: u64,
    pub events: u64,
    pub actors: usize,
    pub roles: usize,
    pub subsystems: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum SynthError {
    #[error("{flag} must be from {} to {}, not {given}", .range.start(), .range.end())]
    OutOfRange { flag: &'static str, given: u32, range: RangeInclusive<u32> },
    #[error("--people times --days must be at most {MOST_PERSON_DAYS}, not {0}")]
    TooLarge(u32),
    #[error("{} already holds a world's files; choose another folder", .0.display())]
    Taken(PathBuf),
    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),
    #[error("the built-in stories are faulty: {0}")]
    Script(String),
}

type Result<T> = std::result::Result<T, SynthError>;

impl Plan {
    /// Never writes over a file, and leaves no part of a world behind if it fails.
    pub fn write(self, folder: &Path) -> Result<Counts> {
        self.validate()?;
        let script = Script::built_in()?;
        let chance = Chance::seeded(self.seed).of("synth");
        let prose = Prose::new(chance, self.people);
        let mut files = Files::create(folder)?;
        let company = Company::found(self, chance, &script, &prose)?.live(&mut files)?;
        files.finish(&config::text(self, &company.staff, &company.events))?;
        Ok(Counts {
            artifacts: company.records.values().sum(),
            events: company.events.values().sum(),
            actors: company.staff.careers().count(),
            roles: staff::ROLES.len(),
            subsystems: company.records.len(),
        })
    }

    fn validate(self) -> Result<()> {
        for (flag, given, range) in [("--people", self.people, PEOPLE), ("--days", self.days, DAYS)]
        {
            if !range.contains(&given) {
                return Err(SynthError::OutOfRange { flag, given, range });
            }
        }
        match self.people * self.days {
            ..=MOST_PERSON_DAYS => Ok(()),
            size => Err(SynthError::TooLarge(size)),
        }
    }
}
