//! What `asof serve` adds to the gateway: it opens runs on request, and watches each to its grade.

mod bodies;
mod leaks;
mod openapi;
mod opening;
mod played;
mod playing;
mod routes;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use asof_gateway::{ForkError, Run};
use asof_policies::RunId;
use asof_scorer::{Progress, score};
use asof_sim_services::LeakChecker;
use asof_store::{Database, StoreError};
use asof_tasks::grade_after;
use asof_trace::{Body, Brief, Code, Ending, Entry, Label, Refusal, RunResult};
use bodies::{OpenRun, RunStatus};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{batch::Runner, harness::Harness};

/// How long an agent has, after the endpoint, to report its usage.
const LINGER: Duration = Duration::from_secs(3);

/// The state behind the control routes.
pub(crate) struct Control {
    pub(crate) harness: Arc<Harness>,
    /// Only with `--play`.
    runner: Option<Runner>,
    leak_checker: LeakChecker,
    url: String,
    token: blake3::Hash,
    idle_timeout: Duration,
    max_runs: usize,
    registry: Mutex<Registry>,
    /// Under `--isolation reset` runs are opened one by one, so that one which finds the layer
    /// occupied can give its trial back.
    reset_turn: tokio::sync::Mutex<()>,
}

/// The runs that have been opened, and not graded yet.
#[derive(Default)]
struct Registry {
    watched: HashMap<RunId, Watched>,
    /// Runs that have a place, but have not been opened yet.
    opening: usize,
    next_trial: HashMap<String, u32>,
    errors: usize,
    stopping: bool,
}

#[derive(Clone)]
struct Watched {
    run: Arc<Run>,
    /// Its agent is started here, and an interrupt ends both.
    is_played: bool,
    /// Someone is waiting for the result.
    wanted: CancellationToken,
    graded: CancellationToken,
    /// Set before `graded` is cancelled, unless the store failed.
    grade: Arc<OnceLock<RunResult>>,
    /// What peeks have read of the run, and up to which position in the store.
    peeked: Arc<tokio::sync::Mutex<(Progress, i64)>>,
}

impl Control {
    pub(crate) async fn new(
        harness: Arc<Harness>,
        runner: Option<Runner>,
        url: &str,
        token: &str,
        idle_timeout: Duration,
        max_runs: usize,
    ) -> Result<Self, StoreError> {
        // Otherwise a run would count as a retry of an earlier server's run, and replace its error.
        let next_trial = harness.gateway.store().read(Database::next_trials).await?;
        let registry = Mutex::new(Registry { next_trial, ..Registry::default() });
        let (url, token) = (url.to_owned(), blake3::hash(token.as_bytes()));
        let reset_turn = tokio::sync::Mutex::default();
        let leak_checker = LeakChecker::new(harness.suite.world.clone());
        Ok(Self {
            harness,
            runner,
            leak_checker,
            url,
            token,
            idle_timeout,
            max_runs,
            registry,
            reset_turn,
        })
    }

    /// Grades every open run, and says how many runs in all have ended in error, apart from forks.
    pub(crate) async fn stop(&self, ending: &Ending) -> usize {
        self.registry.lock().stopping = true;
        loop {
            let (watched, opening): (Vec<_>, _) = {
                let registry = self.registry.lock();
                (registry.watched.values().cloned().collect(), registry.opening)
            };
            if watched.is_empty() && opening == 0 {
                self.runner.iter().for_each(Runner::close);
                return self.registry.lock().errors;
            }
            let served = watched.iter().filter(|one| !one.is_played);
            futures_util::future::join_all(served.map(|one| one.run.finish(ending.clone()))).await;
            futures_util::future::join_all(watched.iter().map(Watched::result)).await;
            tokio::task::yield_now().await;
        }
    }

    /// Grades a run whose agent someone else has started, once it has ended.
    async fn await_agent(
        &self,
        Watched { run, wanted, .. }: &Watched,
    ) -> anyhow::Result<RunResult> {
        while !run.has_ended() {
            match self.idle_timeout.checked_sub(run.idle_for()).filter(|left| !left.is_zero()) {
                Some(left) => drop(tokio::time::timeout(left, run.ended()).await),
                None => run.finish(Ending::Idle).await,
            }
        }
        // Its time runs from here, so settling counts towards it.
        let linger = wanted.run_until_cancelled(tokio::time::sleep(LINGER));
        // Boxed, so that each of thousands of open runs does not carry the space for it.
        Box::pin(grade_after(&self.harness.gateway, run, linger)).await
    }

