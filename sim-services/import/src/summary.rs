//! What an import tells its user when it succeeds.

use serde::Serialize;

use crate::{config::MissingConfig, pending::Caveat, suggest::SuggestedRule};

/// A number of artifacts and of events.
#[derive(Debug, Default, Serialize)]
pub struct ImportCounts {
    pub artifacts: usize,
    pub events: usize,
}

/// What an import added, and what is left for its user to do. `asof import --json` prints it.
#[derive(Debug, Default, Serialize)]
pub struct ImportSummary {
    pub added: ImportCounts,
    pub already_there: ImportCounts,
    /// How many people the source names.
    pub people: usize,
    /// The files that were written, relative to the world.
    pub files: Vec<String>,
    pub add_to_config: MissingConfig,
    pub caveats: Vec<Caveat>,
    /// Rules that the world's whole event log supports, and its config lacks.
    pub suggested_rules: Vec<SuggestedRule>,
    /// The same, as sections of `config.yaml`.
    pub suggested_yaml: String,
}
