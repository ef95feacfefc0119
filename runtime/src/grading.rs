//! Joins runs and stores to the scorer.

use anyhow::{Context, Result};
use asof_gateway::{Database, Gateway, Run, StoreError, trace::Body};
use serde_json::json;

use crate::score::{RunResult, score};

/// Grades a run that has reached its endpoint, once its finality policy has done its work.
pub(crate) async fn grade(gateway: &Gateway, run: &Run) -> Result<RunResult> {
    run.settle().await;
    grade_as_it_stands(gateway, run).await
}

/// Frees the run, grades what the store holds of it, and adds the result.
pub(crate) async fn grade_as_it_stands(gateway: &Gateway, run: &Run) -> Result<RunResult> {
    gateway.forget(run);
    let result = score(&run.trace().await?).context("the store has lost the start of a run")?;
    // The result follows from the entries before it, so a store that lacks it has lost nothing.
    if let Err(cause) = run.note(Body::Result { result: json!(result) }).await {
        tracing::error!("{cause}");
    }
    Ok(result)
}

/// Grades every attempt in a store, in the order in which they started.
pub(crate) fn rescore(database: &Database) -> Result<Vec<RunResult>, StoreError> {
    let traces =
        database.runs(0, None)?.into_iter().map(|(_, run)| Ok(score(&database.trace(&run)?)));
    traces.filter_map(Result::transpose).collect()
}
