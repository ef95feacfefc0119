//! Which steps the page keeps of a run that has more than its limit.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroUsize,
};

use asof_trace::{Body, FindingKind, RunResult};

use super::{call, trace::Trace};

/// Why a step is worth keeping, the best reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    Reading,
    Violation,
    Finding(FindingKind),
    Message,
    Write,
    /// In a recording, where no policy says which tools write, this keeps the rare ones.
    FirstOfItsTool,
    Error,
    /// An audit may have this finding at nearly every call.
    Unchecked,
    None,
}

/// The `seq` of each step with a finding, and the best reason that its findings give.
pub(super) fn flagged(result: &RunResult, folds: &BTreeMap<u64, u64>) -> BTreeMap<u64, Reason> {
    let mut flagged = BTreeMap::new();
    for (seq, kind) in result.findings.iter().filter_map(|one| Some((one.seq?, one.kind))) {
        let reason = match kind {
            FindingKind::Violation => Reason::Violation,
            FindingKind::Unchecked => Reason::Unchecked,
            other => Reason::Finding(other),
        };
        let best = flagged.entry(*folds.get(&seq).unwrap_or(&seq)).or_insert(reason);
        *best = reason.min(*best);
    }
    flagged
}

/// `steps` are indexes into the trace, in order, and so is the result. Among steps with the same
/// reason, those nearest to either end of the run are kept.
pub(super) fn kept(
    trace: &Trace<'_>,
    steps: &[usize],
    flagged: &BTreeMap<u64, Reason>,
    most: Option<NonZeroUsize>,
) -> Vec<usize> {
    let Some(most) = most.map(usize::from).filter(|most| *most < steps.len()) else {
        return steps.to_vec();
    };
    let failed = trace.stored.iter().filter(|entry| match &entry.body {
        Body::Model(request) => !request.was_answered(),
        Body::Call(made) => !made.was_served() || made.outcome.server_error,
        other => matches!(other, Body::UpstreamError { .. }),
    });
    let failed: BTreeSet<_> = failed.map(|entry| entry.seq).collect();
    let mut tools = BTreeSet::new();
    let mut reason = |index: usize| {
        let entry = &trace.entries[index];
        let by_itself = match &entry.body {
            Body::Endpoint(_) | Body::Final(_) | Body::Fault { .. } => Reason::Reading,
            Body::Call(made) if made.message().is_some() => Reason::Message,
            Body::Operation(_) | Body::Intent(_) => Reason::Write,
            Body::Call(made) if call::is_write(made) || (trace.is_audited_write)(entry.seq) => {
                Reason::Write
            }
            Body::Call(made) if tools.insert(&made.tool) => Reason::FirstOfItsTool,
            _ if failed.contains(&entry.seq) => Reason::Error,
            _ => Reason::None,
        };
        flagged.get(&entry.seq).map_or(by_itself, |found| by_itself.min(*found))
    };
    let ranked = steps.iter().enumerate();
    let mut ranked: Vec<_> =
        ranked.map(|(at, index)| (reason(*index), at.min(steps.len() - 1 - at), *index)).collect();
    ranked.sort();
    let mut kept: Vec<_> = ranked.into_iter().take(most).map(|(.., index)| index).collect();
    // The last step stays, so that every gap has a step after it to say how long it is.
    if let Some(last) = steps.last().filter(|last| !kept.contains(last)) {
        kept[most - 1] = *last;
    }
    kept.sort_unstable();
    kept
}
