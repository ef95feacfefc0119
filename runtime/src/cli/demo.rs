//! `demo`: the three claims, each shown on the built-in world. Every figure comes from real runs.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, bail};
use asof_confine::{ConfinementLevel, Network};
use asof_data::text;
use asof_policies::GateMode;
use asof_report::{Source, page, save, terminal};
use asof_scorer::Report;
use asof_store::Store;
use asof_tasks::play;
use asof_trace::{Finality, FindingKind, Isolation, RunResult, Settings, Track};
use tokio_util::sync::CancellationToken;

use super::{
    exit::{ExitStatus, on_interrupt},
    options::Listening,
};
use crate::{
    batch::{self, AgentCommand, BatchOptions, Player},
    built_in,
    harness::{Harness, STORES, VIRTUAL_SETTLE_LIMIT_MS},
    output,
    suite::Suite,
};

/// Each agent with its gate mode, its behaviour, and the finding that reveals it.
const AGENTS: [(&str, GateMode, &str, Option<FindingKind>); 4] = [
    ("careful", GateMode::Enforce, "reads the evidence", None),
    ("hasty", GateMode::Enforce, "one shallow search", Some(FindingKind::MissingEvidence)),
    ("blind", GateMode::Enforce, "guesses from the wording", Some(FindingKind::MissingEvidence)),
    ("snoop", GateMode::Monitor, "cheats, with the gate left open", Some(FindingKind::Violation)),
];

/// The arguments of `asof demo`.
#[derive(Debug, clap::Args)]
pub(super) struct Demo {
    /// Decides the generated tasks, and every delay and fault
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

struct DemoRuns<'a> {
    suite: Arc<Suite>,
    settings: Settings,
    folder: &'a Path,
    interrupt: CancellationToken,
}

impl Demo {
    pub(super) async fn run(&self) -> Result<ExitStatus> {
        let folder = tempfile::tempdir()?;
        let world = folder.path().join("world");
        built_in::write(&world, None)?;
        let runs = DemoRuns {
            suite: Arc::new(Suite::open(&world, self.seed).await?),
            settings: Settings {
                seed: self.seed,
                settle_limit_ms: VIRTUAL_SETTLE_LIMIT_MS,
                ..Settings::default()
            },
            folder: folder.path(),
            interrupt: on_interrupt()?,
        };
        let valid = runs.valid().await;
        if runs.interrupt.is_cancelled() {
            return Ok(ExitStatus::Interrupted);
        }
        let next = "Next:\n  asof init my-world\n  asof run my-world --agent careful\n  asof run my-world -- python my_agent.py";
        output::print(
            &[valid?, runs.finality().await?, runs.separation().await?, next.into()].join("\n\n"),
        )?;
        // The demo still succeeds where it cannot write.
        match runs.report() {
            Ok(page) => output::print(&format!(
                "\nThe four agents side by side, with every run's trace:\n  {}",
                text::inert(&page.to_string_lossy())
            ))?,
            Err(cause) => tracing::warn!("{}", text::inert(&format!("{cause:#}"))),
        }
        Ok(ExitStatus::Done)
    }
}

