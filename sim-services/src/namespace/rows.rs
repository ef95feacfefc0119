//! Keeps a namespace in step with a run's copy of a database.

use std::sync::Arc;

use asof_data::{Action, Chance, QueryResult, SqlQuery, value};
use asof_policies::{Denial, OperationId};
use serde_json::{Map, Value};

use super::{
    change::{Author, Fate},
    participant::Participant,
    state::Namespace,
};
use crate::{Checked, Row, RowWrite, Step, WriteRequest, layer::WritePlan};

/// A change that an application has made, as an operation that has succeeded.
pub struct Adopted {
    pub handle: OperationId,
    /// The gate's ruling, which came too late to stop it.
    pub denial: Option<Denial>,
}

impl Namespace {
    /// The write that makes the row's record into the row. `None` if they agree. What the copy has yet
    /// to be given is no difference.
    pub fn difference(&self, participant: &Participant, row: &Row) -> Option<Step> {
        let state = self.participants.get(&participant.ordinal)?;
        let unwritten = || state.unwritten.iter().filter(|write| write.id == row.id);
        if unwritten().any(|write| write.action != Action::Update) {
            return None;
        }
        let target = row.id.clone();
        let request = match (self.view(participant).state(&row.id), &row.fields) {
            (None, None) => return None,
            (Some(_), None) => WriteRequest::Delete { target },
            (None, Some(fields)) => {
                WriteRequest::Create { subsystem: row.table.clone(), fields: fields.clone() }
            }
            (Some(record), Some(fields)) => {
                let cleared = record.fields.iter().filter(|(name, _)| !fields.contains_key(*name));
                let cleared = cleared.map(|(name, _)| (name.to_owned(), Value::Null));
                let is_new = |(name, now): &(&String, &Value)| {
                    record.fields.get(name).is_none_or(|before| !value::same(before, now))
                };
                let set =
                    fields.iter().filter(is_new).map(|(name, now)| (name.clone(), now.clone()));
                let mut fields: Map<_, _> = set.chain(cleared).collect();
                fields.retain(|name, _| unwritten().all(|write| !write.fields.contains_key(name)));
                (!fields.is_empty()).then_some(WriteRequest::Update { target, fields })?
            }
        };
        Some(Step { checked: Checked::Done, ..request.into() })
    }

    /// Commits a [difference](Self::difference) as the agent's write, and rules on it.
    pub fn adopt(
        &mut self,
        participant: &Arc<Participant>,
        row: &Row,
        step: Step,
        chance: Chance,
    ) -> Option<Adopted> {
        let is_closed = |namespace: &Self| namespace.view(participant).admit(&row.id).is_err();
        let (is_new, log) = (
            step.request.target().is_none(),
            &self.participants.get(&participant.ordinal)?.changes,
        );
        // A row that the run itself has moved out of reach was ruled on then.
        let was_closed = !is_new && !log.is_agents(&row.id) && is_closed(self);
        let mut change = self.begin(participant, Author::Application);
        self.stage_as(&mut change, step, Some(&row.id)).ok()?;
        let handle = self.accept(change, Fate::certain(chance))?.handle;
        // It was never pending, as far as anyone could see.
        self.participants.get_mut(&participant.ordinal)?.operation_changes.pop();
        self.commit_now(participant, &handle);
        let is_anothers = was_closed || (is_new && is_closed(self));
        let denial = participant.viewpoint.write(&row.table).err();
        self.catch_up();
        Some(Adopted { handle, denial: denial.or(is_anothers.then_some(Denial::Actor)) })
    }

    /// Takes the row as it is, as if it had always been so.
    pub fn rebase(&mut self, participant: &Participant, row: &Row) {
        let Some(Step { request, .. }) = self.difference(participant, row) else { return };
        let fields = request.fields().cloned().unwrap_or_default();
        let plan =
            WritePlan::unchecked(request.action(), row.table.clone(), row.id.clone(), fields);
        self.layer.apply(&plan, &participant.run, participant.viewpoint.as_of());
        self.pending_layer.take();
    }

    /// The committed writes to rows that did not come from the copy, since the last call.
    pub fn take_unwritten(&mut self, participant: &Participant) -> Vec<RowWrite> {
        let state = self.participants.get_mut(&participant.ordinal);
        state.map(|state| std::mem::take(&mut state.unwritten)).unwrap_or_default()
    }

    /// Says what the checks' queries give from now on.
    pub fn set_query_results(
        &mut self,
        participant: &Participant,
        results: Vec<(SqlQuery, QueryResult)>,
    ) {
        if let Some(state) = self.participants.get_mut(&participant.ordinal) {
            state.queries = results;
        }
        self.read_before_deadlines(self.clock.now());
    }

    pub(super) fn note_unwritten(&mut self, participant: &Participant, plan: &WritePlan) {
        let is_row = self.world.config.table(&plan.subsystem).is_some();
        if let Some(state) = self.participants.get_mut(&participant.ordinal).filter(|_| is_row) {
            let (id, table, fields) =
                (plan.target.clone(), plan.subsystem.clone(), plan.fields.clone());
            state.unwritten.push(RowWrite { id, table, action: plan.action, fields });
        }
    }
}
