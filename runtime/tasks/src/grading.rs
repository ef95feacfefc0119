//! Joins runs and stores to the scorer.

use std::sync::Arc;

use anyhow::{Context, Result};
use asof_gateway::{Gateway, Run};
use asof_scorer::score;
use asof_trace::{Body, RunResult};

/// Grades a run that has reached its endpoint, once its finality policy has done its work.
pub async fn grade(gateway: &Gateway, run: &Arc<Run>) -> Result<RunResult> {
    run.settle().await;
    grade_as_it_stands(gateway, run).await
}

/// The same, for a run that may still report usage until `linger` is over. It is scored first,
/// and again only if it did.
pub async fn grade_after(
    gateway: &Gateway,
    run: &Arc<Run>,
    linger: impl Future,
) -> Result<RunResult> {
    // An application may also still write.
    if run.is_held() {
        linger.await;
        return grade(gateway, run).await;
    }
    run.settle().await;
    let (length, result) = (run.trace_length(), score_stored(run).await);
    linger.await;
    gateway.forget(run);
    let result = if run.trace_length() == length { result } else { score_stored(run).await };
    Ok(add_result(run, result?).await)
}

/// Frees the run, grades what the store holds of it, and adds the result.
pub async fn grade_as_it_stands(gateway: &Gateway, run: &Run) -> Result<RunResult> {
    gateway.forget(run);
    Ok(add_result(run, score_stored(run).await?).await)
}

async fn score_stored(run: &Run) -> Result<RunResult> {
    score(&run.outline().await?).context("the store has lost the start of a run")
}

async fn add_result(run: &Run, result: RunResult) -> RunResult {
    // The result follows from the entries before it, so a store that lacks it has lost nothing.
    if let Err(cause) = run.record(Body::Result { result: result.clone().into() }).await {
        tracing::error!("{cause}");
    }
    result
}
