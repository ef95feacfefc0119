//! Grades what a store holds.

use asof_scorer::{Report, score};
use asof_store::{Database, StoreError};
use asof_trace::RunResult;

/// Grades every attempt in a store, in the order in which they started.
pub fn rescore(database: &Database) -> Result<Vec<RunResult>, StoreError> {
    let traces = database
        .runs(0, None)?
        .into_iter()
        .map(|(_, run)| Ok(score(&database.outline(&run)?.entries)));
    traces.filter_map(Result::transpose).collect()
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
