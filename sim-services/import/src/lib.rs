//! Adds CSV, Slack and Jira exports to a world.
//!
//! A reader turns its source into a `PendingImport`, and nothing is written until all of it has
//! been checked against the world. Where a source does not say when a value was set, the value
//! appears late rather than early. Where it does not say who may see a record, fewer people see it
//! rather than more.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod config;
mod csv;
mod error;
mod existing;
mod input;
mod jira;
mod pending;
mod record;
mod slack;
mod stage;
mod suggest;
mod summary;
mod target;

use std::path::Path;

use asof_policies::Tz;
use asof_sim_services::{
    Api,
    source::{Problems, Severity},
};

pub use self::{
    config::{LimitedRole, MissingConfig},
    csv::{ColumnOptions, ColumnPurpose, DateOrder},
    pending::Caveat,
    suggest::SuggestedRule,
    summary::{ImportCounts, ImportSummary},
};
use self::{error::ImportError, pending::PendingImport, target::TargetWorld};
pub use existing::LoadWorld;

/// The kind of export to read, with the options that only that kind has.
#[derive(Debug)]
pub enum SourceFormat {
    Csv(Box<ColumnOptions>),
    Slack,
    /// `audiences` says who is in each security level, group or project role.
    Jira {
        audiences: Vec<(String, String)>,
    },
}

/// What to import, and into which world.
#[derive(Debug)]
pub struct ImportOptions<'a> {
    pub format: SourceFormat,
    pub source: &'a Path,
    pub world: &'a Path,
    pub load_world: LoadWorld,
    /// Where the records go, unless the source says so for each.
    pub subsystem: Option<&'a str>,
    /// For times without an offset. By default, the world's.
    pub timezone: Option<Tz>,
    /// From a person's name in the source to their name in the world.
    pub renames: &'a [(String, String)],
}

impl ImportOptions<'_> {
    /// Runs the import. On `None`, `problems` says why, with full paths, and the world is
    /// unchanged.
    pub fn run(&self, problems: &Problems) -> Option<ImportSummary> {
        self.attempt(problems).unwrap_or_else(|error| {
            problems.error(&error.place, error.message, error.hint);
            None
        })
    }

    fn attempt(&self, problems: &Problems) -> Result<Option<ImportSummary>, ImportError> {
        let Some(target) = TargetWorld::open(self.world, self.load_world, problems)? else {
            return Ok(None);
        };
        let zone = self.timezone.or(target.timezone());
        let mut pending = PendingImport::new(zone, self.renames, problems);
        let into = |default| self.subsystem.unwrap_or(default);
        let name = match &self.format {
            SourceFormat::Csv(columns) => {
                csv::read(self.source, columns, self.subsystem, &mut pending).map(|()| "csv")
            }
            SourceFormat::Slack => {
                pending.api = Some(Api::Slack);
                slack::read(self.source, into("slack"), &mut pending).map(|()| "slack")
            }
            SourceFormat::Jira { audiences } => {
                pending.api = Some(Api::Jira);
                jira::read(self.source, into("jira"), audiences, &mut pending).map(|()| "jira")
            }
        }?;
        if problems.count(Severity::Error) > 0 {
            return Ok(None);
        }
        if pending.entries.is_empty() {
            let place = input::place_of(self.source);
            let empty = ImportError::new(&place, "there are no records here", "export it again");
            return Err(pending.first_skipped.unwrap_or(empty));
        }
        let has_events = pending.entries.iter().any(|entry| !entry.events.is_empty());
        let Some(mut summary) = target.add(name, pending)? else { return Ok(None) };
        let world = has_events.then(|| (self.load_world)(self.world, &Problems::default()));
        summary.suggested_rules = world.flatten().as_ref().map(suggest::rules).unwrap_or_default();
        summary.suggested_yaml = suggest::yaml(&summary.suggested_rules);
        Ok(Some(summary))
    }
}
