//! An environment's workers. Each run has one to itself, from its first call to its grade.

use std::{sync::Arc, time::Duration};

use asof_gateway::{Reply, TaskListing};
use serde::de::DeserializeOwned;
use tokio::{sync::Semaphore, time::Instant as Deadline};

use super::{
    EnvironmentConfig,
    protocol::{ACCEPTED, COMMITTED, Loaded, Message},
};
use crate::{
    Sources,
    protocol::{FromWorker, allowed},
    spawner::{Spawner, returned},
    worker::Worker,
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
    spawner: Arc<Spawner>,
    /// How many may work at once.
    turns: Semaphore,
}

/// One run's worker. Dropping it closes the run's states, and ends the process.
pub(super) struct RunWorker {
    workers: Arc<Workers>,
    worker: Option<Worker>,
}

impl Workers {
    /// Loads the code. An error says why that failed.
    pub(super) async fn start(
        EnvironmentConfig { program, options, max_busy }: EnvironmentConfig,
    ) -> Result<(Arc<Self>, Loaded, TaskListing, Sources), String> {
        let (mut first, _) = Worker::start(&program).await?;
        let (load, limit) = (Message::Load { options: &options }.line(), program.start_timeout());
        let loaded: Loaded = prepare(&mut first, &load, limit).await?;
        let listing = prepare(&mut first, &Message::List.line(), limit).await?;
        let sources = Sources::read(&program, &loaded.files, true);
        let spawner = Spawner::new(program, Some(load), sources.clone(), first).await?;
        let turns = Semaphore::new(max_busy.unwrap_or(Semaphore::MAX_PERMITS));
        Ok((Arc::new(Self { spawner, turns }), loaded, listing, sources))
    }

    pub(super) async fn spawn(self: &Arc<Self>) -> Result<RunWorker, Failure> {
        let worker = self.spawner.spawn().await.map_err(Failure::Lost)?;
        Ok(RunWorker { workers: self.clone(), worker: Some(worker) })
    }
}

impl RunWorker {
    pub(super) async fn send(&mut self, message: &Message<'_>) -> Result<Reply, Failure> {
        let Workers { spawner, turns } = &*self.workers;
        let _turn = turns.acquire().await;
        // It stays `None` unless the exchange ends in good order, even if this future is dropped.
        let Some(mut worker) = self.worker.take().filter(|worker| !worker.has_ended()) else {
            return Err(Failure::Lost("the worker that held its state has ended".into()));
        };
        let deadline = Deadline::now() + spawner.config.timeout;
        let answered = spawner.exchange(&mut worker, &message.line(), deadline).await;
        let reply = match answered.map_err(Failure::Broken)? {
            FromWorker::Refusal(refusal) => allowed(refusal).map(Err).map_err(Failure::Raised),
            FromWorker::Error { message } => Err(Failure::Raised(message)),
            other => Ok(Ok(returned(other).map_err(Failure::Broken)?)),
        };
        self.worker = Some(worker);
        reply
    }
}

impl Drop for RunWorker {
    fn drop(&mut self) {
        // Without a runtime the program is ending, and the worker with it.
        if let (Some(mut worker), Ok(runtime)) =
            (self.worker.take(), tokio::runtime::Handle::try_current())
        {
            let line = Message::Close { states: [COMMITTED, ACCEPTED] }.line();
            let limit = self.workers.spawner.config.timeout;
            runtime.spawn(async move { drop(worker.ask(&line, limit).await) });
        }
    }
}

/// For a message that comes before any run.
async fn prepare<T: DeserializeOwned>(
    worker: &mut Worker,
    line: &str,
    limit: Duration,
) -> Result<T, String> {
    serde_json::from_value(returned(worker.ask(line, limit).await?)?)
        .map_err(|cause| format!("its tools or tasks do not fit the protocol: {cause}"))
}
