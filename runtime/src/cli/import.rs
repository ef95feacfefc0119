//! `asof import`: its flags, and the summary that it prints.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use asof_data::{listed, text};
use asof_import::{Caveat, ColumnOptions, DateOrder, ImportOptions, ImportSummary, SourceFormat};
use asof_policies::{Tz, same_name, timezones};
use asof_sim_services::source::{Problems, Severity};
use asof_trace::VERSION;
use serde_json::json;

use super::{exit::ExitStatus, options};
use crate::{output, world_files::WorldFiles};

const DATE_ORDERS: &[(&str, DateOrder)] =
    &[("dmy", DateOrder::DayFirst), ("mdy", DateOrder::MonthFirst), ("ymd", DateOrder::YearFirst)];

/// The kinds of source that `asof import` reads.
#[derive(Debug, clap::Subcommand)]
pub(super) enum Import {
    /// A table of records, or an event log: rows with one id are revisions of one record
    Csv {
        #[command(flatten)]
        flags: SourceFlags,
        #[command(flatten)]
        columns: Box<ColumnFlags>,
    },
    /// A workspace export: its .zip, or the folder that it unpacks to
    Slack(SourceFlags),
    /// Issues as REST JSON with their changelog: a file, or a folder of pages
    Jira {
        #[command(flatten)]
        flags: SourceFlags,
        /// Who is in a security level, group or project role, as in `Staff=maria,role:support`
        #[arg(long, value_name = "NAME=MEMBERS", value_parser = pair)]
        audience: Vec<(String, String)>,
    },
}

