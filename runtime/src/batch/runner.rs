//! Plays runs with an agent's process, for a batch or for `serve --play`.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use asof_confine::{ConfinementLevel, Launcher, Network};
use asof_gateway::{Listener, Run};
use asof_store::Database;
use asof_tasks::grade_as_it_stands;
use asof_trace::{AnswerFrom, Brief, Ending, RunResult};
use tokio_util::sync::CancellationToken;

use super::{
    AgentCommand, Outputs,
    hiding::{self, Hiding},
    originals,
};
use crate::harness::{Harness, ModelAccess};

/// What holds for each run.
pub(crate) struct RunPlan {
    pub(crate) answer_from: AnswerFrom,
    pub(crate) timeout_ms: u64,
}

/// What an agent's process may reach.
#[derive(Clone)]
pub(crate) struct Reach {
    pub(crate) confinement: ConfinementLevel,
    /// Uncovered, though confinement would hide them.
    pub(crate) shown: Vec<PathBuf>,
    pub(crate) network: Network,
}

/// What must be done for a [`Runner`] before its store is opened.
pub(crate) struct Site {
    command: Option<AgentCommand>,
    reach: Reach,
    outputs: Outputs,
    /// To be hidden.
    stores: Vec<PathBuf>,
}

/// How each run's process is started.
pub(super) struct Agent {
    pub(super) command: AgentCommand,
    pub(super) launcher: Launcher,
    pub(super) hiding: Hiding,
}

/// Takes open runs to their grades.
pub(crate) struct Runner {
    pub(super) harness: Arc<Harness>,
    pub(super) plan: RunPlan,
    /// `None` if the solutions are played.
    pub(super) agent: Option<Agent>,
    /// Holds each run's `ASOF_OUT`.
    pub(super) outputs: Outputs,
    pub(super) url: String,
    pub(super) address: SocketAddr,
    /// Cancelled by an interrupt, or by a failure of ours.
    pub(super) halt: CancellationToken,
}

impl Default for Reach {
    fn default() -> Self {
        Self { confinement: ConfinementLevel::Auto, shown: Vec::new(), network: Network::Open }
    }
}

impl Site {
    /// It checks before it writes, so that a mistyped command leaves no store behind.
    pub(crate) fn prepare(
        command: Option<&AgentCommand>,
        reach: Reach,
        model: &ModelAccess,
        store: &Path,
        take_outputs: fn(&Path) -> Result<Outputs>,
    ) -> Result<Self> {
        if let Some(command) = command {
            Launcher::check_program(&command.program())?;
        }
        if let Some(recording) = &model.replay {
            Database::read(recording).context("cannot --replay")?;
        }
        let outputs = take_outputs(store)?;
        let confined = command.filter(|_| reach.confinement != ConfinementLevel::None);
        let stores = confined.map(|command| hiding::stores_near(store, command));
        let mut stores = stores.unwrap_or_default();
        stores.extend(model.replay.clone());
        Ok(Self { command: command.cloned(), reach, outputs, stores })
    }
}

impl Runner {
    pub(crate) fn new(
        Site { command, reach, outputs, stores }: Site,
        harness: Arc<Harness>,
        plan: RunPlan,
        listener: &Listener,
        interrupt: &CancellationToken,
    ) -> Result<Self> {
        let agent = command.map(|command| {
            let hiding = Hiding::new(&harness.suite, &command, stores, &outputs, &reach.shown)?;
            let (level, network) = (reach.confinement, reach.network);
            let launcher = Launcher::new(level, network, &hiding.concealment, command.folder())?;
            originals::ensure_safe(&harness.suite, &command, &launcher, level)?;
            anyhow::Ok(Agent { command, launcher, hiding })
        });
        Ok(Self {
            agent: agent.transpose()?,
            outputs,
            url: listener.url().to_owned(),
            address: listener.address(),
            halt: interrupt.child_token(),
            harness,
            plan,
        })
    }

    /// Starts the agent, unless the run has ended, and grades the run.
    pub(crate) async fn play(&self, run: &Arc<Run>, brief: &Brief) -> Result<RunResult> {
        if let Some(agent) = self.agent.as_ref().filter(|_| !run.has_ended())
            && let Err(cause) = self.start(agent, run, brief).await
        {
            run.end(Ending::Failed { cause: format!("{cause:#}") });
        }
        // An interrupt does not wait for the real clock. A batch then makes the run again on resume.
        if self.halt.run_until_cancelled(run.settle()).await.is_none() {
            run.dismiss().await;
        }
        grade_as_it_stands(&self.harness.gateway, run).await
    }

    /// Call this once the last run has been graded, if the runner may not be dropped.
    pub(crate) fn close(&self) {
        self.outputs.release();
    }
}
