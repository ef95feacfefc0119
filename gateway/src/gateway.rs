//! One world being served: opens runs, and finds them by their URL's secret.

use std::{collections::HashMap, io, sync::Arc, time::Duration};

use asof_data::{Baseline, Chance, Lazy};
use asof_policies::{RunId, Viewpoint};
use asof_sim_services::{Behaviour, Namespace, Param, ParamType, Params, Setup, World};
use asof_store::{GradedFields, Store, StoreError};
use asof_trace::{
    Application, Brief, CallRule, Check, Ending, Isolation, Key, Outcome, Settings, Start, Workers,
};
use parking_lot::{Mutex, RwLock};
use serde_json::json;

use crate::{
    call::arguments::Arguments,
    call::local::RunLocal,
    call::shared::{RunContext, Secrets, Shared},
    conversation::user::User,
    run::fork::ForkError,
    run::rows::OpenCopies,
    run::rule_notes::triggers,
    run::state::{Grading, Run},
    token::random_token,
    tools::catalog::Catalog,
    tools::list::ToolList,
    tools::spec::ToolSpec,
};

/// All that is needed to open a run.
pub struct RunSpec {
    pub trial: u32,
    pub viewpoint: Viewpoint,
    pub brief: Brief,
    /// What the brief's own records show, in context mode.
    pub given: Option<Outcome>,
    /// `None` for an unscored run. Only the list of what its checks read is used here.
    pub key: Option<Key>,
    /// The fields of the answer.
    pub answer: Params,
    pub behaviour: Behaviour,
    pub setup: Arc<Setup>,
    /// For the run's start. `None` for an unscored run.
    pub setup_digest: Option<String>,
    /// The task's own list, if it has one.
    pub tools: Option<ToolList>,
    pub user: Option<User>,
}

