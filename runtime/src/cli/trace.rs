//! `trace`.

use std::{collections::HashMap, path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use asof_data::{text::counted, typed, value};
use asof_policies::{Actor, DayEdge, Instant, Tz, same_name};
use asof_report::{SelectedRun, atif, otlp, task, terminal};
use asof_scorer::score;
use asof_store::Database;
use asof_trace::{Body, Entry};

use super::exit::{ExitStatus, on_interrupt};
use crate::output;

const POLL: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    /// Every entry whole, one on each line
    Jsonl,
    /// One ATIF trajectory for each run, one on each line. For a file that Harbor reads, add --run
    Atif,
    /// One OTLP JSON document
    Otlp,
    /// A task that repeats one run, and expects its changes
    Task,
}

/// The arguments of `asof trace`.
#[derive(Debug, clap::Args)]
pub(super) struct Trace {
    store: PathBuf,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Add each run's secret key
    #[arg(long)]
    keys: bool,
    /// Go on printing entries as they are added, as text or jsonl
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Filters")]
struct Filter {
    /// Only this run
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Only runs as this actor
    #[arg(long)]
    actor: Option<String>,
    /// Only calls of this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only calls that name this record, or whose reply does
    #[arg(long, value_name = "ID")]
    artifact: Option<String>,
    /// Only entries written at or after this time; one without an offset is UTC
    #[arg(long, value_name = "TIME", value_parser = |text: &str| typed::instant(text, Tz::UTC, DayEdge::Start))]
    since: Option<Instant>,
    /// Only entries written at or before this time
    #[arg(long, value_name = "TIME", value_parser = |text: &str| typed::instant(text, Tz::UTC, DayEdge::End))]
    until: Option<Instant>,
    /// Only calls that the gate denied, or from whose reply it withheld a live record
    #[arg(long)]
    denials: bool,
}

impl Filter {
    fn admits_run(&self, run: &str, actor: &Actor) -> bool {
        self.run.as_ref().is_none_or(|wanted| wanted == run)
            && self.actor.as_ref().is_none_or(|wanted| same_name(wanted, actor))
    }

    fn keeps_runs_whole(&self) -> bool {
        let Self { run: _, actor, tool, artifact, since, until, denials } = self;
        let has_others = actor.as_ref().or(tool.as_ref()).or(artifact.as_ref()).is_some();
        !has_others && since.or(*until).is_none() && !denials
    }

