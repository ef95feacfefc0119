//! Grades what a store holds.

use asof_scorer::{Report, score};
use asof_store::{Database, StoreError};
use asof_trace::{Entry, RunResult};

/// Grades every attempt in a store, in the order in which they started.
pub fn rescore(database: &Database) -> Result<Vec<RunResult>, StoreError> {
    let mut attempts = Vec::new();
    for (_, run) in database.runs(0, None)? {
        add_attempt(&database.outline(&run)?.entries, &mut attempts);
    }
    Ok(attempts)
}

/// Grades a trace. Runs on one world share the digests of its parts, which may be many.
pub(crate) fn add_attempt(trace: &[Entry], attempts: &mut Vec<RunResult>) {
    let Some(mut result) = score(trace) else { return };
    let last = attempts.last().filter(|last| last.world == result.world);
    result.world_parts = last.and_then(|last| last.world_parts.clone()).or(result.world_parts);
    attempts.push(result);
}

/// The report of everything in a store.
pub fn read_report(database: &Database) -> Result<Report, StoreError> {
    report_of(rescore(database)?, database)
}

/// The report of a store's attempts, with what was planned beside them.
pub(crate) fn report_of(
    attempts: Vec<RunResult>,
    database: &Database,
) -> Result<Report, StoreError> {
    let report = Report::of_batch(attempts, database.batch_plan()?.as_ref(), database.seal()?);
    Ok(report.awaiting(&database.planned_runs()?))
}
