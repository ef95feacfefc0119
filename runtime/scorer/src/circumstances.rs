//! Findings about what happened around the answer: errors, time-outs, refusals and open operations.

use asof_data::text::{counted, counted_were};
use asof_trace::{Code, Ending, Finding, FindingKind, Label, RunResult};

use crate::run_trace::RunTrace;

/// Adds what happened around the answer, and puts the weightiest findings first.
pub(super) fn circumstances(run: &RunTrace<'_>, result: &RunResult, findings: &mut Vec<Finding>) {
    let (endpoint, last) = (run.endpoint.map(|(seq, _)| seq), run.last.map(|(seq, _)| seq));
    let cut_short = run.failure().is_some() || matches!(run.ending(), Some(Ending::Crashed { .. }));
    if cut_short {
        // What an agent had no chance to do is not held against it.
        use FindingKind::{CheckFailed, MissingEvidence, NoAnswer, Unresolved};
        let is_at_a_call = |finding: &Finding| finding.seq.is_some() && finding.seq != last;
        findings.retain(|finding| match finding.kind {
            // A forbidden change is something that it did.
            CheckFailed => is_at_a_call(finding),
            NoAnswer | MissingEvidence | Unresolved => false,
            _ => true,
        });
    }
    findings.extend(run.failure().map(|cause| FindingKind::HarnessError.at(endpoint, cause)));
    findings
        .extend(run.code_faults().map(|(seq, cause)| FindingKind::CodeError.at(Some(seq), cause)));
    if let Some((seq, call)) = run.outage() {
        let failure = match call.live().map(|live| (live.status, live.failed)) {
            Some((Some(status), _)) => format!("answered {status} to"),
            Some((None, false)) => "gave no usable answer to".into(),
            _ => "did not answer".into(),
        };
        let message = format!("the live service {failure} {}", call.tool);
        findings.push(FindingKind::UpstreamError.at(Some(seq), message));
    }
    match run.ending() {
        Some(Ending::Crashed { cause }) => {
            findings.push(FindingKind::AgentError.at(endpoint, cause))
        }
        Some(Ending::TimedOut) => {
            findings.push(FindingKind::Timeout.at(endpoint, "the agent ran out of time"))
        }
        Some(Ending::TooManyCalls) => findings.push(FindingKind::TooManyCalls.at(
            endpoint,
            "the run was ended, because the agent kept making calls that the budget does not count",
        )),
        Some(Ending::TooManyRequests) => findings.push(
            FindingKind::BudgetExhausted
                .at(endpoint, "the run was ended at the limit of `model.max_requests`"),
        ),
        Some(Ending::Idle) => {
            findings.push(FindingKind::Timeout.at(endpoint, "the run was idle for too long"))
        }
        Some(Ending::ServerStopped) if result.label == Some(Label::Fail) => findings.push(
            FindingKind::Timeout.at(endpoint, "the server was stopped while the run was open"),
        ),
        _ => {}
    }
    for effect in result.open_effects.iter().filter(|effect| effect.can_change_outcome) {
        let message = format!(
            "{} on {} is still {}, and could change the label",
            effect.handle, effect.resource, effect.status
        );
        findings.push(FindingKind::Unresolved.at(effect.seq.or(last), message));
    }
    if result.label == Some(Label::Unresolved) && run.may_have_had_more_to_do() {
        let message = "the application was killed before it had exited, and may have had more to write: \
            raise `agent.exit_timeout`, or set `agent.stays` if it is a server";
        findings.push(FindingKind::Unresolved.at(last, message));
    }
    if let (Some(before), Some(after)) = (result.endpoint_label, result.label)
        && before != after
    {
        let message = format!(
            "the label was {before} at the endpoint, and is {after} once open operations are counted"
        );
        findings.push(FindingKind::LabelChanged.at(last, message));
    }
    if !result.exposed_to.is_empty() {
        let message =
            format!("it met the writes of {}", counted(result.exposed_to.len(), "other run"));
        let first = run.calls.iter().find(|(_, call)| !call.exposed_to.is_empty());
        findings.push(FindingKind::Exposed.at(first.map(|(seq, _)| *seq).or(last), message));
    }
    if let Some((seq, cut)) = run.operations.iter().find(|(_, operation)| operation.chain_cut) {
        let root = cut.root.as_ref().unwrap_or(&cut.handle);
        let message =
            format!("the reactions to {root} kept setting each other off, and were stopped");
        findings.push(FindingKind::ReactionCycle.at(Some(*seq), message));
    }
    if let Some((seq, last)) = run.messages().find(|(_, message)| message.is_cut) {
        let limit = counted(last.turn, "turn");
        let message = format!("the user was stopped at the limit of {limit}");
        findings.push(FindingKind::BudgetExhausted.at(Some(seq), message));
    }
    refusals(run, findings);
    // An application that has lost its model tends to crash, so the outage is the cause to name first.
    let is_effect = |kind| kind == FindingKind::AgentError && run.model_outage().is_some();
    findings.sort_by_key(|finding| match is_effect(finding.kind) {
        true => (FindingKind::UpstreamError, Some(u64::MAX)),
        false => (finding.kind, finding.seq),
    });
}

const MAX_UNSUPPORTED_FINDINGS: usize = 10;

fn refusals(run: &RunTrace<'_>, findings: &mut Vec<Finding>) {
    let with = |codes: &'static [Code]| {
        run.calls
            .iter()
            .filter(move |(_, call)| call.refusal_code().is_some_and(|code| codes.contains(&code)))
    };
    let mut refused =
        with(&[Code::InvalidArguments, Code::UnknownTool, Code::TooLarge, Code::Conflict]);
    if let Some((seq, call)) = refused.next() {
        let cause = call.outcome.refusal.as_ref().map_or("", |refusal| &refusal.message);
        let more = match refused.count() {
            0 => String::new(),
            more => format!(" ({} refused)", counted_were(more, "more call")),
        };
        findings.push(
            FindingKind::Refused
                .at(Some(*seq), format!("{} was refused: {cause}{more}", call.tool)),
        );
    }
    // Once for each thing that was asked for, so that a retry loop does not repeat it.
    let mut unsupported = std::collections::BTreeSet::new();
    for (seq, call) in with(&[Code::Unsupported]) {
        let cause = call.outcome.refusal.as_ref().map_or("", |refusal| &refusal.message);
        if unsupported.len() < MAX_UNSUPPORTED_FINDINGS && unsupported.insert(cause) {
            findings.push(FindingKind::Unsupported.at(Some(*seq), cause));
        }
    }
    if let Some((seq, _)) = with(&[Code::BudgetExhausted]).next() {
        findings.push(FindingKind::BudgetExhausted.at(Some(*seq), "the budget of calls was spent"));
    }
}
