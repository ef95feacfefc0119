//! `asof synth`: its flags, and the summary that it prints.

use std::path::PathBuf;

use anyhow::Result;
use asof_data::text;
use asof_synth::{SynthCounts, SynthOptions};
use asof_trace::VERSION;
use serde_json::json;

use super::exit::ExitStatus;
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
    /// Decides everything that happens
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Synth {
    pub(super) fn run(&self) -> Result<ExitStatus> {
        let options = SynthOptions { people: self.people, days: self.days, seed: self.seed };
        let counts = options.write(&self.dir)?;
        if self.json {
            output::print_json(&json!({"version": VERSION, "plan": options, "counts": counts}))?;
        } else {
            let SynthCounts { artifacts, events, actors, .. } = counts;
            let dir = text::inert(&self.dir.to_string_lossy());
            output::print(&format!(
                "Wrote {artifacts} artifacts, {events} events and {actors} actors to {dir}. Next:\n  \
                 asof check {dir}\n  asof run {dir} --agent careful"
            ))?;
        }
        Ok(ExitStatus::Done)
    }
}
