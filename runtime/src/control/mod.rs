//! What `asof serve` adds to the gateway: it opens runs on request, and watches each to its grade.

mod bodies;
mod leaks;
mod openapi;
mod routes;

use std::{collections::HashMap, sync::Arc, time::Duration};

use asof_gateway::{OpenError, Run, RunSpec};
use asof_policies::RunId;
use asof_scorer::score;
use asof_sim_services::LeakChecker;
use asof_store::{Database, StoreError};
use asof_tasks::{grade, unscored};
use asof_trace::{Body, Code, Ending, Entry, Isolation, Label, Refusal};
use bodies::{NewRun, OpenRun, RunStatus};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::harness::Harness;

/// How long an agent has, after the endpoint, to report its usage.
const LINGER: Duration = Duration::from_secs(3);

/// The state behind the control routes.
pub(crate) struct Control {
    pub(crate) harness: Harness,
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
    /// Someone is waiting for the result.
    wanted: CancellationToken,
    graded: CancellationToken,
}

impl Control {
    pub(crate) async fn new(
        harness: Harness,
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
        Ok(Self { harness, leak_checker, url, token, idle_timeout, max_runs, registry, reset_turn })
    }

    /// Grades every open run, and says how many runs in all have ended in error.
    pub(crate) async fn stop(&self, ending: &Ending) -> usize {
        self.registry.lock().stopping = true;
        loop {
            let (watched, opening): (Vec<_>, _) = {
                let registry = self.registry.lock();
                (registry.watched.values().cloned().collect(), registry.opening)
            };
            if watched.is_empty() && opening == 0 {
                return self.registry.lock().errors;
            }
            watched.iter().for_each(|watched| watched.run.end(ending.clone()));
            futures_util::future::join_all(watched.iter().map(Watched::result)).await;
            tokio::task::yield_now().await;
        }
    }

    /// [`Self::open`] sets its trial.
    fn run_spec(&self, asked: NewRun) -> Result<RunSpec, Refusal> {
        let (suite, brief_options) = (&self.harness.suite, self.harness.brief_options());
        let invalid = |message: &str| Code::InvalidArguments.because(message);
        match asked {
            NewRun { task_id: Some(id), trial: _, actor: None, as_of: None } => {
                let task =
                    suite.task(&id).map_err(|cause| Code::NotFound.because(cause.to_string()))?;
                if !task.suits(brief_options.mode) {
                    return Err(invalid("this task needs tools, and the server's mode gives none"));
                }
                task.run_spec(&suite.world, 0, brief_options).map_err(internal)
            }
            NewRun { task_id: None, trial: None, actor: Some(actor), as_of: Some(as_of) } => {
                let viewpoint =
                    suite.instant(&as_of).and_then(|as_of| suite.viewpoint(&actor, as_of));
                let viewpoint = viewpoint.map_err(|cause| invalid(&cause.to_string()))?;
                Ok(unscored(&suite.world, viewpoint, self.harness.max_calls))
            }
            _ => {
                Err(invalid("give either `task_id` (and perhaps `trial`), or `actor` and `as_of`"))
            }
        }
    }

    /// Gives the run and its trial: `asked_trial`, or else the task's next. A refusal uses none.
    async fn open(
        self: Arc<Self>,
        mut spec: RunSpec,
        asked_trial: Option<u32>,
    ) -> Result<(Arc<Run>, u32), Refusal> {
        let is_reset = self.harness.gateway.settings().isolation == Isolation::Reset;
        let _turn = if is_reset { Some(self.reset_turn.lock().await) } else { None };
        let next_before = {
            let mut registry = self.registry.lock();
            let is_full = |open: usize| open + registry.opening >= self.max_runs;
            if registry.stopping {
                return Err(Code::Unavailable.because("the server is stopping"));
            }
            if is_full(registry.watched.len())
                && is_full(registry.watched.values().filter(|w| !w.run.has_ended()).count())
            {
                return Err(Code::RateLimited
                    .because("as many runs are open as --max-runs allows: finish one"));
            }
            registry.opening += 1;
            spec.brief.task_id.clone().map(|task| {
                let next = registry.next_trial.entry(task.clone()).or_default();
                spec.trial = asked_trial.unwrap_or(*next);
                (task, std::mem::replace(next, spec.trial.saturating_add(1).max(*next)))
            })
        };
        let trial = spec.trial;
        let opened = self.harness.gateway.open(spec).await;
        let mut registry = self.registry.lock();
        registry.opening -= 1;
        let run = opened.map_err(|cause| match cause {
            OpenError::Occupied => {
                registry.next_trial.extend(next_before);
                Code::Conflict.because(cause.to_string())
            }
            other => internal(other),
        })?;
        let watched = Watched {
            run: run.clone(),
            wanted: CancellationToken::new(),
            graded: CancellationToken::new(),
        };
        registry.watched.insert(run.id().clone(), watched.clone());
        tokio::spawn(self.clone().watch(watched));
        Ok((run, trial))
    }

    async fn watch(self: Arc<Self>, Watched { run, wanted, graded }: Watched) {
        while !run.has_ended() {
            match self.idle_timeout.checked_sub(run.idle_for()).filter(|left| !left.is_zero()) {
                Some(left) => drop(tokio::time::timeout(left, run.ended()).await),
                None => run.end(Ending::Idle),
            }
        }
        tokio::join!(run.settle(), wanted.run_until_cancelled(tokio::time::sleep(LINGER)));
        // Boxed, so that each of thousands of open runs does not carry the space for it.
        let result = Box::pin(grade(&self.harness.gateway, &run)).await;
        let failed = result
            .inspect_err(|cause| tracing::error!("{cause:#}"))
            .map_or(true, |r| r.label == Some(Label::Error));
        let mut registry = self.registry.lock();
        registry.errors += usize::from(failed);
        registry.watched.remove(run.id());
        graded.cancel();
    }

    fn watched(&self, id: &str) -> Option<Watched> {
        self.registry.lock().watched.get(id).cloned()
    }

    async fn trace(&self, id: &str) -> Result<Vec<Entry>, Refusal> {
        self.entries(id, Database::trace).await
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

    /// The run's result, or its state while it is open. It is graded now, if it has ended.
    async fn state(&self, id: &str) -> Result<RunStatus, Refusal> {
        if let Some(watched) = self.watched(id).filter(|watched| watched.run.has_ended()) {
            watched.result().await;
        }
        self.status(id).await
    }

    /// The same, without closing the run to usage or waiting for it to settle.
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
    async fn result(&self) {
        self.wanted.cancel();
        self.graded.cancelled().await;
    }
}

fn internal(cause: impl std::fmt::Display) -> Refusal {
    tracing::error!("{cause}");
    Code::Internal.because(cause.to_string())
}
