//! How results are printed, and the gates that they are held against.

use anyhow::Result;
use asof_data::text;
use asof_report::terminal;
use asof_scorer::{Report, Summary};
use asof_trace::FindingKind;
use strum::VariantArray;

use super::{exit::ExitStatus, options::rate};
use crate::output;

/// The flags that say how results are printed, and which of them fail the command.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Results")]
pub(super) struct ResultFlags {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Say what each failed check or wrong answer was expected to be
    #[arg(long, conflicts_with = "json")]
    keys: bool,
    /// Exit with 1 if the pass rate is below this, such as 0.9 or 90%
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_pass: Option<f64>,
    /// Exit with 1 if any run has one of these findings
    #[arg(long, value_name = "FINDING,…", value_delimiter = ',', ignore_case = true, value_parser = super::options::any_of(FindingKind::VARIANTS))]
    fail_on: Vec<FindingKind>,
}

impl ResultFlags {
    /// Prints the report, and holds it against the gates.
    pub(super) fn deliver(&self, report: &Report) -> Result<ExitStatus> {
        if self.json {
            output::print_json(report)?
        } else {
            output::print(&terminal::report(report, self.keys))?
        }
        let summary = &report.summary;
        let too_low = self.min_pass.and_then(|least| pass_rate_below(least, summary));
        let findings = self.fail_on.iter().filter_map(|kind| runs_with(*kind, report));
        let failures: Vec<_> = too_low.into_iter().chain(findings).collect();
        failures.iter().for_each(|failure| output::remark(&format!("gate failed: {failure}")));
        Ok(match (summary.error, failures.len()) {
            (0, 0) => ExitStatus::Done,
            (0, _) => ExitStatus::GateFailed,
            _ => ExitStatus::RunsInError,
        })
    }
}

/// Why `--min-pass` fails, if it does. Runs that have not started have not passed.
fn pass_rate_below(least: f64, summary: &Summary) -> Option<String> {
    let planned = summary.runs + summary.unstarted;
    let rate = summary.pass as f64 / planned.max(1) as f64;
    if rate + 1e-9 >= least {
        return None;
    }
    if planned == 0 {
        return Some("--min-pass needs runs of a task, and this store has none".into());
    }
    let [rate, least] = [rate, least].map(|rate| terminal::percent(Some(rate)));
    let mut message = format!("the pass rate, {rate}, is below {least}");
    // The table gives these runs a range of rates, or leaves them out.
    if let undecided @ 1.. = summary.unstarted + summary.unresolved + summary.error {
        let runs = text::counted(undecided, "run");
        message += &format!(", counting {runs} with no verdict as not passed");
    }
    Some(message)
}

/// Why `--fail-on` fails for this kind of finding, if it does.
fn runs_with(kind: FindingKind, report: &Report) -> Option<String> {
    let found: Vec<_> = report.counted().iter().filter(|run| run.has(kind)).collect();
    let first = text::inert(&found.first()?.run_id);
    let runs = text::counted(found.len(), "run");
    Some(format!("{runs} had the finding {}, starting with {first}", text::name(kind)))
}
