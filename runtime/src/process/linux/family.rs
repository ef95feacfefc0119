//! The harness's hold on one agent and its descendants, through their supervisor.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, bail};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::time::timeout;

use super::channel::{Channel, Notice};
use super::relay::Relay;
use super::shim;
use crate::process::{Ending, Exit, Launch};

/// A process stuck in the kernel does not die even of SIGKILL, and must not hang the batch.
const SWEEP_LIMIT: Duration = Duration::from_secs(10);

/// Dropping this closes the channel, which is the order to sweep.
pub(in crate::process) struct Family {
    shim: Child,
    channel: Channel,
    exit: Option<Exit>,
    _relay: Option<Relay>,
}

impl Family {
    pub(super) async fn start(
        plan: &[u8],
        launch: Launch,
    ) -> anyhow::Result<(Self, ChildStdout, ChildStderr)> {
        let (mut command, socket) = shim::command()?;
        launch.unset.iter().fold(&mut command, |command, name| command.env_remove(name));
        let mut shim = Command::from(command)
            .args(launch.command)
            .envs(launch.env)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (stdout, stderr) =
            shim.stdout.take().zip(shim.stderr.take()).context("the shim has no pipes")?;
        let mut channel = Channel::open(socket, plan).await.context("cannot reach the shim")?;
        match channel.next().await {
            Some(Notice::Started) => {}
            Some(Notice::Failed(reason)) => bail!(reason),
            _ => bail!("the shim ended with {}", shim.wait().await?),
        }
        let relay = channel
            .take_attachment()
            .map(|listener| Relay::start(listener, launch.gateway))
            .transpose()?;
        Ok((Self { shim, channel, exit: None, _relay: relay }, stdout, stderr))
    }

    pub(in crate::process) async fn exited(&mut self) -> Exit {
        if let Some(exit) = self.exit {
            return exit;
        }
        *self.exit.insert(match self.channel.next().await {
            Some(Notice::Exited(exit)) => exit,
            // The supervisor has died, and the kernel kills the agent with it.
            _ => Exit { code: None, signal: Some(Signal::SIGKILL as i32) },
        })
    }

    pub(in crate::process) async fn end(self) -> Ending {
        let Self { mut shim, mut channel, exit, _relay } = self;
        // Not yet reaped, so the id cannot have passed to another process.
        let pid = shim.id().map(|pid| Pid::from_raw(pid.cast_signed()));
        channel.hang_up().await;
        if let Some(pid) = pid {
            // An unconfined agent may have stopped its supervisor.
            let _ = kill(pid, Signal::SIGCONT);
        }
        let mut ending = Ending { exit, killed: Vec::new(), confirmed: false };
        let sweep = async {
            while let Some(notice) = channel.next().await {
                match notice {
                    Notice::Exited(exit) => ending.exit = Some(exit),
                    Notice::Swept { killed, confirmed } => {
                        (ending.killed, ending.confirmed) = (killed, confirmed);
                        break;
                    }
                    Notice::Started | Notice::Failed(_) => {}
                }
            }
        };
        if let (Err(_), Some(pid)) = (timeout(SWEEP_LIMIT, sweep).await, pid) {
            let _ = killpg(pid, Signal::SIGKILL);
        }
        // Taking the namespaces down is slow, and the run need not wait for it.
        tokio::spawn(async move { shim.wait().await });
        ending
    }
}
