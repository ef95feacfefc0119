//! `synth`.

use std::path::PathBuf;

use anyhow::Result;
use asof_gateway::trace::VERSION;
use asof_sim_services::synth::{Counts, Plan};
use serde_json::json;

use super::Status;
use crate::show;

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
    pub(super) fn run(&self) -> Result<Status> {
        let plan = Plan { people: self.people, days: self.days, seed: self.seed };
        let counts = plan.write(&self.dir)?;
        if self.json {
            show::print_json(&json!({"version": VERSION, "plan": plan, "counts": counts}))?;
        } else {
            let Counts { artifacts, events, actors, .. } = counts;
            let dir = show::inert(&self.dir.to_string_lossy());
            show::print(&format!(
                "Wrote {artifacts} artifacts, {events} events and {actors} actors to {dir}. Next:\n  \
                 asof check {dir}\n  asof run {dir} --agent careful"
            ))?;
        }
        Ok(Status::Done)
    }
}