/// Why a run could not be opened.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("under `--isolation reset` one run goes at a time: finish the open one first")]
    Occupied,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Fork(#[from] ForkError),
    #[error("the brief could not be served: {0}")]
    Brief(String),
    #[error("cannot copy the databases: {0}")]
    Databases(String),
    #[error("cannot make a run id: {0}")]
    Random(#[from] io::Error),
}

/// Serves the runs of one world, under one set of conditions, into one store.
pub struct Gateway {
    shared: Arc<Shared>,
    catalog: Arc<Catalog>,
    /// The config's, which apply to every run.
    rules: Vec<CallRule>,
    workers: Workers,
    application: Option<Application>,
    runs: RwLock<HashMap<RunId, Arc<Run>>>,
    /// A URL's secret is its run's id, signed with this. So the URL of a finished run is still
    /// known for what it is, though nothing of the run is kept.
    signing_key: [u8; 32],
    /// The one layer of `reset` and `shared`, and its name.
    layer: (Arc<Mutex<Namespace>>, String),
    /// The write lock of that layer.
    write_lock: Arc<tokio::sync::Mutex<()>>,
}

impl Gateway {
    pub fn new(
        world: Arc<World>,
        catalog: Arc<Catalog>,
        settings: Settings,
        store: Store,
        secrets: Secrets,
    ) -> io::Result<Self> {
        let layer = Arc::new(Mutex::new(Namespace::new(world.clone(), settings.clock)));
        Ok(Self {
            shared: Arc::new(Shared { world, settings, store, secrets }),
            catalog,
            rules: Vec::new(),
            workers: Workers::Own,
            application: None,
            runs: RwLock::default(),
            write_lock: Arc::default(),
            signing_key: blake3::hash(random_token(32)?.as_bytes()).into(),
            layer: (layer, format!("layer-{}", random_token(8)?)),
        })
    }

    /// Holds every run to the config's rules, beside those of its task.
    pub fn with_rules(self, rules: Vec<CallRule>) -> Self {
        Self { rules, ..self }
    }

    /// Lets runs share the workers of toolsets, where too many are open for each to have a process.
    pub fn with_workers(self, workers: Workers) -> Self {
        Self { workers, ..self }
    }

    /// Gives each run copies of the world's databases, and goes on serving its agent after the endpoint.
    pub fn with_application(self, application: Option<Application>) -> Self {
        Self { application, ..self }
    }

    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    pub fn store(&self) -> &Store {
        &self.shared.store
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The tools that the run would be told of.
    pub(crate) fn tools(&self, spec: &RunSpec) -> Vec<ToolSpec> {
        let Shared { world, settings, .. } = &*self.shared;
        let answer = answer_param(spec.answer.clone());
        let list = self.catalog.list_for(spec.tools.clone(), &spec.viewpoint);
        let user = User::tools(spec.user.as_ref(), 0);
        self.catalog.listed(world, &spec.viewpoint, settings.mode, list.as_ref(), &user, &answer)
    }

    /// If a reset left something behind, the run that is returned has already ended in failure.
    pub async fn open(&self, spec: RunSpec) -> Result<Arc<Run>, OpenError> {
        self.open_with(spec, false).await
    }

    /// With `is_briefed`, the run also makes its call of `get_brief`, in one commit with its start.
    pub async fn open_with(&self, spec: RunSpec, is_briefed: bool) -> Result<Arc<Run>, OpenError> {
        let id = new_run_id()?;
        let copies = self.copy_databases(&id, &spec).await?;
        let (mut run, clean) = self.admit(&id, spec)?;
        run.copies = copies.map(|copies| Mutex::new(Some(copies)));
        let run = Arc::new(run);
        run.synchronize().await;
        if is_briefed && clean {
            let served = run.call("get_brief", Arguments::Json(json!({}))).await;
            served.map_err(|refusal| OpenError::Brief(refusal.message))?;
        }
        let run = self.register(run).await?;
        if !clean {
            run.end(Ending::Failed { cause: "the reset left state behind".into() });
        }
        Ok(run)
    }

    /// Opens a run in the present state of `parent`. From then on, neither sees what the other does.
    pub async fn fork(&self, parent: &Run) -> Result<Arc<Run>, OpenError> {
        let id = new_run_id()?;
        let signature = self.sign(&id).to_hex().to_string();
        let fork = Arc::new(parent.fork(id, signature)?);
        self.register(fork).await
    }

    /// Stores the run's start, and serves its URL.
    async fn register(&self, run: Arc<Run>) -> Result<Arc<Run>, OpenError> {
        run.flush()
            .await
            .inspect_err(|cause| run.end(Ending::Failed { cause: cause.to_string() }))?;
        self.runs.write().insert(run.id().clone(), run.clone());
        Ok(run)
    }

    /// With no application, only a check's query needs them.
    async fn copy_databases(
        &self,
        id: &RunId,
        spec: &RunSpec,
    ) -> Result<Option<OpenCopies>, OpenError> {
        let has_query = || spec.key.as_ref().is_some_and(|key| !key.watch().queries.is_empty());
        let databases =
            self.catalog.databases().filter(|_| self.application.is_some() || has_query());
        let Some((databases, id)) = databases.cloned().zip(Some(id.clone())) else {
            return Ok(None);
        };
        let copied = tokio::task::spawn_blocking(move || databases.copy(&id)).await;
        let copies =
            copied.unwrap_or_else(|cause| Err(cause.to_string())).map_err(OpenError::Databases)?;
        Ok(Some(OpenCopies { copies, have_begun: false }))
    }

    fn admit(&self, id: &RunId, spec: RunSpec) -> Result<(Run, bool), OpenError> {
        let Shared { world, settings, .. } = &*self.shared;
        let RunSpec {
            trial,
            viewpoint,
            brief,
            given,
            key,
            answer,
            mut behaviour,
            setup,
            setup_digest,
            tools,
            user,
        } = spec;
        let [latency, commit] = [settings.latency_ms, settings.commit_delay_ms];
        behaviour
            .delays
            .force(latency.map(Duration::from_millis), commit.map(Duration::from_millis));

        let namespace = match settings.isolation {
            Isolation::Namespace => {
                Arc::new(Mutex::new(Namespace::new(world.clone(), settings.clock)))
            }
            Isolation::Reset | Isolation::Shared => self.layer.0.clone(),
        };
        let mut layer = namespace.lock();
        if settings.isolation == Isolation::Reset {
            if layer.is_occupied() {
                return Err(OpenError::Occupied);
            }
            layer.reset();
        }
        layer.catch_up();
        let baseline = layer.baseline();
        let shared = settings.isolation == Isolation::Shared;
        let clean = shared || baseline == Baseline::clean();
        let participant = layer.join(
            id.clone(),
            viewpoint,
            Arc::new(behaviour),
            if clean { setup } else { Arc::default() },
        );
        let watch = key.as_ref().map(Key::watch).unwrap_or_default();
        let initial = (!watch.records.is_empty()).then(|| layer.observe(&participant, &watch));
        let is_coded = |key: &&Key| key.is_of_environment() || !key.code_checks().is_empty();
        let grading = key.as_ref().filter(is_coded).map(|key| Grading {
            checks: key.code_checks().into_iter().map(Into::into).collect(),
            start: Arc::new(layer.snapshot(&participant)),
        });
        let task = brief.task_id.as_deref().unwrap_or_default();
        let chance = Chance::seeded(settings.seed).of(task).nth(trial.into());
        layer.start_timers(&participant, chance);
        let checks = || key.iter().flat_map(Key::single_checks);
        if let Some(span) = checks().filter_map(Check::deadline).max() {
            let for_code = checks().any(|one| one.deadline().and(one.code_name()).is_some());
            layer.watch_for(&participant, watch.clone(), span, for_code);
        }
        drop(layer);
        let is_read_early = checks().any(|one| one.turn().is_some() || one.deadline().is_some());
        let interim_key = key.as_ref().filter(|_| is_read_early).cloned().map(Arc::new);
        let is_answer_due = key.as_ref().is_some_and(|key| !key.answer.is_empty());

        let graded = GradedFields {
            answer: answer.names().map(Into::into).collect(),
            created: watch.subsystems.clone(),
        };
        let start = Start {
            task_id: brief.task_id.clone(),
            trial,
            actor: participant.viewpoint.actor().clone(),
            as_of: participant.viewpoint.as_of(),
            max_calls: brief.max_calls,
            brief: Some(brief),
            given,
            key,
            setup_digest,
            rules: self.rules.clone(),
            settings: settings.clone(),
            world: world.digest().to_owned(),
            world_parts: Some(world.parts().clone()),
            baseline,
            initial,
            shared_layer: shared.then(|| self.layer.1.clone()),
            live: world.config.has_external_records,
            workers: self.catalog.workers(self.workers),
            application: self.application.clone(),
            recorded: None,
            fork: None,
        };
        let tools = self.catalog.list_for(tools, &participant.viewpoint);
        let context = RunContext {
            id: id.clone(),
            start: Arc::new(start.without_contents()),
            ancestors: 0,
            shared: self.shared.clone(),
            namespace,
            write_lock: if shared { self.write_lock.clone() } else { Arc::default() },
            local: RunLocal::new(self.workers),
            rules: start.all_rules().cloned().chain(triggers(&participant.behaviour)).collect(),
            participant,
            watch,
            interim_key,
            user,
            is_answer_due,
            opened_at: asof_store::wall_clock(),
            chance,
            brief: Lazy::new(&start.brief),
            answer: answer_param(answer),
            max_calls: start.max_calls,
        };
        let signature = self.sign(id).to_hex().to_string();
        let run = Run::new(context, self.catalog.clone(), start, graded, tools, grading, signature);
        Ok((run, clean))
    }

    pub fn run(&self, id: &str) -> Option<Arc<Run>> {
        self.runs.read().get(id).cloned()
    }

    /// The run whose URL has this secret, unless it has been graded.
    pub fn run_at(&self, secret: &str) -> Option<Arc<Run>> {
        self.run(self.authenticate(secret)?)
    }

    /// Frees a run that has been graded.
    pub fn forget(&self, run: &Run) {
        self.runs.write().remove(run.id());
    }

    /// The id of the run whose URL has this secret. `None` unless this gateway issued it.
    pub(crate) fn authenticate<'s>(&self, secret: &'s str) -> Option<&'s str> {
        let (id, signature) = secret.rsplit_once('-')?;
        // `Hash` compares in constant time.
        (blake3::Hash::from_hex(signature).ok()? == self.sign(id)).then_some(id)
    }

    fn sign(&self, id: &str) -> blake3::Hash {
        blake3::keyed_hash(&self.signing_key, id.as_bytes())
    }
}

fn new_run_id() -> io::Result<RunId> {
    Ok(format!("run-{}", random_token(8)?).into())
}

/// The argument of `submit_answer`, for an answer with these fields.
fn answer_param(fields: Params) -> Param {
    Param::required("answer", ParamType::Object(fields), "")
}
