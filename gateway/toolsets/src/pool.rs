//! The workers of one toolset: one for each run, or a few that all runs share.

use std::{collections::HashMap, sync::Arc, time::Duration};

use asof_gateway::RunLocal;
use asof_trace::Workers;
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore},
    time::Instant as Deadline,
};

use crate::{protocol::FromWorker, spawner::Spawner, worker::Worker};

/// At most this many are shared, however many calls hang.
const MAX_SHARED_WORKERS: usize = 256;
/// A call that has waited this long for a shared worker starts another, since those that are busy may hang.
const MAX_QUEUE_TIME: Duration = Duration::from_millis(500);

pub(crate) struct Pool {
    pub(crate) spawner: Arc<Spawner>,
    idle: Mutex<Vec<Worker>>,
    /// One for each processor: more workers than that would only take turns.
    usual: Arc<Semaphore>,
    all: Arc<Semaphore>,
}

/// A run's own worker of each toolset. Its calls take turns.
type OwnWorkers = HashMap<String, Arc<tokio::sync::Mutex<Option<Worker>>>>;

/// A worker that one call has to itself. Unless it is released, the worker is killed, and a later call
/// starts another.
pub(crate) struct Lease {
    pool: Arc<Pool>,
    worker: Worker,
    deadline: Deadline,
    home: Home,
}

/// Where a worker goes back to.
enum Home {
    Run(OwnedMutexGuard<Option<Worker>>),
    Pool { _permits: [Option<OwnedSemaphorePermit>; 2] },
}

impl Pool {
    pub(crate) fn new(spawner: Arc<Spawner>) -> Arc<Self> {
        let usual = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
        Arc::new(Self {
            spawner,
            idle: Mutex::default(),
            usual: Arc::new(Semaphore::new(usual)),
            all: Arc::new(Semaphore::new(MAX_SHARED_WORKERS)),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.spawner.config.name
    }

    /// An error says why no worker could be started.
    pub(crate) async fn lease(self: Arc<Self>, run: RunLocal) -> Result<Lease, String> {
        let (ready, home) = match run.workers() {
            Workers::Own => {
                let slot = run.with(|own: &mut OwnWorkers| {
                    own.entry(self.name().into()).or_default().clone()
                });
                let mut slot = slot.lock_owned().await;
                (slot.take().filter(|worker| !worker.has_ended()), Home::Run(slot))
            }
            Workers::Shared => {
                let home = Home::Pool { _permits: self.take_turn().await };
                let mut idle = self.idle.lock();
                idle.retain(|worker| !worker.has_ended());
                (idle.pop(), home)
            }
        };
        let worker = match ready {
            Some(worker) => worker,
            None => self.spawner.spawn().await?,
        };
        let deadline = Deadline::now() + self.spawner.config.timeout;
        Ok(Lease { pool: self, worker, deadline, home })
    }

    async fn take_turn(&self) -> [Option<OwnedSemaphorePermit>; 2] {
        let usual = tokio::time::timeout(MAX_QUEUE_TIME, self.usual.clone().acquire_owned()).await;
        if self.all.available_permits() == 0 {
            let name = self.name();
            tracing::warn!(
                "all {MAX_SHARED_WORKERS} workers of `{name}` are busy: a call is queued"
            );
        }
        [usual.ok().and_then(Result::ok), self.all.clone().acquire_owned().await.ok()]
    }
}

impl Lease {
    /// Sends a line, and gives the worker's next message. All of a call's exchanges share one time limit.
    pub(crate) async fn exchange(&mut self, line: &str) -> Result<FromWorker, String> {
        self.pool.spawner.exchange(&mut self.worker, line, self.deadline).await
    }

    /// For a worker that has ended its call in good order.
    pub(crate) fn release(self) {
        match self.home {
            Home::Run(mut slot) => *slot = Some(self.worker),
            Home::Pool { .. } => self.pool.idle.lock().push(self.worker),
        }
    }
}