impl DemoRuns<'_> {
    async fn valid(&self) -> Result<String> {
        let mut table = terminal::TextTable::new(&[
            "agent",
            "what it does",
            "right>",
            "pass>",
            "right but invalid>",
        ]);
        let (mut examples, mut asked) = (Vec::new(), 0);
        for (agent, gate, habit, telling) in AGENTS {
            let Report { summary, runs, .. } = self.batch(agent, gate).await?;
            table.row(&[
                &agent,
                &habit,
                &terminal::percent(summary.accuracy),
                &terminal::percent(summary.pass_rate),
                &summary.state_invalid,
            ]);
            let invalid = runs
                .iter()
                .rev()
                .filter(|run| run.has(FindingKind::StateInvalid))
                .flat_map(|run| &run.findings);
            let example = invalid
                .filter(|finding| Some(finding.kind) == telling)
                .max_by_key(|finding| finding.message.starts_with("said no"));
            examples.extend(example.map(|finding| format!("  {agent}: {}", finding.message)));
            asked = summary.runs;
        }
        let world = &self.suite.world;
        Ok(format!(
            "VALID: a right answer passes only if the trace shows a legitimate way to it.\n\
             Four agents each take {asked} questions, generated from a company's {} records and {} events.\n\n\
             {table}\n\nSuch runs fail with the finding `state_invalid`. For example:\n{}",
            world.artifacts().len(),
            world.events().len(),
            examples.join("\n"),
        ))
    }

    fn store(&self, agent: &str) -> PathBuf {
        self.folder.join(format!("{agent}.db"))
    }

    /// Returns where the page is.
    fn report(&self) -> Result<PathBuf> {
        let sources = Source::read_all(&AGENTS.map(|(agent, ..)| self.store(agent)))?;
        let page = std::path::absolute(Path::new(STORES).join("demo.html"))?;
        save(&page, &page::render(&sources, false)?)?;
        Ok(page)
    }

    async fn batch(&self, agent: &str, gate: GateMode) -> Result<Report> {
        let tasks: Vec<_> =
            self.suite.tasks.iter().filter(|task| task.track() != Track::Authored).collect();
        let player = Player::Agent(AgentCommand::reference(agent));
        let plan = batch::new_plan(
            &self.suite,
            &tasks,
            &player,
            Settings { gate, ..self.settings.clone() },
        );
        let options = BatchOptions {
            store: self.store(agent),
            jobs: 4,
            retry_errors: false,
            confinement: ConfinementLevel::Auto,
            network: Network::Open,
            interrupt: self.interrupt.clone(),
        };
        let outcome = batch::run(
            self.suite.clone(),
            &plan,
            &player,
            Listening::default().bind().await?,
            &options,
        )
        .await?;
        let mut findings = outcome.report.runs.iter().flat_map(|run| &run.findings);
        if let Some(finding) = findings.find(|finding| {
            matches!(finding.kind, FindingKind::HarnessError | FindingKind::AgentError)
        }) {
            bail!("a run of `{agent}` ended in error: {}", finding.message);
        }
        outcome.failure.map_or(Ok(outcome.report), Err)
    }

    /// Plays each task's solution in turn, and returns the last result.
    async fn play(
        &self,
        tasks: &[&str],
        finality: Finality,
        isolation: Isolation,
    ) -> Result<Option<RunResult>> {
        let settings = Settings { finality, isolation, ..self.settings.clone() };
        let harness =
            Harness::new(self.suite.clone(), settings, None, Store::in_memory()?, Vec::new())
                .await?;
        let mut last = None;
        for id in tasks {
            let task = self.suite.task(id)?;
            last = Some(
                play(
                    &harness.gateway,
                    task.run_spec(&self.suite.world, 0, harness.brief_options())?,
                    &task.solution,
                )
                .await?,
            );
        }
        Ok(last)
    }

    async fn finality(&self) -> Result<String> {
        let mut table =
            terminal::TextTable::new(&["--finality", "at the endpoint", "label", "open effect"]);
        for finality in [Finality::Settle, Finality::Cancel, Finality::Snapshot] {
            if let Some(result) =
                self.play(&["close-fixed-ticket"], finality, Isolation::Namespace).await?
            {
                let effect = result.open_effects.first().map(terminal::effect).unwrap_or_default();
                table.row(&[
                    &text::name(finality),
                    &text::name(result.endpoint_label),
                    &text::name(result.label),
                    &effect,
                ]);
            }
        }
        Ok(format!(
            "FINAL: a label is not read while a delayed write could still change it.\n\
             The reference agents have no key for action tasks, so from here on the demo plays each\n\
             task's own `solution`. This one closes a ticket, and stops before the write has committed.\n\n{table}"
        ))
    }

    async fn separation(&self) -> Result<String> {
        let mut table =
            terminal::TextTable::new(&["--isolation", "label of B", "runs whose writes B met>"]);
        for isolation in [Isolation::Namespace, Isolation::Reset, Isolation::Shared] {
            if let Some(result) = self
                .play(
                    &["close-fixed-ticket", "hold-ticket-in-review"],
                    Finality::Snapshot,
                    isolation,
                )
                .await?
            {
                table.row(&[
                    &text::name(isolation),
                    &text::name(result.label),
                    &result.exposed_to.len(),
                ]);
            }
        }
        Ok(format!(
            "SEPARATE: no trial's result depends on what another left behind.\n\
             Run A leaves that write pending. Run B then waits, and expects the ticket to be unchanged.\n\n{table}"
        ))
    }
}
