//! The open-effects record: what was open at the endpoint, or outlives the run.

use std::collections::BTreeMap;

use asof_data::{OperationStatus, RecordChange};
use asof_policies::Instant;
use asof_trace::{EffectStatus, Isolation, OpenEffect, Treatment};

use crate::{checks::Checks, run_trace::RunTrace};

/// `open` holds the checks if, and only if, the label still depends on them.
pub(super) fn list(run: &RunTrace<'_>, open: Option<&Checks<'_>>) -> Vec<OpenEffect> {
    let Some((endpoint_seq, endpoint)) = run.endpoint else {
        return live_writes(run, run.start.as_of).collect();
    };
    let (observed_at, still_pending) =
        run.last.map_or((endpoint.clock, &endpoint.pending), |(_, r)| (r.clock, &r.pending));
    let shared = run.start.settings.isolation == Isolation::Shared;

    // Each operation in its last known state, in the order in which they were first met.
    let later = run
        .operations
        .iter()
        .filter(|(seq, _)| *seq > endpoint_seq)
        .map(|(_, operation)| *operation);
    let mut operations = BTreeMap::new();
    for (order, operation) in endpoint.pending.iter().chain(later).chain(still_pending).enumerate()
    {
        let was_pending = order < endpoint.pending.len();
        operations
            .entry((&operation.owner, &operation.handle))
            .or_insert((order, was_pending, operation))
            .2 = operation;
    }
    let mut operations: Vec<_> = operations.into_values().collect();
    operations.sort_by_key(|(order, ..)| *order);

    let mut effects = Vec::new();
    for (_, was_pending, operation) in operations {
        let pending = operation.status == OperationStatus::Pending;
        let matters = pending
            && open.is_some_and(|checks| {
                checks.are_within(&operation.reach)
                    || (operation.owner == *run.id && checks.rules.depend_on(&operation.handle))
            });
        if operation.owner != *run.id && !matters {
            continue;
        }
        effects.push(OpenEffect {
            handle: operation.handle.to_string(),
            owner: operation.owner.clone(),
            seq: run.began_at(operation),
            system: operation.subsystem.to_string(),
            resource: operation.artifact.to_string(),
            status_at_endpoint: was_pending.then_some(EffectStatus::Pending),
            status: if pending && operation.cancel_requested {
                EffectStatus::CancelRequested
            } else {
                operation.status.into()
            },
            may_become: if pending {
                vec![OperationStatus::Succeeded, OperationStatus::Failed]
            } else {
                Vec::new()
            },
            can_change_outcome: matters,
            can_reach_other_runs: shared
                && (pending || operation.status == OperationStatus::Succeeded),
            observed_at,
            treatment: match (pending, matters, shared) {
                (false, ..) => Treatment::Closed,
                (true, true, _) => Treatment::Unresolved,
                (true, false, true) => Treatment::Grouped,
                (true, false, false) => Treatment::Bounded,
            },
        });
    }

    let settled = |handle: String,
                   system: &str,
                   resource: &str,
                   [before, after]: [EffectStatus; 2]| OpenEffect {
        handle,
        owner: run.id.clone(),
        seq: None,
        system: system.into(),
        resource: resource.into(),
        status_at_endpoint: Some(before),
        status: after,
        may_become: Vec::new(),
        can_change_outcome: false,
        can_reach_other_runs: false,
        observed_at,
        treatment: Treatment::Closed,
    };
    let committed = run
        .operations
        .iter()
        .filter(|(_, op)| shared && op.owner == *run.id && op.status == OperationStatus::Succeeded);
    let mut left_behind = BTreeMap::new();
    for (seq, operation) in committed {
        for RecordChange { artifact, subsystem, .. } in operation.changes() {
            left_behind.entry(artifact).or_insert((*seq, *operation, subsystem));
        }
    }
    effects.extend(left_behind.into_iter().map(|(id, (seq, operation, subsystem))| OpenEffect {
        seq: run.began_at(operation),
        status_at_endpoint: (seq < endpoint_seq).then_some(EffectStatus::Persistent),
        can_reach_other_runs: true,
        treatment: Treatment::Grouped,
        ..settled(id.to_string(), &subsystem, &id, [EffectStatus::Persistent; 2])
    }));
    effects.extend(live_writes(run, observed_at));
    let killed = run.process.iter().flat_map(|report| &report.killed).zip(1..);
    effects.extend(killed.map(|(process, n)| {
        settled(
            format!("process-{n}"),
            "process",
            &process.command,
            [EffectStatus::Pending, EffectStatus::Cancelled],
        )
    }));
    effects
}

/// Their results are never reported to the harness, so they stay open even if the harness was killed.
fn live_writes(run: &RunTrace<'_>, observed_at: Instant) -> impl Iterator<Item = OpenEffect> {
    run.intents.iter().map(move |(seq, intent)| OpenEffect {
        handle: format!("live-{seq}"),
        owner: run.id.clone(),
        seq: Some(*seq),
        system: intent.subsystem.to_string(),
        resource: match intent.targets.is_empty() {
            true => intent.tool.clone(),
            false => intent.targets.join(", "),
        },
        status_at_endpoint: Some(EffectStatus::Unknown),
        status: EffectStatus::Unknown,
        may_become: vec![OperationStatus::Succeeded, OperationStatus::Failed],
        can_change_outcome: false,
        can_reach_other_runs: true,
        observed_at,
        treatment: Treatment::Grouped,
    })
}

#[cfg(test)]
mod tests;
