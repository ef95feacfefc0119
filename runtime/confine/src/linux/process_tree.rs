//! The harness's handle on one agent and its descendants, which it controls through their
//! supervisor.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, bail};
use asof_trace::Exit;
use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use tokio::{
    process::{Child, ChildStderr, ChildStdout, Command},
    time::timeout,
};

use super::{
    channel::{self, ShimChannel, ShimMessage},
    plan::ShimConfig,
    relay::Relay,
    shim,
};
use crate::{Launch, Termination};

/// A process stuck in the kernel does not die even of SIGKILL, and must not hang the batch.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(10);

/// A running agent and its descendants. Dropping this closes the channel, which makes the
/// supervisor kill them all.
pub(crate) struct ProcessTree {
    shim: Child,
    channel: ShimChannel,
    exit: Option<Exit>,
    _relays: Vec<Relay>,
}

impl ProcessTree {
    pub(super) async fn start(
        config: &ShimConfig,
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
        let mut channel = ShimChannel::open(socket, &channel::line(config)?)
            .await
            .context("cannot reach the shim")?;
        match channel.next().await {
            Some(ShimMessage::Started) => {}
            Some(ShimMessage::Failed(reason)) => bail!(reason),
            _ => bail!("the shim ended with {}", shim.wait().await?),
        }
        let ports = config.network.iter().flat_map(|network| &network.ports);
        let relays = (channel.take_attachments().into_iter().zip(ports))
            .map(|(listener, port)| Relay::start(listener, port.outside))
            .collect::<Result<_, _>>()?;
        Ok((Self { shim, channel, exit: None, _relays: relays }, stdout, stderr))
    }

    pub(crate) async fn exited(&mut self) -> Exit {
        if let Some(exit) = self.exit {
            return exit;
        }
        *self.exit.insert(match self.channel.next().await {
            Some(ShimMessage::Exited(exit)) => exit,
            // The supervisor has died, and the kernel kills the agent with it.
            _ => Exit { code: None, signal: Some(Signal::SIGKILL as i32) },
        })
    }

    pub(crate) async fn end(self) -> Termination {
        let Self { mut shim, mut channel, exit, _relays } = self;
        // Not yet reaped, so the id cannot have passed to another process.
        let pid = shim.id().map(|pid| Pid::from_raw(pid.cast_signed()));
        channel.request_cleanup().await;
        if let Some(pid) = pid {
            // An unconfined agent may have stopped its supervisor.
            let _ = kill(pid, Signal::SIGCONT);
        }
        let mut ending =
            Termination { exit, killed: Vec::new(), confirmed: false, replaced_links: Vec::new() };
        let cleanup = async {
            while let Some(message) = channel.next().await {
                match message {
                    ShimMessage::Exited(exit) => ending.exit = Some(exit),
                    ShimMessage::CleanedUp { killed, confirmed, replaced_links } => {
                        ending.replaced_links = replaced_links;
                        (ending.killed, ending.confirmed) = (killed, confirmed);
                        break;
                    }
                    ShimMessage::Started | ShimMessage::Failed(_) => {}
                }
            }
        };
        if let (Err(_), Some(pid)) = (timeout(CLEANUP_TIMEOUT, cleanup).await, pid) {
            let _ = killpg(pid, Signal::SIGKILL);
        }
        // Taking the namespaces down is slow, and the run need not wait for it.
        tokio::spawn(async move { shim.wait().await });
        ending
    }
}
