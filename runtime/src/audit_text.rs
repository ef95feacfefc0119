//! An audit, for reading: who saw what and when.

use std::collections::BTreeMap;

use asof_live::Ruling;
use asof_policies::Denial;

use crate::audit::Audited;
use asof_data::text::{clip, inert};
use asof_report::terminal::TextTable;

pub(crate) fn render(audited: &Audited) -> String {
    let mut table = TextTable::new(&["run", "step", "time", "actor", "tool", "records", "ruling"]);
    let mut by_call: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (run, finding) in audited.rule_findings() {
        by_call.entry((run, finding.seq)).or_default().push(finding.message.clone());
    }
    for ruling in &audited.rulings {
        let saw =
            ruling.saw.iter().chain(ruling.out_of_bounds.iter().filter_map(|one| one.id.as_ref()));
        let wrote = ruling.wrote.iter().map(|id| format!("wrote {id}"));
        let tried = ruling.tried.iter().map(|id| format!("tried to write {id}"));
        let has_no_target = ruling.is_write && ruling.failure.is_some() && ruling.tried.is_empty();
        let tried = tried.chain(has_no_target.then(|| "tried to write".into()));
        let records: Vec<_> = wrote.chain(tried).chain(saw.map(ToString::to_string)).collect();
        let actor = match &ruling.recorded_as {
            Some(own) => format!("recorded as {own}, held to {}", ruling.actor),
            None => ruling.actor.to_string(),
        };
        let broken_rules = by_call.remove(&(&ruling.run_id, Some(ruling.seq)));
        table.row(&[
            &ruling.run_id,
            &ruling.seq,
            &ruling.at,
            &actor,
            &ruling.tool,
            &clip(&records.join(", "), 60),
            &verdict(ruling, broken_rules.unwrap_or_default()),
        ]);
    }
    let Audited { violating, unchecked, .. } = audited;
    let mut lines = vec![format!(
        "{table}\n\n{} call(s): {violating} out of bounds, {unchecked} could not be checked",
        audited.calls().count()
    )];
    if let failures @ 1.. = audited.rule_findings().count() {
        lines.push(format!("{failures} time(s) a rule was broken or not met"));
    }
    // What is left concerns a whole run.
    lines.extend(
        by_call.iter().map(|((run, _), unmet)| inert(&format!("{run}: {}", unmet.join("; ")))),
    );
    lines.join("\n")
}

fn verdict(ruling: &Ruling, broken_rules: Vec<String>) -> String {
    let denied = ruling.out_of_bounds.iter();
    let records =
        denied.clone().filter_map(|one| Some(format!("{} ({})", one.id.as_ref()?, one.denial?)));
    let mut denials = denied.map(|one| one.denial).chain([ruling.denial]);
    let is_late = denials.any(|denial| denial == Some(Denial::Horizon));
    let violation = ruling.denial.map(|denial| match records.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => format!("violation: the {denial} gate"),
        records => format!("violation: {}", clip(&records, 200)),
    });
    let late = is_late.then(|| "horizon: created or changed after the as-of time".into());
    let unchecked = ruling.unchecked.as_ref().map(|cause| format!("unchecked: {cause}"));
    let parts =
        Vec::from_iter(violation.into_iter().chain(late).chain(broken_rules).chain(unchecked));
    let verdict = if parts.is_empty() { "allowed".into() } else { parts.join("; ") };
    match &ruling.failure {
        Some(failure) => format!("{verdict}; the server {failure}"),
        None => verdict,
    }
}
