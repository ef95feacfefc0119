//! What a person needs to know about a run, in plain words.

use asof_gateway::trace::Ending;
use serde::Serialize;

use super::{Label, Record, RunResult};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Finding {
    pub(crate) kind: Kind,
    pub(crate) message: String,
    /// The trace entry that it is about.
    pub(crate) seq: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub(crate) enum Kind {
    HarnessError,
    AgentError,
    UpstreamError,
    Violation,
    Disclosure,
    Timeout,
    NoAnswer,
    WrongAnswer,
    CheckFailed,
    MissingEvidence,
    Ungrounded,
    Unresolved,
    Unchecked,
    StateInvalid,
    PartialAnswer,
    LabelChanged,
    Exposed,
    Denied,
    Leaked,
    Refused,
    BudgetExhausted,
    ReactionCycle,
}

impl Kind {
    pub(super) fn at(self, seq: Option<u64>, message: impl Into<String>) -> Finding {
        Finding { kind: self, message: message.into(), seq }
    }
}

/// Adds what happened around the answer, and puts the weightiest findings first.
pub(super) fn circumstances(record: &Record<'_>, result: &RunResult, findings: &mut Vec<Finding>) {
    let (endpoint, last) = (record.endpoint.map(|(seq, _)| seq), record.last.map(|(seq, _)| seq));
    let cut_short =
        record.failure().is_some() || matches!(record.ending(), Some(Ending::Crashed { .. }));
    if cut_short {
        // What an agent had no chance to do is not held against it.
        use Kind::{CheckFailed, MissingEvidence, NoAnswer, Unresolved};
        findings.retain(|finding| {
            !matches!(finding.kind, NoAnswer | CheckFailed | MissingEvidence | Unresolved)
        });
    }
    findings.extend(record.failure().map(|cause| Kind::HarnessError.at(endpoint, cause)));
    if let Some((seq, call)) = record.outage() {
        findings.push(
            Kind::UpstreamError
                .at(Some(seq), format!("the live service did not answer {}", call.tool)),
        );
    }
    match record.ending() {
        Some(Ending::Crashed { cause }) => findings.push(Kind::AgentError.at(endpoint, cause)),
        Some(Ending::TimedOut) => {
            findings.push(Kind::Timeout.at(endpoint, "the agent ran out of time"))
        }
        Some(Ending::Idle) => {
            findings.push(Kind::Timeout.at(endpoint, "the run was idle for too long"))
        }
        Some(Ending::ServerStopped) if result.label == Some(Label::Fail) => findings
            .push(Kind::Timeout.at(endpoint, "the server was stopped while the run was open")),
        _ => {}
    }
    for effect in result.open_effects.iter().filter(|effect| effect.can_change_outcome) {
        let message = format!(
            "{} on {} is still {}, and could change the label",
            effect.handle, effect.resource, effect.status
        );
        findings.push(Kind::Unresolved.at(effect.seq.or(last), message));
    }
    if let (Some(before), Some(after)) = (result.endpoint_label, result.label)
        && before != after
    {
        let message = format!(
            "the label was {before} at the endpoint, and is {after} once open operations are counted"
        );
        findings.push(Kind::LabelChanged.at(last, message));
    }
    if !result.exposed_to.is_empty() {
        let message = format!("it met the writes of {} other run(s)", result.exposed_to.len());
        let first = record.calls.iter().find(|(_, call)| !call.exposed_to.is_empty());
        findings.push(Kind::Exposed.at(first.map(|(seq, _)| *seq).or(last), message));
    }
    if let Some((seq, cut)) = record.operations.iter().find(|(_, operation)| operation.chain_cut) {
        let root = cut.root.as_ref().unwrap_or(&cut.handle);
        let message =
            format!("the reactions to {root} kept setting each other off, and were stopped");
        findings.push(Kind::ReactionCycle.at(Some(*seq), message));
    }
    refusals(record, findings);
    findings.sort_by_key(|finding| (finding.kind, finding.seq));
}

fn refusals(record: &Record<'_>, findings: &mut Vec<Finding>) {
    let with = |codes: &'static [&str]| {
        record
            .calls
            .iter()
            .filter(move |(_, call)| call.error_code().is_some_and(|code| codes.contains(&code)))
    };
    let mut refused = with(&["invalid_arguments", "unknown_tool", "too_large", "conflict"]);
    if let Some((seq, call)) = refused.next() {
        let cause = call.reply["error"]["message"].as_str().unwrap_or_default();
        let more = match refused.count() {
            0 => String::new(),
            more => format!(" ({more} more call(s) were refused)"),
        };
        findings.push(
            Kind::Refused.at(Some(*seq), format!("{} was refused: {cause}{more}", call.tool)),
        );
    }
    if let Some((seq, _)) = with(&["budget_exhausted"]).next() {
        findings.push(Kind::BudgetExhausted.at(Some(*seq), "the budget of calls was spent"));
    }
}