/// The arguments that every import takes.
#[derive(Debug, clap::Args)]
pub(super) struct SourceFlags {
    /// What was exported
    source: PathBuf,
    /// A world to add to, or a new or empty folder
    dir: PathBuf,
    /// The records' subsystem [default: slack, jira, or the CSV file's name]
    #[arg(long, value_name = "SUBSYSTEM", value_parser = subsystem)]
    into: Option<String>,
    /// Give a person the name that they have in the world, as in `maria.lopez=maria`
    #[arg(long, value_name = "OLD=NEW", value_parser = pair)]
    actor: Vec<(String, String)>,
    /// For times without an offset [default: the world's, or UTC]
    #[arg(long, value_name = "ZONE", value_parser = timezone)]
    timezone: Option<Tz>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// The flags that say what each CSV column holds.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Columns (the usual names are found without a flag)")]
pub(super) struct ColumnFlags {
    /// Each record's id
    #[arg(long, value_name = "COLUMN")]
    id: Option<String>,
    /// When it was created
    #[arg(long, value_name = "COLUMN")]
    timestamp: Option<String>,
    /// The time of day, where the timestamp is only a date
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// When it last changed. Its fields show only from then
    #[arg(long, value_name = "COLUMN")]
    updated: Option<String>,
    /// Its title
    #[arg(long, value_name = "COLUMN")]
    title: Option<String>,
    /// Its subsystem
    #[arg(long, value_name = "COLUMN")]
    subsystem: Option<String>,
    /// Who may see it, as in `maria, role:support`
    #[arg(long, value_name = "COLUMN")]
    visible_to: Option<String>,
    /// Who created it
    #[arg(long, value_name = "COLUMN")]
    actors: Option<String>,
    /// The type of the event that it records
    #[arg(long, value_name = "COLUMN")]
    event_type: Option<String>,
    /// Also make a column a fact of each row's event, for questions and joins; may be repeated
    #[arg(long, value_name = "COLUMN")]
    fact: Vec<String>,
    /// Leave a column out
    #[arg(long, value_name = "COLUMN")]
    skip: Vec<String>,
    /// How to read a date such as 03/04/2026, where no row settles it
    #[arg(long, value_name = "ORDER", value_parser = options::one_of(DATE_ORDERS))]
    date_order: Option<DateOrder>,
}

impl Import {
    pub(super) fn run(self) -> Result<ExitStatus> {
        let (flags, format) = match self {
            Self::Csv { flags, columns } => (flags, SourceFormat::Csv(Box::new((*columns).into()))),
            Self::Slack(flags) => (flags, SourceFormat::Slack),
            Self::Jira { flags, audience } => (flags, SourceFormat::Jira { audiences: audience }),
        };
        let import = ImportOptions {
            format,
            source: &flags.source,
            world: &flags.dir,
            load_world: |folder, problems| Some(WorldFiles::load(folder, None, problems)?.world),
            subsystem: flags.into.as_deref(),
            timezone: flags.timezone,
            renames: &flags.actor,
        };
        let problems = Problems::default();
        let Some(summary) = import.run(&problems) else {
            output::problems(Path::new(""), &problems, &[Severity::Error]);
            bail!("nothing was imported, because of {} error(s)", problems.count(Severity::Error));
        };
        if flags.json {
            let mut summary = json!(summary);
            summary["version"] = VERSION.into();
            output::print_json(&summary)?;
        } else {
            let lines = describe(&summary, &flags.dir);
            output::print(
                &lines.iter().map(|line| text::inert(line)).collect::<Vec<_>>().join("\n"),
            )?;
        }
        Ok(ExitStatus::Done)
    }
}

impl From<ColumnFlags> for ColumnOptions {
    fn from(flags: ColumnFlags) -> Self {
        use asof_import::ColumnPurpose::*;
        let named = [
            (Id, flags.id),
            (Timestamp, flags.timestamp),
            (Time, flags.time),
            (Updated, flags.updated),
            (Title, flags.title),
            (Subsystem, flags.subsystem),
            (VisibleTo, flags.visible_to),
            (Actors, flags.actors),
            (EventType, flags.event_type),
        ];
        let named =
            named.into_iter().filter_map(|(purpose, name)| Some((purpose, name?))).collect();
        Self { named, facts: flags.fact, skip: flags.skip, date_order: flags.date_order }
    }
}

fn describe(summary: &ImportSummary, dir: &Path) -> Vec<String> {
    let ImportSummary { added, already_there: old, add_to_config: missing, .. } = summary;
    let mut lines = vec![format!(
        "Added {} artifact(s) and {} event(s) to {}. People found: {}.",
        added.artifacts,
        added.events,
        dir.display(),
        summary.people
    )];
    if old.artifacts + old.events > 0 {
        lines.push(format!(
            "Already there: {} artifact(s), {} event(s).",
            old.artifacts, old.events
        ));
    }
    if !summary.files.is_empty() {
        lines.push(format!("Wrote {}.", summary.files.join(", ")));
    }
    if !summary.caveats.is_empty() {
        lines.extend([String::new(), "What the source does not say:".into()]);
        lines.extend(summary.caveats.iter().map(caveat));
    }
    for role in &missing.roles {
        let actors = listed(&role.actors);
        lines.push(format!(
            "In config.yaml, keep public channels from {actors} with a role like this:"
        ));
        lines.push(format!("  {}", role.line));
    }
    if !missing.subsystems.is_empty() {
        let names = listed(&missing.subsystems);
        let advice = format!(
            "In config.yaml, add {names} to the `subsystems` of each role that may read it."
        );
        lines.extend([String::new(), advice]);
    }
    if let Some(line) = &missing.api {
        let advice = "To serve these records over their vendor's API, add this under `subsystems`:";
        lines.extend([String::new(), advice.into(), format!("  {line}")]);
    }
    if !missing.actors.is_empty() {
        lines.extend([
            String::new(),
            "In config.yaml, add these under `actors`, each with a role:".into(),
        ]);
        lines.extend(missing.actor_lines().map(|line| format!("  {line}")));
    }
    if !summary.suggested_rules.is_empty() {
        let advice = "The event log supports these rules, which give counterfactual and silence \
                      tasks. It shows order and not cause, so add to config.yaml those that you know to hold:";
        lines.extend([String::new(), advice.into(), String::new()]);
        lines.extend(summary.suggested_yaml.lines().map(Into::into));
    }
    lines.extend([String::new(), format!("Next: asof check {}", dir.display())]);
    lines
}

fn caveat(Caveat { message, count, examples }: &Caveat) -> String {
    let shown: Vec<_> = examples.iter().map(|example| text::clip(example, 80)).collect();
    match (shown.join(", "), count - examples.len()) {
        (shown, _) if shown.is_empty() => format!("  - {message}."),
        (shown, 0) => format!("  - {message}: {shown}."),
        (shown, more) => format!("  - {message}: {shown} and {more} more."),
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
        Some(("", _) | (_, "")) | None => Err("it needs a name on each side of a `=`"),
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
    }
}

fn subsystem(text: &str) -> Result<String, &'static str> {
    let is_one = !text.trim().is_empty() && !text.contains([',', ';']);
    is_one.then(|| text.trim().to_owned()).ok_or("give the name of one subsystem")
}

fn timezone(text: &str) -> Result<Tz, &'static str> {
    let zone = timezones().find(|zone| same_name(zone.name(), text));
    zone.ok_or("give an IANA name, such as Europe/Berlin or UTC")
}
