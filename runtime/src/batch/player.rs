//! Who makes the calls of a batch's runs.

use std::{sync::Arc, time::Duration};

use asof_gateway::Run;
use asof_tasks::{Task, send};
use asof_trace::Ending;
use tokio_util::sync::CancellationToken;

use super::command::AgentCommand;

const SOLUTIONS: &str = "solutions";

/// An agent, or the tasks' own solutions.
pub(crate) enum Player {
    Agent(AgentCommand),
    /// No process is started.
    Solutions,
}

impl Player {
    pub(super) fn command(&self) -> Option<&AgentCommand> {
        match self {
            Self::Agent(command) => Some(command),
            Self::Solutions => None,
        }
    }

    /// A name for a batch that was given none.
    pub(super) fn name(&self) -> String {
        self.command().map_or(SOLUTIONS.into(), AgentCommand::name)
    }

    /// Tells its batches from those of any other player.
    pub(super) fn digest(&self) -> String {
        self.command().map_or(SOLUTIONS.into(), AgentCommand::digest)
    }
}

/// Takes the run to its endpoint with the task's reference calls.
pub(super) async fn play_solution(
    run: &Arc<Run>,
    task: &Task,
    timeout: Duration,
    halt: &CancellationToken,
) {
    let calls = task.reference_calls();
    let played = halt.run_until_cancelled(tokio::time::timeout(timeout, send(run, &calls))).await;
    run.end(match played {
        Some(Ok(())) => Ending::Exited,
        Some(Err(_)) => Ending::TimedOut,
        None => Ending::Interrupted,
    });
}
