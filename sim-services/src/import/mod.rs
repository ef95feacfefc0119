//! Adds what other systems export to a world.
//!
//! A reader turns its source into a [`Draft`], and nothing is written until all of it is known to
//! fit. Where a source does not say when a value came to be, the value shows late rather than
//! early; where it does not say who may see a record, fewer people do rather than more.

mod config;
mod csv;
mod draft;
mod input;
mod jira;
mod record;
mod slack;
mod stage;
mod target;

use std::path::Path;

use asof_policies::Tz;
use serde::Serialize;

pub use self::{
    config::Missing,
    csv::{Columns, DateOrder},
    draft::Caveat,
};
use self::{draft::Draft, target::Target};
use crate::source::{Place, Problems, Severity};

#[derive(Debug)]
pub enum Format {
    Csv(Box<Columns>),
    Slack,
    /// `audiences` says who is in each security level, group or project role.
    Jira {
        audiences: Vec<(String, String)>,
    },
}

#[derive(Debug)]
pub struct Import<'a> {
    pub format: Format,
    pub source: &'a Path,
    pub world: &'a Path,
    /// Where the records go, unless the source says so for each.
    pub subsystem: Option<&'a str>,
    /// For times without an offset. By default, the world's.
    pub timezone: Option<Tz>,
    /// From a person's name in the source to their name in the world.
    pub renames: &'a [(String, String)],
}

#[derive(Debug, Default, Serialize)]
pub struct Counts {
    pub artifacts: usize,
    pub events: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub added: Counts,
    pub already_there: Counts,
    /// How many people the source names.
    pub people: usize,
    /// The files that were written, relative to the world.
    pub files: Vec<String>,
    pub add_to_config: Missing,
    pub caveats: Vec<Caveat>,
}

/// What stops an import at once. Problems with single records are collected instead.
#[derive(Debug)]
struct Refusal {
    place: Place,
    message: String,
    hint: String,
}

impl Refusal {
    fn new(place: &Place, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { place: place.clone(), message: message.into(), hint: hint.into() }
    }
}

impl Import<'_> {
    /// With no report, `problems` says why, and the world is as it was. Places are whole paths.
    pub fn run(&self, problems: &Problems) -> Option<Report> {
        self.attempt(problems).unwrap_or_else(|refusal| {
            problems.error(&refusal.place, refusal.message, refusal.hint);
            None
        })
    }

    fn attempt(&self, problems: &Problems) -> Result<Option<Report>, Refusal> {
        let Some(target) = Target::open(self.world, problems)? else { return Ok(None) };
        let zone = self.timezone.or(target.timezone());
        let mut draft = Draft::new(zone, self.renames, problems);
        let into = |default| self.subsystem.unwrap_or(default);
        let name = match &self.format {
            Format::Csv(columns) => {
                csv::read(self.source, columns, self.subsystem, &mut draft).map(|()| "csv")
            }
            Format::Slack => slack::read(self.source, into("slack"), &mut draft).map(|()| "slack"),
            Format::Jira { audiences } => {
                jira::read(self.source, into("jira"), audiences, &mut draft).map(|()| "jira")
            }
        }?;
        if problems.count(Severity::Error) > 0 {
            return Ok(None);
        }
        if draft.entries.is_empty() {
            let place = input::place_of(self.source);
            return Err(Refusal::new(&place, "there are no records here", "export it again"));
        }
        target.add(name, draft)
    }
}
