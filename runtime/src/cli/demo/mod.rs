//! `demo`: the three claims, each shown on the built-in world. Every figure comes from real runs.

mod cases;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail};
use asof_data::text;
use asof_policies::GateMode;
use asof_report::{
    Source,
    page::{self, CaseTable},
    save, terminal,
};
use asof_scorer::Report;
use asof_trace::{FindingKind, Settings, Track};
use tokio_util::sync::CancellationToken;

use super::{
    exit::{ExitStatus, on_interrupt},
    options::Listening,
};
use crate::{
    batch::{self, AgentCommand, BatchOptions, Player},
    built_in,
    harness::{STORES, VIRTUAL_SETTLE_LIMIT_MS},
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

/// The name of the store of the finality and separation cases.
const CASES: &str = "cases";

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
        let (valid, tables) = (valid?, runs.cases().await?);
        let [finality, separation] = tables.each_ref().map(cases::as_text);
        output::print(&[valid, finality, separation, next.into()].join("\n\n"))?;
        // The demo still succeeds where it cannot write.
        match runs.keep(&tables) {
            Ok(page) => output::print(&format!(
                "\nEvery run is kept in {STORES}/demo. To read the cases above, call by call:\n  \
                 asof trace {STORES}/demo/{CASES}.db\n\n\
                 The four agents side by side, and those cases, with every run's trace:\n  {}",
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

    fn store(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.db"))
    }

    /// Writes the page, and copies the stores over those of an earlier demo. Returns where the page is.
    fn keep(&self, tables: &[CaseTable]) -> Result<PathBuf> {
        let names = AGENTS.iter().map(|(agent, ..)| *agent).chain([CASES]);
        let stores: Vec<_> = names.map(|name| self.store(name)).collect();
        let mut sources = Source::read_all(&stores)?;
        let source = sources.pop();
        let cases = source.as_ref().map(|source| page::Cases { source, tables });
        let path = std::path::absolute(Path::new(STORES).join("demo.html"))?;
        save(&path, page::render(&sources, cases, &page::Options::default())?.html.as_bytes())?;

        let folder = Path::new(STORES).join("demo");
        for store in &stores {
            let kept = folder.join(store.file_name().unwrap_or_default());
            // SQLite would apply an earlier store's log to the new one.
            for log in ["db-wal", "db-shm"] {
                drop(fs::remove_file(kept.with_extension(log)));
            }
            fs::create_dir_all(&folder)
                .and_then(|()| fs::copy(store, &kept))
                .with_context(|| format!("cannot write {}", kept.display()))?;
        }
        Ok(path)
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
            model: Default::default(),
            reach: Default::default(),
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
}
