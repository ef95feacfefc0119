//! The open-effects record: what was open at the endpoint, or outlives the run.

use std::collections::BTreeMap;

use asof_gateway::{Isolation, trace::Act};
use asof_policies::Instant;
use asof_sim_services::{OperationState, Status};

use super::{Checks, OpenEffect, Record, result::Treatment};

/// `open` holds the checks if, and only if, the label still hangs on them.
pub(super) fn list(record: &Record<'_>, open: Option<&Checks<'_>>) -> Vec<OpenEffect> {
    let Some((endpoint_seq, endpoint)) = record.endpoint else {
        return live_writes(record, record.start.as_of).collect();
    };
    let (observed_at, still_pending) =
        record.last.map_or((endpoint.clock, &endpoint.pending), |(_, r)| (r.clock, &r.pending));
    let shared = record.start.settings.isolation == Isolation::Shared;
    let mut writes = BTreeMap::new();
    for (seq, call) in &record.calls {
        if let Some(Act::Write { operation: Some(handle), .. }) = &call.act {
            writes.insert(handle, *seq);
        }
    }
    let began_at = |operation: &OperationState| {
        writes
            .get(operation.root.as_ref().unwrap_or(&operation.handle))
            .copied()
            .filter(|_| operation.owner == *record.run)
    };

    // Each operation in its last known state, in the order in which they were first met.
    let later = record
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
        let pending = operation.status == Status::Pending;
        let matters = pending && open.is_some_and(|checks| checks.are_within(&operation.reach));
        if operation.owner != *record.run && !matters {
            continue;
        }
        effects.push(OpenEffect {
            handle: operation.handle.to_string(),
            owner: operation.owner.clone(),
            seq: began_at(operation),
            system: operation.subsystem.to_string(),
            resource: operation.artifact.to_string(),
            status_at_endpoint: was_pending.then(|| Status::Pending.to_string()),
            status: if pending && operation.cancel_requested {
                "cancel_requested".into()
            } else {
                operation.status.to_string()
            },
            may_become: if pending { vec!["succeeded", "failed"] } else { Vec::new() },
            can_change_outcome: matters,
            can_reach_other_runs: shared && (pending || operation.status == Status::Succeeded),
            observed_at,
            treatment: match (pending, matters, shared) {
                (false, ..) => Treatment::Closed,
                (true, true, _) => Treatment::Unresolved,
                (true, false, true) => Treatment::Grouped,
                (true, false, false) => Treatment::Bounded,
            },
        });
    }

    let settled =
        |handle: String, system: &str, resource: &str, [before, after]: [&str; 2]| OpenEffect {
            handle,
            owner: record.run.clone(),
            seq: None,
            system: system.into(),
            resource: resource.into(),
            status_at_endpoint: Some(before.into()),
            status: after.into(),
            may_become: Vec::new(),
            can_change_outcome: false,
            can_reach_other_runs: false,
            observed_at,
            treatment: Treatment::Closed,
        };
    let committed = record
        .operations
        .iter()
        .filter(|(_, op)| shared && op.owner == *record.run && op.status == Status::Succeeded);
    let mut left_behind = BTreeMap::new();
    for (seq, operation) in committed {
        left_behind.entry(&operation.artifact).or_insert((*seq, *operation));
    }
    effects.extend(left_behind.into_iter().map(|(id, (seq, operation))| OpenEffect {
        seq: began_at(operation),
        status_at_endpoint: (seq < endpoint_seq).then(|| "persistent".into()),
        can_reach_other_runs: true,
        treatment: Treatment::Grouped,
        ..settled(id.to_string(), &operation.subsystem, id, ["persistent"; 2])
    }));
    effects.extend(live_writes(record, observed_at));
    let killed = record.process.iter().flat_map(|report| &report.killed).zip(1..);
    effects.extend(killed.map(|(process, n)| {
        settled(format!("process-{n}"), "process", &process.command, ["pending", "cancelled"])
    }));
    effects
}

/// Nobody here learns what became of them, so they stay open even if the harness was killed.
fn live_writes(record: &Record<'_>, observed_at: Instant) -> impl Iterator<Item = OpenEffect> {
    record.intents.iter().map(move |(seq, intent)| OpenEffect {
        handle: format!("live-{seq}"),
        owner: record.run.clone(),
        seq: Some(*seq),
        system: intent.subsystem.to_string(),
        resource: match intent.targets.is_empty() {
            true => intent.tool.clone(),
            false => intent.targets.join(", "),
        },
        status_at_endpoint: Some("unknown".into()),
        status: "unknown".into(),
        may_become: vec!["succeeded", "failed"],
        can_change_outcome: false,
        can_reach_other_runs: true,
        observed_at,
        treatment: Treatment::Grouped,
    })
}
