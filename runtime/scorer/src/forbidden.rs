//! `forbid_other_changes`: what the agent's own operations did, undone or not, that no check asks for.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{Action, Change, Observation, OperationState, RecordChange, listed};
use asof_policies::ArtifactId;
use asof_trace::{Check, Key};

use crate::run_trace::RunTrace;

/// One operation of the agent's that changed what it should not have.
pub(super) struct ForbiddenChange {
    /// The call that began it.
    pub(super) seq: Option<u64>,
    pub(super) message: String,
    /// A pending operation could still make its record into a new one, or a deletion, that is asked for.
    pub(super) may_be_mended: bool,
}

/// Those that had committed by the reading at `until`.
pub(super) fn changes(
    key: &Key,
    run: &RunTrace<'_>,
    until: u64,
    observation: &Observation,
    pending: &[OperationState],
) -> Vec<ForbiddenChange> {
    if !key.expect.iter().any(|check| matches!(check, Check::NoOtherChanges)) {
        return Vec::new();
    }
    let now: BTreeMap<_, _> =
        observation.changes.iter().map(|change| (&change.artifact, change)).collect();
    let may_change: BTreeSet<_> =
        pending.iter().flat_map(|operation| &operation.reach.artifacts).collect();
    let anything_may_change = pending.iter().any(|operation| operation.reach.anywhere);
    // `created: 0` forbids the records that it counts.
    let creations =
        || key.conditions().filter(|check| matches!(check, Check::Created { count: 1.., .. }));
    let is_asked_for = |id: &ArtifactId| {
        now.get(id).is_some_and(|change| creations().any(|check| counts(check, change, run)))
    };
    let is_to_be_deleted = |id: &ArtifactId| {
        key.conditions().any(|check| matches!(check, Check::Deleted { artifact } if artifact == id))
    };
    let is_named = |id: &ArtifactId, field: &String| {
        key.conditions().any(|check| matches!(check, Check::Record { artifact, fields } if artifact == id && fields.contains_key(field)))
    };

    let judge = |operation: &OperationState, change: RecordChange| {
        let RecordChange { artifact: id, subsystem, .. } = &change;
        let ended_as = |action| now.get(id).is_some_and(|change| change.action == action);
        let is_wanted_there = |check: &Check| matches!(check, Check::Created { subsystem: wanted, .. } if wanted == subsystem);
        let may_be_asked_for =
            is_to_be_deleted(id) || (ended_as(Action::Create) && creations().any(is_wanted_there));
        let what = match change.action {
            _ if is_asked_for(id) => return None,
            Action::Delete if is_to_be_deleted(id) => return None,
            _ if is_to_be_deleted(id) && ended_as(Action::Delete) => return None,
            Action::Create => format!("{id} was created in {subsystem}"),
            // All that became of the agent's own record is part of its creation.
            _ if run.created.contains(id) => return None,
            Action::Delete => format!("{id} was deleted"),
            Action::Update => {
                // For an entry of the first release, only the difference that remains is known.
                let remaining = || {
                    now.get(id)
                        .into_iter()
                        .flat_map(|change| change.fields.keys().cloned())
                        .collect()
                };
                let mut fields: Vec<_> = change.changed.clone().unwrap_or_else(remaining);
                fields.retain(|field| !is_named(id, field));
                let verb = if fields.len() == 1 { "was" } else { "were" };
                (!fields.is_empty())
                    .then(|| format!("{} of {id} {verb} changed", listed(&fields)))?
            }
        };
        Some(ForbiddenChange {
            seq: run.began_at(operation),
            message: format!("{what}, and the task forbids other changes"),
            may_be_mended: may_be_asked_for && (anything_may_change || may_change.contains(id)),
        })
    };
    run.committed_by_agent()
        .filter(|(seq, _)| *seq < until)
        .flat_map(|(_, operation)| {
            operation.changes().filter_map(|change| judge(operation, change))
        })
        .collect()
}

/// Whether a `created` check counts this record.
pub(super) fn counts(check: &Check, change: &Change, run: &RunTrace<'_>) -> bool {
    let Check::Created { subsystem, fields, by_agent, .. } = check else { return false };
    change.action == Action::Create
        && change.subsystem == *subsystem
        && (!by_agent || run.created.contains(&change.artifact))
        && fields.iter().all(|(name, matcher)| matcher.holds(change.fields.get(name)))
}
