//! An environment: code with state of its own, such as a benchmark, in the same workers as a toolset.

mod config;
mod protocol;
mod state;
mod tool;
mod workers;

use std::{collections::HashMap, sync::Arc};

use asof_gateway::{Additions, Environment, EnvironmentRun, TaskListing};
use asof_sim_services::source::Problems;
use asof_trace::Grade;
use futures_util::future::{BoxFuture, FutureExt, Shared};
use parking_lot::Mutex;

use crate::{Sources, start::described};
pub use config::EnvironmentConfig;
use state::RunState;
use tool::EnvironmentTool;
use workers::Workers;

struct Started {
    workers: Arc<Workers>,
    listing: TaskListing,
    idle_grades: Mutex<HashMap<String, Shared<BoxFuture<'static, Grade>>>>,
}

impl Environment for Started {
    fn listing(&self) -> &TaskListing {
        &self.listing
    }

    fn new_run(&self, task: &str) -> Arc<dyn EnvironmentRun> {
        Arc::new(RunState::new(self.workers.clone(), task))
    }

    fn idle_grade(&self, task: &str) -> BoxFuture<'static, Grade> {
        let mut grades = self.idle_grades.lock();
        let grade = grades.entry(task.to_owned()).or_insert_with(|| {
            let run = self.new_run(task).grade(Default::default(), String::new());
            run.map(|grades| grades.last).boxed().shared()
        });
        grade.clone().boxed()
    }
}

/// Adds the environment and its tools. `None` if it could not start, which is reported.
pub async fn start_environment(
    config: EnvironmentConfig,
    additions: &mut Additions,
    problems: &Problems,
) -> Option<Sources> {
    let program = config.program.clone();
    let (workers, loaded, listing, sources) = match Workers::start(config).await {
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
    additions.environment =
        Some(Arc::new(Started { workers, listing, idle_grades: Mutex::default() }));
    Some(sources)
}