    /// With a brief, the config's agent is started on it.
    async fn watch(self: Arc<Self>, watched: Watched, to_play: Option<Box<Brief>>) {
        let Watched { run, graded, .. } = &watched;
        let result = match self.runner.as_ref().zip(to_play) {
            Some((runner, brief)) => Box::pin(runner.play(run, &brief)).await,
            None => self.await_agent(&watched).await,
        };
        let failed = result
            .map(|result| watched.grade.get_or_init(|| result))
            .inspect_err(|cause| tracing::error!("{cause:#}"))
            .map_or(true, |r| r.label == Some(Label::Error) && r.forked_from.is_none());
        let mut registry = self.registry.lock();
        registry.errors += usize::from(failed);
        registry.watched.remove(run.id());
        graded.cancel();
    }

    fn watched(&self, id: &str) -> Option<Watched> {
        self.registry.lock().watched.get(id).cloned()
    }

    /// The run, unless it has been graded.
    async fn ungraded(&self, id: &str) -> Result<Watched, Refusal> {
        match self.watched(id) {
            Some(watched) => Ok(watched),
            None => Err(self.status(id).await.err().unwrap_or(fork_refusal(&ForkError::Ended))),
        }
    }

    /// The result that the run would get if it were finished now.
    async fn peek(self: Arc<Self>, id: String) -> Result<RunResult, Refusal> {
        let Watched { run, peeked, .. } = self.ungraded(&id).await?;
        let (progress, position) = &mut *peeked.lock().await;
        let peek = run.peek(*position).await.map_err(|cause| fork_refusal(&cause))?;
        peek.stored.into_iter().for_each(|entry| progress.add(entry));
        *position = peek.position;
        progress.score(&peek.ending).ok_or_else(|| internal("the run's start is lost"))
    }

    async fn entries(
        &self,
        id: &str,
        read: fn(&Database, &str) -> Result<Vec<Entry>, StoreError>,
    ) -> Result<Vec<Entry>, Refusal> {
        let (store, run) = (self.harness.gateway.store(), id.to_owned());
        let trace = store.read(move |database| read(database, &run)).await.map_err(internal)?;
        if trace.is_empty() {
            Err(Code::NotFound.because(format!("there is no run `{id}`")))
        } else {
            Ok(trace)
        }
    }

    /// Ends the run, unless it has ended, and has it graded now.
    async fn end(&self, id: &str, ending: Ending) -> Result<RunStatus, Refusal> {
        if let Some(watched) = self.watched(id) {
            watched.run.finish(ending).await;
            if let Some(result) = watched.result().await {
                return Ok(RunStatus::Graded(result.clone().into()));
            }
        }
        self.status(id).await
    }

    /// The run's result, or its state while it is open. It neither closes the run to usage nor waits.
    async fn status(&self, id: &str) -> Result<RunStatus, Refusal> {
        let open = self.watched(id).is_some_and(|watched| !watched.run.has_settled());
        let trace = self.entries(id, |database, run| Ok(database.outline(run)?.entries)).await?;
        match trace.first().map(|entry| &entry.body) {
            Some(Body::Start(start)) if open => Ok(RunStatus::Open(OpenRun::new(id, start))),
            _ => score(&trace)
                .map(|result| RunStatus::Graded(result.into()))
                .ok_or_else(|| internal("the run's start is lost")),
        }
    }
}

impl Watched {
    async fn result(&self) -> Option<&RunResult> {
        self.wanted.cancel();
        self.graded.cancelled().await;
        self.grade.get()
    }
}

fn fork_refusal(cause: &ForkError) -> Refusal {
    let code = match cause {
        ForkError::Needs(_) | ForkError::TooDeep => Code::InvalidArguments,
        ForkError::Ended => Code::RunFinished,
        ForkError::Busy => Code::Conflict,
        ForkError::Store(_) | ForkError::Entry(_) => return internal(cause),
    };
    code.because(cause.to_string())
}

fn internal(cause: impl std::fmt::Display) -> Refusal {
    tracing::error!("{cause}");
    Code::Internal.because(cause.to_string())
}
