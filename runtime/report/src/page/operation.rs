//! An operation's change of state, as a row of a timeline.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{OperationState, OperationStatus, RecordChange, text};
use asof_policies::{Instant, OperationId, RunId};
use asof_trace::{Body, Entry, Written};

use super::{
    records::RecordUse,
    row::{OperationRow, Pending, RowKind, TimelineRow, line},
};

/// On a shared layer, each reading lists what every earlier run left pending.
const MAX_LISTED_PENDING: usize = 50;

/// The operations of one run's trace.
pub(super) struct Operations<'a> {
    run: &'a RunId,
    accepted: BTreeMap<(&'a RunId, &'a OperationId), Instant>,
    /// The run's own that failed or were cancelled.
    undone: BTreeSet<&'a OperationId>,
}

impl<'a> Operations<'a> {
    pub(super) fn of(run: &'a RunId, entries: &'a [Entry]) -> Self {
        let (mut accepted, mut undone) = (BTreeMap::new(), BTreeSet::new());
        for entry in entries {
            let Body::Operation(state) = &entry.body else { continue };
            match state.status {
                OperationStatus::Pending => {
                    accepted.entry((&state.owner, &state.handle)).or_insert(state.clock);
                }
                OperationStatus::Failed | OperationStatus::Cancelled if state.owner == *run => {
                    undone.insert(&state.handle);
                }
                _ => {}
            }
        }
        Self { run, accepted, undone }
    }

    /// Whether the write was accepted, and then failed or was cancelled.
    pub(super) fn undid(&self, write: &Written) -> bool {
        write.operation.as_ref().is_some_and(|handle| self.undone.contains(handle))
    }

    pub(super) fn row(&self, state: &'a OperationState) -> TimelineRow<'a> {
        let (is_reaction, is_own) = (state.root.is_some(), state.owner == *self.run);
        let kind = match is_reaction {
            _ if state.by_world => RowKind::World,
            true => RowKind::Reaction,
            false => RowKind::Operation,
        };
        TimelineRow {
            // However long it is, since a write that is cut off looks as if it was never made.
            subject: Vec::from_iter(state.changes().map(change)).join("; "),
            at: Some(state.clock),
            outcome: state.status.to_string(),
            operation: Some(self.describe(state, state.clock)),
            records: if is_own && !is_reaction && !self.undone.contains(&state.handle) {
                RecordUse::by_operation(state)
            } else {
                Vec::new()
            },
            ..TimelineRow::plain(kind, &state.handle, "")
        }
    }

    pub(super) fn pending(&self, all: &'a [OperationState], now: Instant) -> Pending<'a> {
        let (own, others): (Vec<_>, Vec<_>) = all.iter().partition(|one| one.owner == *self.run);
        let listed = own.into_iter().chain(others).take(MAX_LISTED_PENDING);
        Pending { count: all.len(), listed: listed.map(|one| self.describe(one, now)).collect() }
    }

    fn describe(&self, state: &'a OperationState, now: Instant) -> OperationRow<'a> {
        let accepted = self.accepted.get(&(&state.owner, &state.handle));
        let owner = Some(&state.owner).filter(|owner| *owner != self.run);
        OperationRow {
            handle: &state.handle,
            owner,
            record: &state.artifact,
            delay_ms: state.delay_ms,
            // Another run's clock started from another as-of time.
            elapsed_ms: accepted.filter(|_| owner.is_none()).map(|at| now.since(*at).as_millis()),
            hangs: state.hangs,
            refused_cancellation: state.cancel_requested,
            cause: state.cause.as_deref().map(line),
        }
    }
}

fn change(RecordChange { action, artifact, changed, .. }: RecordChange) -> String {
    let fields = changed.filter(|fields| !fields.is_empty());
    let fields = fields.map(|fields| format!(" ({})", fields.join(", "))).unwrap_or_default();
    format!("{} {artifact}{fields}", text::name(action))
}
