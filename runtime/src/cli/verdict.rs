//! How results are printed, and the gates that they are held against.

use anyhow::Result;

use super::{Status, options::rate};
use crate::{score::Kind, show, stats::Report, text};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Results")]
pub(super) struct Verdict {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Exit with 1 if the pass rate is below this, such as 0.9 or 90%
    #[arg(long, value_name = "RATE", value_parser = rate)]
    min_pass: Option<f64>,
    /// Exit with 1 if any run has one of these findings
    #[arg(long, value_name = "FINDING,…", value_delimiter = ',', ignore_case = true)]
    fail_on: Vec<Kind>,
}

impl Verdict {
    /// Prints the report, and holds it against the gates.
    pub(super) fn deliver(&self, report: &Report) -> Result<Status> {
        if self.json {
            show::print_json(report)?
        } else {
            show::print(&show::report(report))?
        }
        let summary = &report.summary;
        // Runs that have not started have not passed.
        let rate = summary.pass as f64 / (summary.runs + summary.unstarted).max(1) as f64;
        let too_low = self.min_pass.filter(|least| rate + 1e-9 < *least);
        let mut failures: Vec<_> = too_low
            .map(|least| {
                format!(
                    "the pass rate, {}, is below {}",
                    show::percent(Some(rate)),
                    show::percent(Some(least))
                )
            })
            .into_iter()
            .collect();
        for kind in &self.fail_on {
            if let found @ 1.. = report.runs.iter().filter(|run| run.has(*kind)).count() {
                failures.push(format!("{found} run(s) have the finding {}", text::name(kind)));
            }
        }
        failures.iter().for_each(|failure| show::remark(&format!("gate failed: {failure}")));
        Ok(match (summary.error, failures.len()) {
            (0, 0) => Status::Done,
            (0, _) => Status::GateFailed,
            _ => Status::RunsInError,
        })
    }
}
