//! An audit, for reading: who saw what and when.

use asof_live::Ruling;

use crate::audit::Audited;
use asof_data::text::clip;
use asof_report::terminal::TextTable;

pub(crate) fn render(audited: &Audited) -> String {
    let mut table = TextTable::new(&["time", "actor", "tool", "records", "ruling"]);
    for ruling in &audited.rulings {
        let saw =
            ruling.saw.iter().chain(ruling.out_of_bounds.iter().filter_map(|one| one.id.as_ref()));
        let records: Vec<_> = ruling
            .wrote
            .iter()
            .map(|id| format!("wrote {id}"))
            .chain(saw.map(ToString::to_string))
            .collect();
        table.row(&[
            &ruling.at,
            &ruling.actor,
            &ruling.tool,
            &clip(&records.join(", "), 60),
            &verdict(ruling),
        ]);
    }
    let Audited { violating, unchecked, rulings, .. } = audited;
    format!(
        "{table}\n\n{} call(s): {violating} out of bounds, {unchecked} could not be checked",
        rulings.len()
    )
}

fn verdict(ruling: &Ruling) -> String {
    let records = ruling
        .out_of_bounds
        .iter()
        .filter_map(|one| Some(format!("{} ({})", one.id.as_ref()?, one.denial?)));
    let violation = ruling.denial.map(|denial| match records.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => format!("violation: the {denial} gate"),
        records => format!("violation: {}", clip(&records, 200)),
    });
    let unchecked = ruling.unchecked.as_ref().map(|cause| format!("unchecked: {cause}"));
    violation
        .into_iter()
        .chain(unchecked)
        .reduce(|a, b| format!("{a}; {b}"))
        .unwrap_or_else(|| "allowed".into())
}
