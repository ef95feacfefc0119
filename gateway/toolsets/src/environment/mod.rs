//! An environment: code with state of its own, such as a benchmark, in the same workers as a toolset.

mod config;
mod grader;
mod protocol;
mod state;
mod tool;
mod user;
mod workers;

use std::sync::Arc;

use asof_gateway::Additions;
use asof_sim_services::source::Problems;

use crate::{sources::Sources, start::described};
pub use config::EnvironmentConfig;
use grader::Started;
use tool::EnvironmentTool;
use workers::Workers;

/// Adds the environment and its tools. `None` if it could not start, which is reported.
pub async fn start_environment(
    config: EnvironmentConfig,
    additions: &mut Additions,
    problems: &Problems,
) -> Option<Sources> {
    let program = config.program.clone();
    let started = Workers::start(config).await.map_err(|cause| {
        let hint = format!(
            "check `{}`, its `options`, and that ASOF_PYTHON has what it needs",
            program.named_files().join(" ")
        );
        problems.error(&program.place, format!("cannot load the environment: {cause}"), hint);
    });
    let (workers, loaded, listing, sources) = started.ok()?;
    for declared in loaded.tools {
        let tool =
            described(declared, |declared| EnvironmentTool { declared, workers: workers.clone() });
        additions.tools.push((tool.checking_own_arguments(), program.place.clone()));
    }
    let started = Arc::new(Started { workers, listing, idle_grades: Default::default() });
    additions.grader = Some(started.clone());
    additions.environment = Some(started);
    Some(sources)
}
