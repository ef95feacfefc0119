//! Joins runs and stores to the scorer.

use anyhow::{Context, Result};
use asof_gateway::{Gateway, Run};
use asof_scorer::score;
use asof_trace::{Body, RunResult};

/// Grades a run that has reached its endpoint, once its finality policy has done its work.
pub async fn grade(gateway: &Gateway, run: &Run) -> Result<RunResult> {
    run.settle().await;
    grade_as_it_stands(gateway, run).await
}

/// Frees the run, grades what the store holds of it, and adds the result.
pub async fn grade_as_it_stands(gateway: &Gateway, run: &Run) -> Result<RunResult> {
    gateway.forget(run);
    let result = score(&run.outline().await?).context("the store has lost the start of a run")?;
    // The result follows from the entries before it, so a store that lacks it has lost nothing.
    if let Err(cause) = run.record(Body::Result { result: result.clone().into() }).await {
        tracing::error!("{cause}");
    }
    Ok(result)
}
