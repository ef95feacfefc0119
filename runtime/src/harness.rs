//! A suite behind a gateway, and where its store goes.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use asof_gateway::{Gateway, Secrets};
use asof_live::Environment;
use asof_store::Store;
use asof_tasks::BriefOptions;
use asof_trace::{Settings, Workers};

use crate::suite::Suite;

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
    /// The environment variables that hold upstreams' credentials.
    pub(crate) credential_variables: BTreeSet<String>,
}

impl Harness {
    /// Connects to the world's upstreams. [`LiveServers::disconnect`](asof_live::LiveServers::disconnect) ends them.
    pub(crate) async fn new(
        suite: Arc<Suite>,
        settings: Settings,
        max_calls: Option<u32>,
        store: Store,
        tokens: Vec<String>,
        workers: Workers,
    ) -> Result<Self> {
        let Environment { secrets: values, variables } = suite.live.connect().await?;
        let secrets = Secrets { tokens, credentials: values };
        let gateway =
            Gateway::new(suite.world.gated(), suite.catalog.clone(), settings, store, secrets)?
                .with_rules(suite.rules.clone())
                .with_workers(workers);
        Ok(Self { suite, gateway: Arc::new(gateway), max_calls, credential_variables: variables })
    }

    pub(crate) fn brief_options(&self) -> BriefOptions {
        brief_options(self.gateway.settings(), self.max_calls)
    }
}

pub(crate) fn brief_options(settings: &Settings, max_calls: Option<u32>) -> BriefOptions {
    BriefOptions { mode: settings.mode, max_calls, default_max_calls: Some(DEFAULT_MAX_CALLS) }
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
