//! An environment's workers. A run's state lives in one of them, from its first call to its grade.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use asof_gateway::{Reply, TaskListing};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::{
    sync::Notify,
    time::{Instant as Deadline, timeout_at},
};

use super::{
    EnvironmentConfig,
    protocol::{Loaded, Message, StateId},
};
use crate::{
    pool::MAX_QUEUE_TIME,
    protocol::{FromWorker, allowed},
    worker::{MIN_START_TIMEOUT, Worker},
};

/// Why a message got no reply.
#[derive(Clone)]
pub(super) enum Failure {
    /// The code raised an exception, and its worker goes on.
    Raised(String),
    /// The run's own message broke its state: the code hung or crashed on it, say.
    Broken(String),
    /// The worker ended, or could not start, through no message of this run.
    Lost(String),
}

pub(super) struct Workers {
    config: EnvironmentConfig,
    slots: Mutex<Vec<Arc<Slot>>>,
    /// A run has left its worker.
    freed: Notify,
    next_state: AtomicU64,
}

/// One worker, and how many runs keep their state in it.
#[derive(Default)]
struct Slot {
    /// Messages take turns under this lock, so a time limit counts only a message's own work.
    process: tokio::sync::Mutex<Process>,
    runs: AtomicUsize,
}

#[derive(Default)]
enum Process {
    #[default]
    NotStarted,
    Running(Box<Worker>),
    Ended,
}

/// A run's place in a worker. Dropping it frees the run's states.
pub(super) struct Placement {
    workers: Arc<Workers>,
    slot: Arc<Slot>,
    /// The state that serves reads, and is graded.
    pub(super) committed: StateId,
    /// Its copy with the pending writes.
    pub(super) accepted: StateId,
}

impl Workers {
    /// Starts the first worker. An error says why it could not.
    pub(super) async fn start(
        config: EnvironmentConfig,
    ) -> Result<(Arc<Self>, Loaded, TaskListing), String> {
        let (mut worker, loaded) = load(&config).await?;
        let listing = prepare(&mut worker, &Message::List, &config).await?;
        let first = Slot { process: Process::Running(worker.into()).into(), runs: 0.into() };
        let slots = Mutex::new(vec![Arc::new(first)]);
        let workers = Self { config, slots, freed: Notify::new(), next_state: 0.into() };
        Ok((Arc::new(workers), loaded, listing))
    }

    /// A run gets a worker to itself while there may be more, so that it neither waits for another run's
    /// calls nor ends with them. Starting one is slow, so it first waits a little for one to come free.
    pub(super) async fn place(self: &Arc<Self>) -> Placement {
        let deadline = Deadline::now() + MAX_QUEUE_TIME;
        let mut may_start = false;
        let slot = loop {
            let freed = self.freed.notified();
            if let Some(slot) = self.take_slot(may_start) {
                break slot;
            }
            may_start = timeout_at(deadline, freed).await.is_err();
        };
        let committed = self.next_state.fetch_add(2, SeqCst);
        Placement { workers: self.clone(), slot, committed, accepted: committed + 1 }
    }

    fn take_slot(&self, may_start: bool) -> Option<Arc<Slot>> {
        let mut slots = self.slots.lock();
        slots.retain(|slot| !slot.has_ended());
        let is_full = slots.len() >= self.config.max_workers;
        let slot = match slots.iter().min_by_key(|slot| slot.runs.load(SeqCst)) {
            Some(slot) if is_full || slot.runs.load(SeqCst) == 0 => slot.clone(),
            Some(_) if !may_start => return None,
            _ => {
                let slot = Arc::<Slot>::default();
                slots.push(slot.clone());
                slot
            }
        };
        slot.runs.fetch_add(1, SeqCst);
        Some(slot)
    }
}

impl Slot {
    fn has_ended(&self) -> bool {
        self.process.try_lock().is_ok_and(|process| match &*process {
            Process::NotStarted => false,
            Process::Running(worker) => worker.has_ended(),
            Process::Ended => true,
        })
    }

    async fn send(&self, line: &str, config: &EnvironmentConfig) -> Result<Reply, Failure> {
        let mut process = self.process.lock().await;
        // It stays `Ended` unless the exchange ends in good order, even if this future is dropped.
        let mut worker = match std::mem::replace(&mut *process, Process::Ended) {
            Process::Running(worker) if !worker.has_ended() => worker,
            Process::NotStarted => Box::new(load(config).await.map_err(Failure::Lost)?.0),
            _ => return Err(Failure::Lost("the worker that held its state has ended".into())),
        };
        let reply = ask(&mut worker, line, config.program.timeout).await;
        if matches!(reply, Ok(_) | Err(Failure::Raised(_))) {
            *process = Process::Running(worker);
        }
        reply
    }
}

impl Placement {
    pub(super) async fn send(&self, message: &Message<'_>) -> Result<Reply, Failure> {
        self.slot.send(&message.line(), &self.workers.config).await
    }
}

impl Drop for Placement {
    fn drop(&mut self) {
        let (workers, slot) = (self.workers.clone(), self.slot.clone());
        let line = Message::Close { states: [self.committed, self.accepted] }.line();
        slot.runs.fetch_sub(1, SeqCst);
        workers.freed.notify_one();
        // Without a runtime the program is ending, and the worker with it.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { drop(slot.send(&line, &workers.config).await) });
        }
    }
}

async fn load(config: &EnvironmentConfig) -> Result<(Worker, Loaded), String> {
    let (mut worker, _) = Worker::start(&config.program).await?;
    let loaded = prepare(&mut worker, &Message::Load { options: &config.options }, config).await?;
    Ok((worker, loaded))
}

/// For a message that comes before any run, and may take as long as starting does.
async fn prepare<T: DeserializeOwned>(
    worker: &mut Worker,
    message: &Message<'_>,
    config: &EnvironmentConfig,
) -> Result<T, String> {
    match ask(worker, &message.line(), config.program.timeout.max(MIN_START_TIMEOUT)).await {
        Ok(Ok(value)) => serde_json::from_value(value)
            .map_err(|cause| format!("its tools or tasks do not fit the protocol: {cause}")),
        Ok(Err(refusal)) => Err(refusal.message),
        Err(Failure::Raised(cause) | Failure::Broken(cause) | Failure::Lost(cause)) => Err(cause),
    }
}

async fn ask(worker: &mut Worker, line: &str, limit: Duration) -> Result<Reply, Failure> {
    match worker.exchange(line, Deadline::now() + limit, limit).await.map_err(Failure::Broken)? {
        FromWorker::Return { value } => Ok(Ok(value)),
        FromWorker::Refusal(refusal) => allowed(refusal).map(Err).map_err(Failure::Raised),
        FromWorker::Error { message } => Err(Failure::Raised(message)),
        FromWorker::Ready(_) | FromWorker::Request(_) => {
            Err(Failure::Broken("it answered with neither `return`, `refusal` nor `error`".into()))
        }
    }
}
