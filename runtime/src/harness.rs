//! Joins the gateway to the scorer, and runs to their store.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use asof_gateway::{Database, Gateway, Run, Settings, Store, StoreError, trace::Body};
use serde_json::json;

use crate::{
    score::{RunResult, score},
    suite::Suite,
    task::Terms,
};

pub(crate) const VIRTUAL_SETTLE_LIMIT_MS: u64 = 24 * 3600 * 1000;
/// Where stores go unless `--store` says otherwise.
pub(crate) const STORES: &str = "asof-runs";
const DEFAULT_MAX_CALLS: u32 = 200;

/// A suite that is being served.
pub(crate) struct Harness {
    pub(crate) suite: Arc<Suite>,
    pub(crate) gateway: Arc<Gateway>,
    /// As it was given, which an unscored run takes as it is.
    pub(crate) max_calls: Option<u32>,
}

impl Harness {
    /// Connects to the world's upstreams. [`Gateway::disconnect`] ends them.
    pub(crate) async fn new(
        suite: Arc<Suite>,
        settings: Settings,
        max_calls: Option<u32>,
        store: Store,
        secrets: Vec<String>,
    ) -> Result<Self> {
        let gateway =
            Gateway::new(suite.world.clone(), suite.catalog.clone(), settings, store, secrets)?;
        Ok(Self { suite, gateway: Arc::new(gateway.connect().await?), max_calls })
    }

    pub(crate) fn terms(&self) -> Terms {
        terms(self.gateway.settings(), self.max_calls)
    }
}

pub(crate) fn terms(settings: &Settings, max_calls: Option<u32>) -> Terms {
    Terms { mode: settings.mode, max_calls: max_calls.or(Some(DEFAULT_MAX_CALLS)) }
}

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

pub(crate) fn open_store(path: &Path) -> Result<Store> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create the folder {}", folder.display()))?;
    }
    Ok(Store::open(path)?)
}

/// `asof-runs/STEM-1.db`, `asof-runs/STEM-2.db` and so on.
pub(crate) fn numbered_stores(stem: &str) -> impl Iterator<Item = PathBuf> {
    let stem: String =
        stem.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' }).collect();
    (1_u64..).map(move |n| Path::new(STORES).join(format!("{stem}-{n}.db")))
}
