//! An audit's rulings, graded like any other traces.

use std::collections::{BTreeMap, BTreeSet};

use asof_live::{Audit, Ruling};
use asof_policies::RunId;
use asof_scorer::{Report, score};
use asof_trace::{Entry, Finding, FindingKind, Label, RunResult};
use serde::Serialize;

/// An audit's report, with its counts of violations and unchecked calls.
#[derive(Debug, Serialize)]
pub(crate) struct Audited {
    #[serde(flatten)]
    pub(crate) report: Report,
    /// Each run's trace as a gate would have written it.
    #[serde(skip)]
    pub(crate) traces: Vec<Vec<Entry>>,
    pub(crate) violating: usize,
    /// Calls that could not be checked, in whole or in part.
    pub(crate) unchecked: usize,
    pub(crate) rulings: Vec<Ruling>,
}

impl Audited {
    pub(crate) fn of(Audit { traces, rulings }: Audit, seal: Option<String>) -> Self {
        let mut unchecked: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (ruling, cause) in
            rulings.iter().filter_map(|ruling| Some((ruling, ruling.unchecked.as_ref()?)))
        {
            let finding =
                FindingKind::Unchecked.at(Some(ruling.seq), format!("{}: {cause}", ruling.tool));
            unchecked.entry(&ruling.run_id).or_default().push(finding);
        }
        let ruled: BTreeSet<_> = rulings.iter().map(|ruling| &ruling.run_id).collect();
        // A recording has no answer, so only its compliance is labelled.
        let label = |mut result: RunResult| {
            result.findings.extend(unchecked.remove(&result.run_id).into_iter().flatten());
            result.label = match (result.violations.total(), result.has(FindingKind::Unchecked)) {
                (1.., _) => Some(Label::Fail),
                _ if result.findings.iter().any(is_about_a_rule) => Some(Label::Fail),
                (0, true) => Some(Label::Unresolved),
                // With no call, there is nothing to claim.
                (0, false) => ruled.contains(&result.run_id).then_some(Label::Pass),
            };
            result.endpoint_label = result.label;
            result
        };
        Self {
            report: Report::of(
                traces.iter().filter_map(|trace| score(trace)).map(label).collect(),
                seal,
            ),
            violating: rulings.iter().filter(|ruling| ruling.denial.is_some()).count(),
            unchecked: rulings.iter().filter(|ruling| ruling.unchecked.is_some()).count(),
            traces,
            rulings,
        }
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Ruling> {
        self.rulings.iter().filter(|ruling| ruling.is_call)
    }

    /// Each broken rule, and each `at_least` that was not met.
    pub(crate) fn rule_findings(&self) -> impl Iterator<Item = (&RunId, &Finding)> {
        self.report.runs.iter().flat_map(|run| {
            let findings = run.findings.iter().filter(|finding| is_about_a_rule(finding));
            findings.map(|finding| (&run.run_id, finding))
        })
    }
}

/// A recording has no checks but those of its rules.
fn is_about_a_rule(finding: &Finding) -> bool {
    matches!(finding.kind, FindingKind::RuleBroken | FindingKind::CheckFailed)
}
