//! One world being served: opens runs, and finds them by their URL's secret.

use std::{collections::HashMap, io, sync::Arc, time::Duration};

use asof_policies::{RunId, Viewpoint};
use asof_sim_services::{Baseline, Behaviour, Chance, Namespace, Params, Patch, Watch, World};
use parking_lot::{Mutex, RwLock};
use serde_json::Value;

use crate::{
    Catalog, Door, Isolation, Run, Settings, Store, StoreError,
    live::Upstreams,
    random_token,
    trace::{Ending, Start},
};

/// All that is needed to open a run.
pub struct Opening {
    pub task_id: Option<String>,
    pub trial: u32,
    pub from: Viewpoint,
    pub brief: Value,
    /// Stored, and never looked into.
    pub key: Value,
    pub answer: Params,
    pub behaviour: Behaviour,
    pub setup: Vec<Patch>,
    pub watch: Watch,
    pub max_calls: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("under `--isolation reset` one run goes at a time: finish the open one first")]
    Occupied,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot make a run id: {0}")]
    Random(#[from] io::Error),
}

/// What a gateway's runs have in common.
pub(crate) struct Common {
    pub(crate) world: Arc<World>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) settings: Settings,
    pub(crate) store: Store,
    /// Redacted from every trace.
    pub(crate) secrets: Vec<String>,
    pub(crate) upstreams: Upstreams,
}

pub struct Gateway {
    common: Arc<Common>,
    runs: RwLock<HashMap<RunId, Arc<Run>>>,
    /// A URL's secret is its run's id, signed with this. So the URL of a finished run is still
    /// known for what it is, though nothing of the run is kept.
    signing_key: [u8; 32],
    /// The one layer of `reset` and `shared`, and its name.
    layer: (Arc<Mutex<Namespace>>, String),
}

impl Gateway {
    pub fn new(
        world: Arc<World>,
        catalog: Arc<Catalog>,
        settings: Settings,
        store: Store,
        secrets: Vec<String>,
        upstreams: Upstreams,
    ) -> io::Result<Self> {
        let layer = Arc::new(Mutex::new(Namespace::new(world.clone(), settings.clock)));
        Ok(Self {
            common: Arc::new(Common { world, catalog, settings, store, secrets, upstreams }),
            runs: RwLock::default(),
            signing_key: blake3::hash(random_token(32)?.as_bytes()).into(),
            layer: (layer, format!("layer-{}", random_token(8)?)),
        })
    }

    /// Returns once every upstream that was started has ended.
    pub async fn disconnect(&self) {
        self.common.upstreams.disconnect().await;
    }

    /// The environment variables that hold upstreams' credentials.
    pub fn credential_variables(&self) -> impl Iterator<Item = &str> {
        self.common.upstreams.environment.variables.iter().map(String::as_str)
    }

    pub fn settings(&self) -> &Settings {
        &self.common.settings
    }

    pub fn store(&self) -> &Store {
        &self.common.store
    }

    /// If a reset left something behind, the run that is returned has already ended in failure.
    pub async fn open(&self, opening: Opening) -> Result<Arc<Run>, OpenError> {
        let (run, clean) = self.admit(opening)?;
        run.flush()
            .await
            .inspect_err(|cause| run.end(Ending::Failed { cause: cause.to_string() }))?;
        if !clean {
            run.end(Ending::Failed { cause: "the reset left state behind".into() });
        }
        self.runs.write().insert(run.id().clone(), run.clone());
        Ok(run)
    }

    fn admit(&self, opening: Opening) -> Result<(Arc<Run>, bool), OpenError> {
        let Common { world, settings, .. } = &*self.common;
        let Opening {
            task_id,
            trial,
            from,
            brief,
            key,
            answer,
            mut behaviour,
            setup,
            watch,
            max_calls,
        } = opening;
        let id = RunId::from(format!("run-{}", random_token(8)?));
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
        let tenant =
            layer.join(id.clone(), from, Arc::new(behaviour), if clean { &setup } else { &[] });
        drop(layer);

        let chance = Chance::seeded(settings.seed).of(task_id.as_deref().unwrap_or_default());
        let start = Start {
            actor: tenant.from.actor().clone(),
            as_of: tenant.from.as_of(),
            settings: settings.clone(),
            world: world.digest().to_owned(),
            live: !world.config.upstreams.is_empty(),
            recorded: None,
            shared_layer: shared.then(|| self.layer.1.clone()),
            task_id,
            trial,
            brief,
            key,
            max_calls,
            baseline,
        };
        let place = crate::run::Place { common: self.common.clone(), namespace, tenant, watch };
        let run = Run::new(
            place,
            start,
            answer,
            chance.nth(trial.into()),
            self.sign(&id).to_hex().to_string(),
        );
        Ok((Arc::new(run), clean))
    }

    pub fn run(&self, id: &str) -> Option<Arc<Run>> {
        self.runs.read().get(id).cloned()
    }

    /// Frees a run that has been graded.
    pub fn forget(&self, run: &Run) {
        self.runs.write().remove(run.id());
    }

    /// `None` unless this gateway issued the secret.
    pub(crate) fn door(&self, secret: &str) -> Option<Door> {
        let (id, signature) = secret.rsplit_once('-')?;
        // `Hash` compares in constant time.
        let genuine = blake3::Hash::from_hex(signature).ok()? == self.sign(id);
        genuine.then(|| self.run(id).map_or(Door::Closed, Door::Local))
    }

    fn sign(&self, id: &str) -> blake3::Hash {
        blake3::keyed_hash(&self.signing_key, id.as_bytes())
    }
}
