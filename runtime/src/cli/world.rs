//! `init`, `check` and `tasks`.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use asof_data::text;
use asof_sim_services::source::{Problem, Problems, Severity};
use asof_tasks::Task;
use asof_trace::{Mode, NearMiss, Settings, Track, VERSION};
use serde_json::{Value, json};

use super::{
    benchmark, database_draft,
    exit::ExitStatus,
    options,
    selection::{LevelFlag, Selection},
};
use crate::{
    built_in::{self, Example},
    harness,
    lint::{lint, weak_tasks},
    output,
    suite::Suite,
};

/// The arguments of `asof init`.
#[derive(Debug, clap::Args)]
pub(super) struct Init {
    /// The folder to write it to
    dir: PathBuf,
    /// Write this example, and not the built-in company
    #[arg(long, value_name = "NAME")]
    example: Option<Example>,
    /// Write a world that runs a benchmark: agentdojo/SUITE, bfcl/CATEGORY or tau2/DOMAIN
    #[arg(long, value_name = "NAME", value_parser = benchmark::Part::parse, conflicts_with = "example")]
    benchmark: Option<benchmark::Part>,
    /// Draft a world for an application from its SQLite file, or from '${VARIABLE}' for a PostgreSQL URL
    #[arg(long, value_name = "FILE", conflicts_with_all = ["example", "benchmark"])]
    database: Option<String>,
}

impl Init {
    pub(super) fn run(&self) -> Result<ExitStatus> {
        if let Some(database) = &self.database {
            output::print(&database_draft::write(&self.dir, database)?)?;
            return Ok(ExitStatus::Done);
        }
        if let Some(part) = self.benchmark {
            output::print(&part.write(&self.dir)?)?;
            return Ok(ExitStatus::Done);
        }
        built_in::write(&self.dir, self.example)?;
        let dir = text::inert(&self.dir.to_string_lossy());
        let agent = match self.example {
            None => " --agent careful".to_owned(),
            Some(Example::App) => String::new(),
            Some(Example::Refunds) => format!(" -- python3 {dir}/agents/good.py"),
        };
        output::print(&format!(
            "Wrote a world to `{dir}`. Next:\n  asof check {dir}\n  asof run {dir}{agent}"
        ))?;
        Ok(ExitStatus::Done)
    }
}

/// The arguments of `asof check`.
#[derive(Debug, clap::Args)]
pub(super) struct CheckArgs {
    world: PathBuf,
    /// Decides the generated tasks
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    level: LevelFlag,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl CheckArgs {
    pub(super) async fn run(&self) -> Result<ExitStatus> {
        let problems = Problems::strict();
        let suite =
            Suite::read(&self.world, None, Some(self.seed), self.level.wanted(), &problems).await?;
        let is_sound = problems.count(Severity::Error) == 0;
        let counts = suite.as_ref().map(|suite| lint(suite, is_sound, &problems));
        if let Some(suite) = &suite {
            weak_tasks(suite, &problems).await;
        }
        let tasks = tally(Track::ALL, suite.iter().flat_map(|suite| &suite.tasks).map(Task::track));
        let hard = match suite.as_ref().filter(|_| is_sound) {
            Some(suite) => suite.hard_tasks(self.seed).await?,
            None => Vec::new(),
        };
        let near_misses = tally(
            [NearMiss::Late, NearMiss::Neighbour, NearMiss::Rival],
            hard.iter().filter_map(|task| task.key.near_miss),
        );
        let all = [Severity::Note, Severity::Warning, Severity::Error];
        let line =
            |problem: &Problem| format!("{}: {}; {}", problem.place, problem.message, problem.hint);
        let lines = |severity| problems.of(severity).iter().map(line).collect::<Vec<_>>();
        let report = json!({
            "version": VERSION,
            "counts": counts,
            "tasks": tasks,
            "hard": tally([Track::Counterfactual, Track::Silence], hard.iter().map(Task::track)),
            "near_misses": near_misses,
            "dropped": suite.map(|suite| suite.dropped).unwrap_or_default(),
            "errors": lines(Severity::Error),
            "warnings": lines(Severity::Warning),
            "notes": lines(Severity::Note),
            "problems": all.map(|severity| problems.of(severity)).concat(),
        });

        output::problems(&self.world, &problems, if self.json { &all[2..] } else { &all });
        if self.json {
            output::print_json(&report)?;
        } else if is_sound {
            let [world, tasks, hard, near_misses, dropped] =
                ["counts", "tasks", "hard", "near_misses", "dropped"]
                    .map(|part| counted(&report[part]));
            let left = match problems.count(Severity::Warning) {
                0 => "none".into(),
                count => text::counted(count, "warning"),
            };
            output::print(&format!(
                "World    {world}\nTasks    {tasks}\nHard     {hard}; near misses: {near_misses}\n\
                 Dropped  candidates for generated tasks: {dropped}\nProblems {left}"
            ))?;
        }
        anyhow::ensure!(is_sound, "the world has {} error(s)", problems.count(Severity::Error));
        Ok(ExitStatus::Done)
    }
}

/// How often each of `all` is among `found`.
fn tally<T: Ord>(
    all: impl IntoIterator<Item = T>,
    found: impl Iterator<Item = T>,
) -> BTreeMap<T, usize> {
    let mut counts: BTreeMap<_, _> = all.into_iter().map(|one| (one, 0)).collect();
    found.for_each(|one| *counts.entry(one).or_default() += 1);
    counts
}

fn counted(counts: &Value) -> String {
    let parts = counts
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, count)| format!("{count} {}", name.replace('_', " ")));
    parts.reduce(|list, part| format!("{list}, {part}")).unwrap_or_else(|| "none".into())
}

/// The arguments of `asof tasks`.
#[derive(Debug, clap::Args)]
pub(super) struct Tasks {
    world: PathBuf,
    /// Add each task's secret key
    #[arg(long)]
    keys: bool,
    /// Decides the generated tasks
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// The mode that the briefs are written for
    #[arg(long, default_value = "tools", value_parser = options::one_of(options::MODES))]
    mode: Mode,
    /// The budget that the briefs state
    #[arg(long, value_name = "N")]
    max_calls: Option<u32>,
    /// Print the whole briefs, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

impl Tasks {
    pub(super) async fn run(&self) -> Result<ExitStatus> {
        let suite = Suite::open_for(&self.world, self.seed, self.selection.wanted()).await?;
        let brief_options = harness::brief_options(
            &Settings { mode: self.mode, ..Settings::default() },
            self.max_calls,
        );
        let (mut briefs, mut lines) = (Vec::new(), Vec::new());
        for task in self.selection.pick(&suite, self.seed, self.mode)? {
            let mut brief = json!(task.brief(&suite.world, brief_options));
            lines.extend([
                format!("{}  ({} at {})", task.id, task.viewpoint.actor(), task.viewpoint.as_of()),
                format!("  {}", task.prompt),
            ]);
            if self.keys {
                brief["key"] = json!(task.key);
                lines.push(format!("  key: {}", brief["key"]["answer"]));
            }
            briefs.push(brief);
        }
        match self.json {
            true => output::print_json(&json!({"version": VERSION, "tasks": briefs}))?,
            false => output::print(
                &lines.iter().map(|line| text::inert(line)).collect::<Vec<_>>().join("\n"),
            )?,
        }
        Ok(ExitStatus::Done)
    }
}
