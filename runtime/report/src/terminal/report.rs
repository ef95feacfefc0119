//! A report, for reading.

use std::collections::{BTreeMap, BTreeSet};

use super::{claims::claims, table::TextTable};
use asof_data::text::{clip, counted, inert};
use asof_scorer::{Report, Summary, unlike_settings};
use asof_trace::{Label, Track};

const MAX_LISTED_RUNS: usize = 10;

pub fn percent(rate: Option<f64>) -> String {
    rate.map_or("-".into(), |rate| format!("{:.1}%", rate * 100.0))
}

/// A rate that undecided runs leave between two values.
fn range(low: Option<f64>, high: Option<f64>) -> String {
    if low == high { percent(low) } else { format!("{} to {}", percent(low), percent(high)) }
}

/// `with_keys` adds what each failed check expected.
pub fn report(report: &Report, with_keys: bool) -> String {
    let mut table = summaries("track");
    for (track, summary) in &report.by_track {
        row(&mut table, &track.to_string(), summary);
        for (reason, summary) in report.by_reason.iter().filter(|_| *track == Track::Perspective) {
            row(
                &mut table,
                &format!("  {}{reason}", if reason == "visible" { "yes: " } else { "no: " }),
                summary,
            );
        }
    }
    row(&mut table, "all", &report.summary);
    // A table of zeros would read as if nothing had happened, though a recording has findings.
    let table = if report.summary.runs == 0 { String::new() } else { table.to_string() };
    let parts = [table, notes(report).join("\n"), shortfalls(report, with_keys)];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// Several stores, each by its name.
pub fn side_by_side<'a>(reports: impl Iterator<Item = (&'a str, &'a Report)>) -> String {
    let (mut table, mut parts) = (summaries("store"), Vec::new());
    for (name, report) in reports {
        row(&mut table, name, &report.summary);
        parts.push(format!("{}\n  {}", inert(name), notes(report).join("\n  ")));
    }
    format!("{table}\n\n{}", parts.join("\n\n"))
}

fn summaries(first: &str) -> TextTable {
    TextTable::new(&[
        first,
        "runs>",
        "pass>",
        "fail>",
        "unresolved>",
        "error>",
        "pass rate>",
        "95% interval>",
        "accuracy>",
        "adjusted>",
        "reward>",
    ])
}

fn row(table: &mut TextTable, label: &str, summary: &Summary) {
    let Summary { runs, pass, fail, unresolved, error, .. } = summary;
    let rate = range(summary.pass_rate, summary.pass_rate_upper);
    let interval = summary
        .ci95
        .map_or("-".into(), |[low, high]| format!("{:.1} to {:.1}", low * 100.0, high * 100.0));
    let [adjusted, reward] = [summary.mean_adjusted_score, summary.mean_reward]
        .map(|mean| mean.map_or("-".into(), |mean| format!("{mean:.3}")));
    table.row(&[
        &label,
        runs,
        pass,
        fail,
        unresolved,
        error,
        &rate,
        &interval,
        &percent(summary.accuracy),
        &adjusted,
        &reward,
    ]);
}

/// How far the results are valid, final and separate, and what else a reader must know.
fn notes(report: &Report) -> Vec<String> {
    let summary = &report.summary;
    let mut lines = claims(report);
    for (rule, runs) in &summary.rules_broken {
        lines.push(format!("Rule      {} was broken in {}", inert(rule), counted(*runs, "run")));
    }
    let most_trials = summary.pass_at_k.iter().flat_map(BTreeMap::keys).next_back();
    if let Some(k @ 2..) = most_trials {
        let at_k = |by_k: &Option<BTreeMap<usize, f64>>| by_k.as_ref()?.get(k).copied();
        let any = range(at_k(&summary.pass_at_k), at_k(&summary.pass_at_k_upper));
        let all = range(at_k(&summary.pass_hat_k), at_k(&summary.pass_hat_k_upper));
        lines.push(format!("Trials    pass@{k} {any}, pass^{k} {all}"));
    }
    if let Some(reason) = summary.withheld {
        lines.push(format!("Trials    pass@k and pass^k are withheld: {reason}"));
    }
    if let Some(usage) = summary.usage {
        let tokens = [(usage.input_tokens, "in"), (usage.output_tokens, "out")];
        let tokens =
            tokens.into_iter().filter_map(|(count, way)| Some(format!("{} tokens {way}", count?)));
        let parts: Vec<_> =
            tokens.chain(usage.cost_usd.map(|cost| format!("${cost:.4}"))).collect();
        lines.push(format!(
            "Usage     {}, in {}",
            parts.join(", "),
            counted(summary.usage_reported_by, "run")
        ));
    }
    let besides = [
        (summary.unstarted, "planned run", "not started yet"),
        (
            summary.earlier_attempts,
            "earlier attempt",
            "made again after an error or an interruption",
        ),
        (summary.unscored, "run", "with no task, and so with no label or score"),
        (summary.forks, "fork", "left out of every figure; --json lists forks"),
    ];
    lines.extend(mentions(besides).map(|text| format!("Besides   {text}")));
    let unlike = differing(&unlike_settings(report.counted().iter()));
    lines.extend(unlike.map(|names| format!("Besides   these runs differ in {names}")));
    lines.extend(report.seal.iter().map(|seal| format!("Seal      {seal}")));
    lines
}

/// Each count that is not zero, with its noun and what is said of it.
fn mentions(counts: [(usize, &str, &str); 4]) -> impl Iterator<Item = String> {
    let some = counts.into_iter().filter(|(count, ..)| *count > 0);
    some.map(|(count, noun, what)| format!("{} {what}", counted(count, noun)))
}

/// The flags that give these settings, if there are any.
pub(super) fn differing(settings: &BTreeSet<String>) -> Option<String> {
    let flag = |name: &String| format!("--{}", name.trim_end_matches("_ms").replace('_', "-"));
    (!settings.is_empty()).then(|| Vec::from_iter(settings.iter().map(flag)).join(", "))
}

/// The runs that did not pass, errors first, each with its weightiest finding. A run with no
/// task is listed if it has a finding, since `--fail-on` counts it.
fn shortfalls(report: &Report, with_keys: bool) -> String {
    let mut short: Vec<_> = report
        .counted()
        .iter()
        .filter(|run| run.label.map_or(!run.findings.is_empty(), |label| label != Label::Pass))
        .collect();
    short.sort_by_key(|run| (run.label != Some(Label::Error), run.label.is_none()));
    let mut table = TextTable::new(&["run", "task", "label", "why"]);
    for run in short.iter().take(MAX_LISTED_RUNS) {
        let why = run
            .findings
            .first()
            .map(|finding| clip(&finding.text(with_keys), if with_keys { 400 } else { 200 }))
            .unwrap_or_default();
        let label = run.label.map_or("-".into(), |label| label.to_string());
        table.row(&[&run.run_id, &run.task_id.as_deref().unwrap_or("-"), &label, &why]);
    }
    match short.len() {
        0 => String::new(),
        1..=MAX_LISTED_RUNS => table.to_string(),
        all => format!("{table}\nand {} more; --json lists them all", all - MAX_LISTED_RUNS),
    }
}
