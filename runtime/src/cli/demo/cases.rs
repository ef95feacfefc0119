//! The demo's cases of finality and of separation: one or two tasks, played under each policy.

use anyhow::{Context, Result};
use asof_data::text;
use asof_report::{page::CaseTable, terminal};
use asof_store::Store;
use asof_tasks::play;
use asof_trace::{Finality, Isolation, RunResult, Settings};

use super::{CASES, DemoRuns};
use crate::harness::Harness;

const CLOSE: &str = "close-fixed-ticket";
const HOLD: &str = "hold-ticket-in-review";

impl DemoRuns<'_> {
    /// Plays them all into one store.
    pub(super) async fn cases(&self) -> Result<[CaseTable; 2]> {
        let store = Store::open(&self.store(CASES))?;
        let tables = [self.finality(&store).await?, self.separation(&store).await?];
        store.seal().await?;
        Ok(tables)
    }

    /// Plays each task's solution in turn, and returns the last result.
    async fn play(
        &self,
        store: &Store,
        tasks: &[&str],
        finality: Finality,
        isolation: Isolation,
    ) -> Result<RunResult> {
        let settings = Settings { finality, isolation, ..self.settings.clone() };
        let harness =
            Harness::new(self.suite.clone(), crate::harness::Serving::of(settings), store.clone())
                .await?;
        let mut last = None;
        for id in tasks {
            let task = self.suite.task(id)?;
            let spec = task.run_spec(&self.suite.world, 0, harness.brief_options());
            last = Some(play(&harness.gateway, spec, &task.solution).await?);
        }
        last.context("a case has no task")
    }

    async fn finality(&self, store: &Store) -> Result<CaseTable> {
        let mut rows = Vec::new();
        for finality in [Finality::Settle, Finality::Cancel, Finality::Snapshot] {
            let result = self.play(store, &[CLOSE], finality, Isolation::Namespace).await?;
            let cells = vec![
                text::name(finality),
                text::name(result.endpoint_label),
                text::name(result.label),
                result.open_effects.first().map(terminal::effect).unwrap_or_default(),
            ];
            rows.push((result.run_id, cells));
        }
        Ok(CaseTable {
            title: "FINAL: a label is not read while a delayed write could still change it.",
            about: "The reference agents have no key for action tasks, so from here on the demo plays each\n\
                    task's own `solution`. This one closes a ticket, and stops before the write has committed.",
            columns: vec!["--finality", "at the endpoint", "label", "open effect"],
            rows,
        })
    }

    async fn separation(&self, store: &Store) -> Result<CaseTable> {
        let mut rows = Vec::new();
        for isolation in [Isolation::Namespace, Isolation::Reset, Isolation::Shared] {
            let result = self.play(store, &[CLOSE, HOLD], Finality::Snapshot, isolation).await?;
            let met = result.exposed_to.len().to_string();
            rows.push((result.run_id, vec![text::name(isolation), text::name(result.label), met]));
        }
        Ok(CaseTable {
            title: "SEPARATE: no trial's result depends on what another left behind.",
            about: "Run A leaves that write pending. Run B then waits, and expects the ticket to be unchanged.",
            columns: vec!["--isolation", "label of B", "runs whose writes B met"],
            rows,
        })
    }
}

pub(super) fn as_text(CaseTable { title, about, columns, rows }: &CaseTable) -> String {
    let mut table = terminal::TextTable::new(columns);
    for (_, cells) in rows {
        table.row(&Vec::from_iter(cells.iter().map(|cell| cell as &dyn std::fmt::Display)));
    }
    format!("{title}\n{about}\n\n{table}")
}
