//! The workers of one toolset, which all runs share.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::Instant as Deadline,
};

use crate::{ToolsetConfig, protocol::FromWorker, worker::Worker};

/// At most this many run at once, however many calls hang.
pub(crate) const MAX_WORKERS: usize = 64;
/// A call that has waited this long for a worker starts another, since those that are busy may hang.
pub(crate) const MAX_QUEUE_TIME: Duration = Duration::from_millis(500);

pub(crate) struct Pool {
    pub(crate) config: ToolsetConfig,
    idle: Mutex<Vec<Worker>>,
    /// One for each processor: more workers than that would only take turns.
    usual: Arc<Semaphore>,
    all: Arc<Semaphore>,
}

/// A worker that one call has to itself. Unless it is released, the worker is killed, and a later call
/// starts another.
pub(crate) struct Lease {
    pool: Arc<Pool>,
    worker: Worker,
    deadline: Deadline,
    _permits: [Option<OwnedSemaphorePermit>; 2],
}

pub(crate) fn usual_workers() -> usize {
    std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8)
}

impl Pool {
    pub(crate) fn new(config: ToolsetConfig, first: Worker) -> Arc<Self> {
        Arc::new(Self {
            config,
            idle: Mutex::new(vec![first]),
            usual: Arc::new(Semaphore::new(usual_workers())),
            all: Arc::new(Semaphore::new(MAX_WORKERS)),
        })
    }

    /// An error says why no worker could be started.
    pub(crate) async fn lease(self: Arc<Self>) -> Result<Lease, String> {
        let usual = tokio::time::timeout(MAX_QUEUE_TIME, self.usual.clone().acquire_owned()).await;
        let permits =
            [usual.ok().and_then(Result::ok), self.all.clone().acquire_owned().await.ok()];
        let idle = {
            let mut idle = self.idle.lock();
            idle.retain(|worker| !worker.has_ended());
            idle.pop()
        };
        let worker = match idle {
            Some(worker) => worker,
            None => Worker::start(&self.config).await?.0,
        };
        Ok(Lease {
            deadline: Deadline::now() + self.config.timeout,
            pool: self,
            worker,
            _permits: permits,
        })
    }
}

impl Lease {
    /// Sends a line, and gives the worker's next message. All of a call's exchanges share one time limit.
    pub(crate) async fn exchange(&mut self, line: &str) -> Result<FromWorker, String> {
        self.worker.exchange(line, self.deadline, self.pool.config.timeout).await
    }

    /// For a worker that has ended its call in good order.
    pub(crate) fn release(self) {
        self.pool.idle.lock().push(self.worker);
    }
}
