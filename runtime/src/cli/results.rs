//! How results are printed, and the gates that they are held against.

use anyhow::Result;
use asof_data::text;
use asof_report::terminal;
use asof_scorer::Report;
use asof_trace::FindingKind;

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
    #[arg(long, value_name = "FINDING,…", value_delimiter = ',', ignore_case = true, value_parser = super::options::any_of(&FindingKind::ALL))]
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
        // Runs that have not started have not passed.
        let rate = summary.pass as f64 / (summary.runs + summary.unstarted).max(1) as f64;
        let too_low = self.min_pass.filter(|least| rate + 1e-9 < *least);
        let mut failures: Vec<_> = too_low
            .map(|least| {
                format!(
                    "the pass rate, {}, is below {}",
                    terminal::percent(Some(rate)),
                    terminal::percent(Some(least))
                )
            })
            .into_iter()
            .collect();
        for kind in &self.fail_on {
            if let found @ 1.. = report.counted().iter().filter(|run| run.has(*kind)).count() {
                failures.push(format!("{found} run(s) have the finding {}", text::name(kind)));
            }
        }
        failures.iter().for_each(|failure| output::remark(&format!("gate failed: {failure}")));
        Ok(match (summary.error, failures.len()) {
            (0, 0) => ExitStatus::Done,
            (0, _) => ExitStatus::GateFailed,
            _ => ExitStatus::RunsInError,
        })
    }
}
