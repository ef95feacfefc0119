//! `asof synth`: its flags, and the summary that it prints.

use std::path::PathBuf;

use anyhow::Result;
use asof_data::text;
use asof_synth::{SynthCounts, SynthOptions, Workload, WorkloadOptions};
use asof_trace::VERSION;
use serde_json::json;

use super::{exit::ExitStatus, options};
use crate::output;

/// The arguments of `asof synth`.
#[derive(Debug, clap::Args)]
pub(super) struct Synth {
    /// The folder to write; it must not hold a world yet
    dir: PathBuf,
    /// The staff on the first day, from 12 to 5000
    #[arg(long, default_value_t = 30, value_name = "N")]
    people: u32,
    /// The calendar days on which new work begins, from 1 to 3650
    #[arg(long, default_value_t = 30, value_name = "N")]
    days: u32,
    /// Write action tasks of this kind, in place of a company's history
    #[arg(long, value_parser = options::any_of(&Workload::ALL), conflicts_with_all = ["people", "days"])]
    workload: Option<Workload>,
    /// The workload's tasks, from 1 to 10000
    #[arg(long, default_value_t = 20, value_name = "N", requires = "workload")]
    tasks: u32,
    /// The items in each task, from 1 to 100
    #[arg(long, default_value_t = 10, value_name = "M", requires = "workload")]
    items: u32,
    /// Decides everything that happens
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Synth {
    pub(super) fn run(&self) -> Result<ExitStatus> {
        let Self { people, days, tasks, items, seed, .. } = *self;
        let (plan, counts, written, player) = match self.workload {
            Some(workload) => {
                let options = WorkloadOptions { workload, tasks, items, seed };
                let written = format!("{tasks} task(s) of {items} item(s)");
                (json!(options), options.write(&self.dir)?, written, "--solutions")
            }
            None => {
                let options = SynthOptions { people, days, seed };
                let counts = options.write(&self.dir)?;
                let SynthCounts { artifacts, events, actors, .. } = counts;
                let written = format!("{artifacts} artifacts, {events} events and {actors} actors");
                (json!(options), counts, written, "--agent careful")
            }
        };
        if self.json {
            output::print_json(&json!({"version": VERSION, "plan": plan, "counts": counts}))?;
        } else {
            let dir = text::inert(&self.dir.to_string_lossy());
            output::print(&format!(
                "Wrote {written} to {dir}. Next:\n  asof check {dir}\n  asof run {dir} {player}"
            ))?;
        }
        Ok(ExitStatus::Done)
    }
}
