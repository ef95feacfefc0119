//! Ratios between two ways of using the release binary, each measured within one run.
//!
//! A measure is one function, and one line in [`MEASURES`]. Name measures
//! after `--` to take only those.

#![expect(clippy::expect_used, reason = "a measure that cannot be taken stops the benchmark")]

mod agentdojo;
mod company;
mod comparison;
mod confined_trial;
mod conversations;
mod databases;
mod episodes;
mod growth;
mod leaks;
mod load;
mod long_delay;
mod models;
mod proxy;
mod recording;
mod scale;
mod throughput;
mod timing;
mod toolsets;
mod vendor_writes;
mod vendors;

use comparison::Comparison;

type Measure = fn() -> Vec<Comparison>;

const MEASURES: &[(&str, Measure)] = &[
    ("confined_trial", confined_trial::measure),
    ("long_delay", long_delay::measure),
    ("models", models::measure),
    ("proxy", proxy::measure),
    ("recording", recording::measure),
    ("throughput", throughput::measure),
    ("timing", timing::measure),
    ("episodes", episodes::through_python),
    ("forks", episodes::forks),
    ("turns", conversations::turns),
    ("until", conversations::until),
    ("databases", databases::measure),
    ("toolsets", toolsets::measure),
    ("vendor_pages", vendors::pages),
    ("vendor_scale", vendors::growth),
    ("vendor_writes", vendor_writes::measure),
    ("starting", scale::starting),
    ("opening", scale::opening),
    ("runs", scale::runs),
    ("agentdojo", agentdojo::measure),
    ("leaks", leaks::measure),
    ("growth", growth::measure),
];

fn main() {
    if std::env::args().any(|arg| arg == recording::ECHO) {
        return recording::echo_over_stdio();
    }
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (name, measure) in MEASURES {
        if wanted.is_empty() || wanted.iter().any(|wanted| name.contains(wanted)) {
            println!("{name}");
            measure().iter().for_each(|comparison| println!("  {comparison}"));
        }
    }
}