    fn admits(&self, entry: &Entry) -> bool {
        let in_time = self.since.is_none_or(|since| since <= entry.at)
            && self.until.is_none_or(|until| entry.at <= until);
        let Body::Call(call) = &entry.body else {
            return in_time && self.tool.is_none() && self.artifact.is_none() && !self.denials;
        };
        let withheld = &call.outcome.withheld;
        let names = |id: &String| {
            value::texts([&call.arguments, &*call.reply])
                .iter()
                .any(|text| value::mentions(text, id))
                || (call.is_http() && value::mentions(&call.tool, id))
                || withheld.iter().any(|one| one.id.as_deref() == Some(id))
        };
        in_time
            && self.tool.as_ref().is_none_or(|tool| *tool == call.tool)
            && self.artifact.as_ref().is_none_or(names)
            && (!self.denials
                || call.denial.is_some()
                || !call.leaked.is_empty()
                || !withheld.is_empty())
    }
}

impl Trace {
    pub(super) async fn run(&self) -> Result<ExitStatus> {
        let database = Database::read(&self.store)?;
        if self.follow {
            return self.follow(&database).await;
        }
        let runs = match &self.filter.run {
            Some(run) => vec![run.as_str().into()],
            None => database.runs(0, None)?.into_iter().map(|(_, run)| run).collect(),
        };
        if self.format == Format::Task {
            ensure!(self.filter.keeps_runs_whole(), "--format task takes no filter but --run");
            ensure!(
                runs.len() == 1,
                "--format task needs --run ID, since the store holds {}",
                counted(runs.len(), "run")
            );
        }
        let (batch, mut spans) = (database.batch_plan()?.map(|plan| plan.name), Vec::new());
        let mut printed = 0;
        for run in runs {
            let outline = database.outline(&run)?;
            let exists = !outline.entries.is_empty();
            ensure!(exists, "there is no run `{run}` in {}", self.store.display());
            let Some(mut run) = self.select(&outline.entries) else { continue };
            let mut entries = (0..outline.entries.len())
                .map(|index| database.whole_entry(&outline, index))
                .filter(|entry| entry.as_ref().map_or(true, |entry| self.filter.admits(entry)))
                .peekable();
            if entries.peek().is_none() {
                continue;
            }
            printed += 1;
            match self.format {
                Format::Text => {
                    output::print(&terminal::trace_opening(&run, self.keys))?;
                    for entry in entries {
                        let lines = Some(entry?).filter(|entry| entry.seq > 0);
                        lines
                            .iter()
                            .flat_map(terminal::entry)
                            .try_for_each(|line| output::print(&line))?;
                    }
                    output::print(&terminal::trace_closing(&run, self.keys))?;
                }
                Format::Jsonl => {
                    for entry in entries {
                        output::print(&self.json(entry?))?;
                    }
                }
                Format::Atif => {
                    run.entries = entries.collect::<Result<_, _>>()?;
                    output::print(&atif::trajectory(&run, batch.as_deref()).to_string())?
                }
                Format::Otlp => {
                    run.entries = entries.collect::<Result<_, _>>()?;
                    spans.extend(otlp::spans(&run));
                }
                Format::Task => {
                    run.entries = entries.collect::<Result<_, _>>()?;
                    output::print(&task::draft(&run)?)?
                }
            }
        }
        if self.format == Format::Atif && printed > 1 {
            output::remark(
                "Each line is one trajectory. Harbor reads one from a file: add --run ID.",
            );
        }
        if self.format == Format::Otlp {
            output::print(&otlp::request(spans).to_string())?;
        }
        Ok(ExitStatus::Done)
    }

    /// The run, with no entries yet, if the filter admits it.
    fn select<'a>(&self, trace: &'a [Entry]) -> Option<SelectedRun<'a>> {
        let (first, last, result) = (trace.first()?, trace.last()?, score(trace)?);
        let Body::Start(start) = &first.body else { return None };
        let is_wanted = self.filter.admits_run(&result.run_id, &start.actor);
        is_wanted.then_some(SelectedRun { first, last, start, trace, entries: Vec::new(), result })
    }

    fn json(&self, entry: Entry) -> String {
        let entry = if self.keys { entry } else { entry.without_key() };
        serde_json::to_string(&entry).unwrap_or_default()
    }

    async fn follow(&self, database: &Database) -> Result<ExitStatus> {
        ensure!(
            matches!(self.format, Format::Text | Format::Jsonl),
            "--follow prints only text or jsonl"
        );
        let (interrupt, mut wanted, mut position) = (on_interrupt()?, HashMap::new(), 0);
        loop {
            for found in database.scan(position) {
                let (at, entry) = found?;
                position = at;
                let Some(run) = &entry.run_id else { continue };
                if let Body::Start(start) = &entry.body {
                    wanted.insert(run.clone(), self.filter.admits_run(run, &start.actor));
                }
                if wanted.get(run) == Some(&true) && self.filter.admits(&entry) {
                    match self.format {
                        Format::Text => terminal::entry(&entry)
                            .iter()
                            .try_for_each(|line| output::write(&format!("{run} {line}")))?,
                        _ => output::write(&self.json(entry))?,
                    }
                }
            }
            if interrupt.run_until_cancelled(tokio::time::sleep(POLL)).await.is_none() {
                return Ok(ExitStatus::Interrupted);
            }
        }
    }
}
