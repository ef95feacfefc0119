//! Keeps a batch from starting where its agent could harm the original of a database.

use anyhow::{Result, ensure};
use asof_confine::{ConfinementLevel, Launcher};

use super::AgentCommand;
use crate::suite::Suite;

/// Each original must be out of the agent's reach, and each copy within it.
pub(super) fn ensure_safe(
    suite: &Suite,
    command: &AgentCommand,
    launcher: &Launcher,
    asked: ConfinementLevel,
) -> Result<()> {
    // asof's own agents open no database.
    let databases = suite.databases.iter().filter(|_| !command.is_built_in());
    for (name, file) in databases.flat_map(|databases| databases.originals()) {
        ensure!(
            file.is_none() || launcher.protects_files() || asked == ConfinementLevel::None,
            "no confinement here can keep the agent from the original of the database `{name}`: \
             to run it all the same, give --confine none"
        );
        let address = format!("databases.{name}");
        let is_passed = suite.agent.passes(&address) || command.uses(&address);
        ensure!(
            is_passed || (file.is_some() && launcher.has_own_view()),
            "the application could not find its copy of the database `{name}`, since only namespaces can put a copy \
             in the place of a file: have it read a variable, and set that under `agent.env` to \"{{{address}}}\""
        );
    }
    Ok(())
}
