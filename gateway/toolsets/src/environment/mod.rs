//! An environment: code with state of its own, such as a benchmark, in the same workers as a toolset.

mod config;
mod protocol;
mod state;
mod tool;
mod workers;

use std::sync::Arc;

use asof_gateway::{Additions, Environment, EnvironmentRun, TaskListing};
use asof_sim_services::source::Problems;

use crate::start::{CodeFiles, described, own_files};
pub use config::EnvironmentConfig;
use state::RunState;
use tool::EnvironmentTool;
use workers::Workers;

struct Started {
    workers: Arc<Workers>,
    listing: TaskListing,
}

impl Environment for Started {
    fn listing(&self) -> &TaskListing {
        &self.listing
    }

    fn new_run(&self, task: &str) -> Arc<dyn EnvironmentRun> {
        Arc::new(RunState::new(self.workers.clone(), task))
    }
}

/// Adds the environment and its tools. `None` if it could not start, which is reported.
pub async fn start_environment(
    config: EnvironmentConfig,
    additions: &mut Additions,
    problems: &Problems,
) -> Option<CodeFiles> {
    let program = config.program.clone();
    let (workers, loaded, listing) = match Workers::start(config).await {
        Ok(started) => started,
        Err(cause) => {
            let hint = format!(
                "check `{}`, its `options`, and that ASOF_PYTHON has what it needs",
                program.named_files().join(" ")
            );
            problems.error(&program.place, format!("cannot load the environment: {cause}"), hint);
            return None;
        }
    };
    for declared in loaded.tools {
        let (writes, side_effects) = (declared.writes, declared.side_effects);
        let backend = |spec, takes_key| EnvironmentTool { spec, writes, side_effects, takes_key };
        let tool = described(declared, backend).checking_own_arguments();
        additions.tools.push((tool, program.place.clone()));
    }
    additions.environment = Some(Arc::new(Started { workers, listing }));
    Some(own_files(&program, &loaded.files))
}
