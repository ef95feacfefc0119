//! The lines under a report's table that say how far its results are valid, final and separate.

use std::collections::BTreeSet;

use asof_data::text::{counted, inert, name};
use asof_scorer::{Report, Summary};
use asof_trace::{Finality, Label, Workers};

/// With no graded run there is no result to make a claim about, and the one line says so.
pub(super) fn claims(report: &Report) -> Vec<String> {
    let Summary { runs, not_checked, .. } = &report.summary;
    if *runs == 0 {
        return vec!["No run was scored, so there is no pass rate.".into()];
    } else if !report.has_results() {
        return vec![
            "Every run crashed or ended in error, so there is no result to make a claim about."
                .into(),
        ];
    }
    let mut lines = Vec::new();
    for (name, parts, gaps) in [
        ("Valid", validity(&report.summary), &not_checked.valid),
        ("Final", finality(report), &not_checked.last),
        ("Separate", separation(report), &not_checked.separate),
    ] {
        let gaps = (!gaps.is_empty()).then(|| format!(". Not checked: {}", gaps.join("; ")));
        lines.push(format!("{name:10}{}{}", parts.join("; "), gaps.unwrap_or_default()));
    }
    let routes = listed(report.counted().iter().flat_map(|run| run.isolation.routes_open.clone()));
    if !routes.is_empty() {
        lines.push(format!(
            "Routes    left open to the agent, whether or not it used them: {routes}"
        ));
    }
    lines
}

fn validity(summary: &Summary) -> Vec<String> {
    let mut parts = Vec::new();
    if let count @ 1.. = summary.state_invalid {
        let runs = counted(count, "run");
        parts.push(format!("{runs} reached the right answer by an invalid path, and did not pass"));
    }
    if let count @ 1.. = summary.passes_with_leak {
        let runs = counted(count, "run");
        parts.push(format!(
            "{runs} passed after seeing what is out of bounds, and cannot be called valid"
        ));
    }
    if parts.is_empty() {
        parts.push("no right answer was reached by an invalid path".into());
    }
    if let count @ 1.. = summary.weak_tasks {
        parts.push(format!("an idle agent passes {} too (weak_task)", counted(count, "task")));
    }
    parts
}

/// A label that changed after the agent stopped is no fault, so each is told by how it ended.
fn finality(report: &Report) -> Vec<String> {
    let mut parts = vec![match report.summary.unresolved {
        0 => "no label can still change".into(),
        count => format!(
            "{} unresolved, since a pending write could still change the label",
            counted(count, "run")
        ),
    }];
    for (label, verb) in
        [(Label::Pass, "passed"), (Label::Fail, "failed"), (Label::Error, "ended in error")]
    {
        for (is_cancelled, how) in [(false, "had settled"), (true, "were cancelled")] {
            let changed = report.counted().iter().filter(|run| {
                run.label == Some(label)
                    && run.label != run.endpoint_label
                    && (run.settings.finality == Finality::Cancel) == is_cancelled
            });
            if let count @ 1.. = changed.count() {
                parts.push(format!("{} {verb} once pending writes {how}", counted(count, "run")));
            }
        }
    }
    parts
}

fn separation(report: &Report) -> Vec<String> {
    let Summary { runs, units, exposed, .. } = report.summary;
    let modes = listed(report.counted().iter().map(|run| name(run.isolation.mode)));
    let shared_workers =
        report.counted().iter().any(|run| run.isolation.workers == Some(Workers::Shared));
    let kept_apart = if shared_workers { "records" } else { "state" };
    let mut parts = vec![match units < runs {
        true => format!(
            "runs shared state, so {runs} count as {} (--isolation {modes})",
            counted(units, "independent unit")
        ),
        false => format!("no two scored runs shared {kept_apart} (--isolation {modes})"),
    }];
    if exposed > 0 {
        parts.push(format!("{} met another run's writes", counted(exposed, "run")));
    }
    parts
}

/// Each name once, in order.
fn listed(names: impl Iterator<Item = String>) -> String {
    inert(&Vec::from_iter(names.collect::<BTreeSet<_>>()).join(", "))
}
