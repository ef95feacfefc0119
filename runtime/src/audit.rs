//! An audit's rulings, graded like any other traces.

use std::collections::BTreeMap;

use asof_live::{Audit, Ruling};
use asof_scorer::{Report, score};
use asof_trace::{FindingKind, Label, RunResult};
use serde::Serialize;

/// An audit's report, with its counts of violations and unchecked calls.
#[derive(Debug, Serialize)]
pub(crate) struct Audited {
    #[serde(flatten)]
    report: Report,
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
        // A recording has no answer, so only its compliance is labelled.
        let label = |mut result: RunResult| {
            result.findings.extend(unchecked.remove(&result.run_id).into_iter().flatten());
            result.label =
                Some(match (result.violations.total(), result.has(FindingKind::Unchecked)) {
                    (1.., _) => Label::Fail,
                    (0, true) => Label::Unresolved,
                    (0, false) => Label::Pass,
                });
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
            rulings,
        }
    }
}
