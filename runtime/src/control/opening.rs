//! Opens the runs that `POST /v1/runs` asks for, within `--max-runs`, and numbers their trials.

use std::sync::Arc;

use asof_gateway::{OpenError, Run, RunSpec};
use asof_tasks::{Task, unscored};
use asof_trace::{Brief, Code, Isolation, Refusal};

use super::{Control, Watched, bodies::NewRun, fork_refusal, internal};

impl Control {
    /// `is_briefed` traces a call of `get_brief`, except in a fork, which must stay like its parent.
    pub(super) async fn open(
        self: Arc<Self>,
        asked: NewRun,
        is_briefed: bool,
    ) -> Result<Arc<Run>, Refusal> {
        let suite = &self.harness.suite;
        let invalid = |message: &str| Code::InvalidArguments.because(message);
        match asked {
            NewRun { task_id: Some(id), trial, actor: None, as_of: None, fork: None } => {
                self.start(self.spec(self.task(&id)?)?, trial, is_briefed, None).await
            }
            NewRun {
                task_id: None,
                trial: None,
                actor: Some(actor),
                as_of: Some(as_of),
                fork: None,
            } => {
                let viewpoint =
                    suite.instant(&as_of).and_then(|as_of| suite.viewpoint(&actor, as_of));
                let viewpoint = viewpoint.map_err(|cause| invalid(&cause.to_string()))?;
                let spec = unscored(&suite.world, viewpoint, self.harness.max_calls);
                self.start(spec, None, is_briefed, None).await
            }
            NewRun { task_id: None, trial: None, actor: None, as_of: None, fork: Some(id) } => {
                let parent = self.ungraded(&id).await?;
                self.reserve_place()?;
                self.take_place(self.harness.gateway.fork(&parent.run).await, None)
            }
            _ => Err(invalid(
                "give either `task_id` (and perhaps `trial`), or `actor` and `as_of`, or `fork`",
            )),
        }
    }

    pub(super) fn task(&self, id: &str) -> Result<&Task, Refusal> {
        self.harness.suite.task(id).map_err(|cause| Code::NotFound.because(cause.to_string()))
    }

    pub(super) fn spec(&self, task: &Task) -> Result<RunSpec, Refusal> {
        let brief_options = self.harness.brief_options();
        let invalid = |message: &str| Code::InvalidArguments.because(message);
        if !task.suits(brief_options.mode) {
            return Err(invalid("this task needs tools, and the server's mode gives none"));
        }
        task.ensure_sound().map_err(|cause| invalid(&cause.to_string()))?;
        Ok(task.run_spec(&self.harness.suite.world, 0, brief_options))
    }

    /// The run's trial is `asked_trial`, or else the task's next. A refusal uses none.
    pub(super) async fn start(
        self: &Arc<Self>,
        mut spec: RunSpec,
        asked_trial: Option<u32>,
        is_briefed: bool,
        to_play: Option<Box<Brief>>,
    ) -> Result<Arc<Run>, Refusal> {
        let is_reset = self.harness.gateway.settings().isolation == Isolation::Reset;
        let _turn = if is_reset { Some(self.reset_turn.lock().await) } else { None };
        self.reserve_place()?;
        let next_before = spec.brief.task_id.clone().map(|task| {
            let mut registry = self.registry.lock();
            let next = registry.next_trial.entry(task.clone()).or_default();
            spec.trial = asked_trial.unwrap_or(*next);
            (task, std::mem::replace(next, spec.trial.saturating_add(1).max(*next)))
        });
        let opened = self.harness.gateway.open_with(spec, is_briefed).await;
        if let Err(OpenError::Occupied) = opened {
            self.registry.lock().next_trial.extend(next_before);
        }
        self.take_place(opened, to_play)
    }

    /// [`Self::take_place`] must follow.
    fn reserve_place(&self) -> Result<(), Refusal> {
        let mut registry = self.registry.lock();
        let is_full = |open: usize| open + registry.opening >= self.max_runs;
        if registry.stopping {
            return Err(Code::Unavailable.because("the server is stopping"));
        }
        if is_full(registry.watched.len())
            && is_full(registry.watched.values().filter(|w| !w.run.has_ended()).count())
        {
            return Err(
                Code::RateLimited.because("as many runs are open as --max-runs allows: finish one")
            );
        }
        registry.opening += 1;
        Ok(())
    }

    /// Watches the run to its grade or, if it did not open, frees its place.
    fn take_place(
        self: &Arc<Self>,
        opened: Result<Arc<Run>, OpenError>,
        to_play: Option<Box<Brief>>,
    ) -> Result<Arc<Run>, Refusal> {
        let mut registry = self.registry.lock();
        registry.opening -= 1;
        let run = opened.map_err(|cause| match cause {
            OpenError::Occupied => Code::Conflict.because(cause.to_string()),
            OpenError::Fork(cause) => fork_refusal(&cause),
            other => internal(other),
        })?;
        let (wanted, graded, grade, peeked) = Default::default();
        let is_played = to_play.is_some();
        let watched = Watched { run: run.clone(), is_played, wanted, graded, grade, peeked };
        registry.watched.insert(run.id().clone(), watched.clone());
        // A played run's hosts are served by whoever starts its agent.
        let hosts = (!is_played).then(|| {
            self.harness.serve_hosts(&run).map_err(|cause| run.fail(format!("{cause:#}")))
        });
        let watching = self.clone().watch(watched, to_play);
        tokio::spawn(async move {
            watching.await;
            drop(hosts);
        });
        Ok(run)
    }
}
