//! Keeps a run in step with its copies of the databases.

use std::sync::Arc;

use asof_data::Action;
use asof_sim_services::Row;
use asof_trace::{Act, Call, Moment, Source, Written};
use serde_json::json;

use super::state::{LockedRun, Phase, Run};
use crate::{application::databases::Copies, call::context::Conditions};

/// A run's copies, until it is final.
pub(crate) struct OpenCopies {
    pub(crate) copies: Box<dyn Copies>,
    /// The cut and the task's `setup` have been applied. Earlier changes belong to the start.
    pub(crate) have_begun: bool,
}

impl Run {
    /// Traces the rows that the application has changed, and gives its copies the world's writes.
    pub async fn synchronize(self: &Arc<Self>) {
        self.with_copies(|run, copies| {
            if let Some(Err(cause)) = copies.as_mut().map(|open| run.exchange_rows(open)) {
                *copies = None;
                run.fail(cause);
            }
        })
        .await;
    }

    /// By the database's name, where the application finds its copy.
    pub fn database_addresses(&self) -> Vec<(String, String)> {
        let copies = self.copies.as_ref().map(|copies| copies.lock());
        let open = copies.as_deref().and_then(Option::as_ref);
        open.map(|open| open.copies.addresses()).unwrap_or_default()
    }

    pub(super) async fn remove_copies(self: &Arc<Self>) {
        self.with_copies(|_, copies| *copies = None).await;
    }

    /// In a task of its own, so that a caller who hangs up cannot lose a change that has been read.
    async fn with_copies(self: &Arc<Self>, work: fn(&Self, &mut Option<OpenCopies>)) {
        if self.copies.is_some() {
            let run = self.clone();
            let work = move || run.copies.iter().for_each(|copies| work(&run, &mut copies.lock()));
            if let Err(cause) = tokio::task::spawn_blocking(work).await {
                self.fail(format!("the databases could not be read: {cause}"));
            }
        }
    }

    fn exchange_rows(
        &self,
        OpenCopies { copies, have_begun }: &mut OpenCopies,
    ) -> Result<(), String> {
        if !matches!(self.state.lock().phase, Phase::Open | Phase::Settling { .. }) {
            return Ok(());
        }
        let (changed, participant) = (copies.read()?, &self.context.participant);
        let (writes, _) = self.locked(|run| {
            let rows = changed.iter().flatten();
            match *have_begun {
                true => run.adopt(rows),
                false => rows.for_each(|row| run.namespace.rebase(participant, row)),
            }
            let is_due = *have_begun || !run.observe(|context| context.is_before_first_turn());
            is_due.then(|| run.namespace.take_unwritten(participant))
        });
        let Some(writes) = writes else { return Ok(()) };
        let cut = (!std::mem::replace(have_begun, true)).then(|| participant.viewpoint.as_of());
        let stored = copies.write(cut, &writes)?;
        if changed.is_none() && cut.is_none() && writes.is_empty() {
            return Ok(());
        }
        let queries = self.context.watch.queries.iter();
        let results = queries.map(|query| Ok((query.clone(), copies.query(query)?)));
        let results = results.collect::<Result<_, String>>()?;
        drop(self.locked(|run| {
            stored.iter().for_each(|row| run.namespace.rebase(participant, row));
            run.namespace.set_query_results(participant, results);
            if cut.is_some() {
                let start = run.namespace.interim(participant, &self.context.watch, false);
                run.state.memory.record_interim(
                    Moment::Start,
                    start,
                    &self.context,
                    &mut run.state.journal,
                );
            }
            run.record_operation_changes();
        }));
        Ok(())
    }
}

impl LockedRun<'_> {
    /// Judges and traces each change as a write of the agent's.
    fn adopt<'r>(&mut self, rows: impl Iterator<Item = &'r Row>) {
        if !matches!(self.state.phase, Phase::Open | Phase::Settling { .. }) {
            return;
        }
        self.catch_up();
        let calls = Vec::from_iter(rows.filter_map(|row| self.adopt_row(row)));
        // Nothing tells the order of the changes that one reading finds, so none came too early for another.
        let arrived_at = self.state.journal.next_seq() + calls.len() as u64;
        for mut call in calls {
            call.outcome.arrived_at = (!call.outcome.rules.is_empty()).then_some(arrived_at);
            self.record_call(call, &[]);
        }
        self.catch_up();
    }

    fn adopt_row(&mut self, row: &Row) -> Option<Call> {
        let (run, Row { id, table, .. }) = (&self.run.context, row);
        let step = self.namespace.difference(&run.participant, row)?;
        let fields = step.request.fields().cloned();
        let tool = match step.request.action() {
            Action::Create => "insert",
            Action::Update => "update",
            Action::Delete => "delete",
        };
        let mut call =
            Call::new(tool.into(), json!({"artifact_id": id, "fields": fields}), self.now());
        let view = self.namespace.view(&run.participant);
        call.outcome.rules = run.matcher().of_write(&view.attempt_step(&step), view);
        // Afterwards, a secret in a row that the actor may read would count as known.
        let disclosed =
            self.context(&mut call, &Conditions::none()).disclosed_by(&fields.unwrap_or_default());
        let adopted = self.namespace.adopt(&run.participant, row, step, run.chance)?;
        if self.namespace.view(&run.participant).admit(id).is_ok() {
            call.disclosed = disclosed;
        }
        let (operation, subsystem) = (Some(adopted.handle), Some(table.clone()));
        let records = vec![id.clone()];
        call.outcome.write = Some(Written {
            operation: operation.clone(),
            subsystem: subsystem.clone(),
            records,
            readers: None,
        });
        call.act = Some(Act::Write { artifact: Some(id.clone()), subsystem, operation });
        (call.source, call.denial) = (Some(Source::Database), adopted.denial);
        Some(call)
    }
}
