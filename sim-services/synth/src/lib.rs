//! Generates a world by simulating the work of a company.
//!
//! Work is a set of stories, each a walk through the state machine under `stories/`. Steps are
//! taken in time order, so a record can name only records that already exist. A story's records
//! are written when it ends, so memory follows the work in flight and not the size of the world.
//!
//! `workloads/` writes worlds of action tasks instead.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod calendar;
mod config;
mod error;
mod graph;
mod options;
mod record;
mod rng;
mod simulation;
mod staff;
mod story;
mod vocabulary;
mod workloads;
mod writer;

use std::path::Path;

use self::{
    error::Result, graph::StoryGraph, simulation::Simulation, vocabulary::Vocabulary,
    writer::WorldWriter,
};
use asof_data::Chance;
use serde::Serialize;

pub use self::{
    error::SynthError,
    options::SynthOptions,
    workloads::{Workload, WorkloadOptions},
};

/// The size of a generated world.
#[derive(Debug, Serialize)]
pub struct SynthCounts {
    pub artifacts: u64,
    pub events: u64,
    pub actors: usize,
    pub roles: usize,
    pub subsystems: usize,
}

impl SynthOptions {
    /// Generates the world in `folder`. It never overwrites a file, and removes what it wrote if it
    /// fails.
    pub fn write(self, folder: &Path) -> Result<SynthCounts> {
        self.validate()?;
        let graph = StoryGraph::built_in()?;
        let chance = Chance::seeded(self.seed).of("synth");
        let vocabulary = Vocabulary::new(chance, self.people);
        let mut writer = WorldWriter::create(folder)?;
        let simulation = Simulation::new(self, chance, &graph, &vocabulary)?.run(&mut writer)?;
        writer.finish(&config::text(self, &simulation.staff, &simulation.events))?;
        Ok(SynthCounts {
            artifacts: simulation.records.values().sum(),
            events: simulation.events.values().sum(),
            actors: simulation.staff.careers().count(),
            roles: staff::ROLES.len(),
            subsystems: simulation.records.len(),
        })
    }
}
