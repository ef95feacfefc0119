//! A suite behind a gateway, and where its store goes.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use asof_gateway::{Gateway, OwnUrl, Run, Secrets, run_routes};
use asof_hosts::{Hosts, RunListener};
use asof_live::Environment;
use asof_model::Models;
use asof_store::Store;
use asof_tasks::{BriefOptions, Task};
use asof_trace::{Application, ModelMode, Settings, Workers};
use axum::Router;

use crate::{agent_config::fill, suite::Suite};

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
    /// The environment variables that hold the credentials of upstreams and of models.
    pub(crate) credential_variables: BTreeSet<String>,
    /// `None` unless the world has `hosts`, and there is an agent.
    pub(crate) hosts: Option<Hosts>,
    traces_model: bool,
}

/// How a suite is served.
pub(crate) struct Serving {
    pub(crate) settings: Settings,
    pub(crate) max_calls: Option<u32>,
    /// The harness's own, which no trace may hold.
    pub(crate) tokens: Vec<String>,
    pub(crate) workers: Workers,
    /// False where fixed calls are played, so that there is no application to watch.
    pub(crate) has_agent: bool,
    /// Tasks may come that the suite does not hold.
    pub(crate) takes_tasks: bool,
    pub(crate) model: ModelAccess,
}

/// What the command line adds to a config's `model`.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Model")]
pub(crate) struct ModelAccess {
    /// Stand between the agent and its model, as `model: {}` in the config does
    #[arg(long)]
    trace_model: bool,
    /// Answer the model's requests from the same task and trial in this store, with no key or network
    #[arg(long, value_name = "STORE")]
    pub(crate) replay: Option<PathBuf>,
}

impl ModelAccess {
    pub(crate) fn mode(&self, suite: &Suite) -> Option<ModelMode> {
        let is_traced = self.trace_model || suite.models.config.is_traced;
        self.replay.as_ref().map(|_| ModelMode::Replayed).or(is_traced.then_some(ModelMode::Traced))
    }
}

impl Serving {
    /// For fixed calls.
    pub(crate) fn of(settings: Settings) -> Self {
        let (max_calls, tokens, has_agent, takes_tasks, model) = Default::default();
        Self { settings, max_calls, tokens, workers: Workers::Own, has_agent, takes_tasks, model }
    }
}

impl Harness {
    /// Connects to the world's upstreams and models. [`Self::close`] ends them.
    pub(crate) async fn new(suite: Arc<Suite>, serving: Serving, store: Store) -> Result<Self> {
        let Serving { settings, max_calls, tokens, workers, has_agent, takes_tasks, model } =
            serving;
        let Environment { secrets: mut credentials, mut variables } = suite.live.connect().await?;
        let traces_model = has_agent && model.mode(&suite).is_some();
        let may_simulate_user = takes_tasks || suite.tasks.iter().any(Task::has_model_as_user);
        if traces_model || (has_agent && may_simulate_user) {
            let found = suite.models.connect(model.replay.as_deref())?;
            credentials.extend(found.secrets);
            variables.extend(found.variables.into_iter().filter(|_| traces_model));
        }
        for found in suite.databases.iter().flat_map(|databases| databases.credentials()) {
            credentials.extend(found.secrets);
            variables.extend(found.variables);
        }
        let application =
            (traces_model || (has_agent && suite.has_outside_state())).then(|| Application {
                tools: suite.catalog.app_tools().to_vec(),
                must_exit: suite.has_outside_state() && !suite.agent.stays,
            });
        let secrets = Secrets { tokens, credentials };
        let gateway =
            Gateway::new(suite.world.gated(), suite.catalog.clone(), settings, store, secrets)?
                .with_rules(suite.rules.clone())
                .with_workers(workers)
                .with_application(application);
        let gateway = Arc::new(gateway);
        let hosts = suite.hosts.clone().filter(|_| has_agent).map(|map| {
            let router =
                run_routes(gateway.clone(), OwnUrl::default(), suite.models.router(&gateway));
            Hosts::new(map, suite.catalog.clone(), router)
        });
        let hosts = hosts.transpose()?;
        Ok(Self { suite, gateway, max_calls, credential_variables: variables, hosts, traces_model })
    }

    pub(crate) async fn close(&self) {
        self.hosts.iter().for_each(Hosts::close);
        self.suite.close().await;
    }

    /// Answers for the world's hosts in this run, until the listener is dropped.
    pub(crate) fn serve_hosts(&self, run: &Arc<Run>) -> Result<Option<RunListener>> {
        let listener = self.hosts.as_ref().map(|hosts| hosts.listen(run));
        listener.transpose().context("cannot listen for the application's hosts")
    }

    /// What is served under a run's URL beside its tools.
    pub(crate) fn router(&self) -> Router {
        if self.traces_model { self.suite.models.router(&self.gateway) } else { Router::new() }
    }

    /// By its placeholder, the address of each of the run's databases and APIs.
    pub(crate) fn addresses(&self, run: &Run, run_url: &str) -> Vec<(String, String)> {
        let catalog = &self.suite.catalog;
        let apis = catalog.api_names().filter_map(|name| {
            Some((format!("http.{name}"), format!("{run_url}/{}", catalog.api_base(name)?)))
        });
        let databases = run.database_addresses().into_iter();
        databases
            .map(|(name, address)| (format!("databases.{name}"), address))
            .chain(apis)
            .collect()
    }

    /// The environment variables with which an application finds its model, hosts, databases and APIs.
    pub(crate) fn variables(&self, run: &Run, run_url: &str) -> Vec<(String, String)> {
        let mut variables = run.api_variables(run_url);
        variables
            .extend(self.traces_model.then(|| Models::variables(run_url)).into_iter().flatten());
        variables.extend(self.hosts.iter().flat_map(|hosts| hosts.variables(run, run_url)));
        let (addresses, own) = (self.addresses(run, run_url), self.suite.agent.env.iter());
        variables.extend(own.map(|(name, text)| (name.clone(), fill(text, &addresses))));
        variables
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
