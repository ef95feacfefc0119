//! Holds a recorded call against a config's rules.

use asof_gateway::RuleMatcher;
use asof_sim_services::{View, WriteAttempt};
use asof_trace::{Call, CallRule, Entry, Outcome, Prerequisite, RuleMatch, Written};
use serde_json::Value;

use super::ruling::Ruling;
use crate::Mapping;

/// What the scorer needs of a call to judge the rules. `earlier` are the run's entries before it, and
/// `view` is `None` if the actor is not known.
pub(super) fn outcome_for_rules(
    rules: &[CallRule],
    call: &Call,
    mapping: Option<&Mapping>,
    view: Option<View<'_>>,
    earlier: &[Entry],
    ruling: &Ruling,
) -> Outcome {
    let matcher = RuleMatcher { rules, is_redacted: true };
    let arguments = call.arguments.as_object().cloned().unwrap_or_default();
    let mut matches = matcher.of_call(&call.tool, &arguments, !call.arguments.is_string());
    let access = mapping.map(|mapping| mapping.access(&call.arguments)).filter(|a| a.writes);
    if let Some((access, view)) = access.as_ref().zip(view) {
        let write = WriteAttempt::external(access.subsystem.clone(), &access.records, arguments);
        matches.extend(matcher.of_write(&write, view));
    }
    // It may have shown any record, and had any arguments if they were redacted as a whole.
    let is_blank = matches!(&call.arguments, Value::String(text) if text == asof_store::REDACTED);
    // The same of a body whose fields are not known.
    let has_opaque_body =
        call.arguments["body"].is_string() || call.arguments["omitted"].is_string();
    let is_blank = is_blank || (call.is_http() && has_opaque_body);
    let unknown = rules.iter().filter(|rule| match rule.after {
        Some(Prerequisite::Read { .. }) => ruling.unchecked.is_some(),
        _ => is_blank,
    });
    matches.extend(unknown.map(|rule| RuleMatch {
        stale: false,
        rule: rule.name.clone(),
        prerequisite: true,
        digests: Vec::new(),
        numerals: Vec::new(),
        unchecked: true,
    }));
    let was_refused = ruling.failure.is_some();
    Outcome {
        rules: matches,
        arrived_at: earlier
            .iter()
            .rev()
            .take_while(|entry| !rules.is_empty() && entry.at > call.clock)
            .last()
            .map(|entry| entry.seq),
        server_error: was_refused,
        write: access.filter(|_| !was_refused).map(|access| Written {
            subsystem: access.subsystem,
            records: access.records,
            ..Written::default()
        }),
        ..Outcome::default()
    }
}

/// Which rules could not be checked on the call, if any.
pub(super) fn unchecked_rules(outcome: &Outcome) -> Option<String> {
    let found = outcome.rules.iter().find(|found| found.unchecked)?;
    Some(format!("the rule `{}` reads a value that was redacted or not kept", found.rule))
}
