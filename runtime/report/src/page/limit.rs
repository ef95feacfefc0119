//! Which steps the page keeps of a run that has more than its limit.

use std::{collections::BTreeSet, num::NonZeroUsize};

use asof_trace::Body;

use super::{call, trace::Trace};

/// Why a step is worth keeping, the best reason first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Reading,
    Finding,
    Write,
    /// In a recording, where no policy says which tools write, this keeps the rare ones.
    FirstOfItsTool,
    Error,
    None,
}

/// `steps` are indexes into the trace, in order, and so is the result. Among steps with the same
/// reason, those nearest to either end of the run are kept.
pub(super) fn kept(trace: &Trace<'_>, steps: &[usize], most: Option<NonZeroUsize>) -> Vec<usize> {
    let Some(most) = most.map(usize::from).filter(|most| *most < steps.len()) else {
        return steps.to_vec();
    };
    let flagged: BTreeSet<_> = trace.result.findings.iter().filter_map(|one| one.seq).collect();
    let failed = trace.stored.iter().filter(|entry| match &entry.body {
        Body::Call(made) => !made.was_served() || made.outcome.server_error,
        other => matches!(other, Body::UpstreamError { .. }),
    });
    let failed: BTreeSet<_> = failed.map(|entry| entry.seq).collect();
    let mut tools = BTreeSet::new();
    let mut reason = |index: usize| {
        let entry = &trace.entries[index];
        match &entry.body {
            Body::Endpoint(_) | Body::Final(_) => Reason::Reading,
            _ if flagged.contains(&entry.seq) => Reason::Finding,
            Body::Operation(_) | Body::Intent(_) => Reason::Write,
            Body::Call(made) if call::is_write(made) || (trace.is_audited_write)(entry.seq) => {
                Reason::Write
            }
            Body::Call(made) if tools.insert(&made.tool) => Reason::FirstOfItsTool,
            _ if failed.contains(&entry.seq) => Reason::Error,
            _ => Reason::None,
        }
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
