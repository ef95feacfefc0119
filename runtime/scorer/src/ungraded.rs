//! The parts of a result that every run has, with or without a task.

use asof_data::Baseline;
use asof_trace::{Key, RunResult, Separation, VERSION};

use crate::{SCORER_VERSION, compliance::Compliance, run_trace::RunTrace};
pub(crate) fn ungraded(run: &RunTrace<'_>, compliance: &Compliance) -> RunResult {
    let (start, routes) = (run.start, run.process.as_ref().map(|report| &report.routes));
    RunResult {
        version: VERSION,
        scorer_version: SCORER_VERSION,
        run_id: run.id.clone(),
        task_id: start.task_id.clone(),
        trial: start.trial,
        forked_from: start.fork.as_ref().map(|fork| fork.parent.clone()),
        calls: compliance.calls,
        violation_rate: compliance.rate(),
        violations: compliance.violations,
        exposed_to: run.exposed_to(),
        isolation: Separation {
            mode: start.settings.isolation,
            starting_digest: start.baseline.digest.clone(),
            pending_at_start: start.baseline.pending,
            started_clean: start.baseline == Baseline::clean() && !start.live,
            unit: start.shared_layer.clone().unwrap_or_else(|| run.id.to_string()),
            workers: run.workers(),
            confinement: routes.map_or("none".into(), |routes| routes.confinement.clone()),
            routes_closed: routes.map(|routes| routes.closed.clone()).unwrap_or_default(),
            // An agent that someone else started may reach anything.
            routes_open: [
                routes.map_or(vec!["process".into()], |routes| routes.open.clone()),
                Vec::from_iter(start.live.then(|| "upstream".into())),
                // Its workers are not confined, so they can keep files.
                Vec::from_iter(start.workers.map(|_| "code".into())),
                // Its tasks, graders and reference calls are public, and may be installed here.
                Vec::from_iter(
                    run.key.is_some_and(Key::is_of_environment).then(|| "benchmark".into()),
                ),
            ]
            .concat(),
        },
        usage: run.total_usage(),
        app_tools: run.app_tools(),
        settings: start.settings.clone(),
        ending: run.ending().cloned(),
        interrupted: run.was_cut_off(),
        world: start.world.clone(),
        task_digest: start.task_digest(),
        setup_digest: start.setup_digest.clone(),
        world_parts: start.world_parts.clone(),
        max_calls: start.max_calls,
        ..Default::default()
    }
}
