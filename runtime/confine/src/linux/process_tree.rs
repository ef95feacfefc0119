//! The harness's handle on one agent and its descendants, which it controls through their
//! supervisor.

use std::{path::Path, process::Stdio, time::Duration};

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
    resolver::Resolver,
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
    /// As far as the supervisor has told it.
    ending: Termination,
    /// The supervisor has no more to say.
    is_over: bool,
    _relays: Vec<Relay>,
    _resolver: Option<Resolver>,
}

impl ProcessTree {
    pub(super) async fn start(
        config: &ShimConfig,
        launch: Launch,
        folder: &Path,
    ) -> anyhow::Result<(Self, ChildStdout, ChildStderr)> {
        let (mut command, socket) = shim::command()?;
        launch.unset.iter().fold(&mut command, |command, name| command.env_remove(name));
        let mut shim = Command::from(command)
            .args(launch.command)
            .envs(launch.env)
            .current_dir(folder)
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
        let mut sockets = channel.take_attachments().into_iter();
        let relays = (ports.zip(&mut sockets))
            .map(|(port, listener)| Relay::start(listener, port.outside))
            .collect::<Result<_, _>>()?;
        let (ending, _resolver) =
            (Termination::default(), sockets.next().map(Resolver::start).transpose()?);
        Ok((
            Self { shim, channel, ending, is_over: false, _relays: relays, _resolver },
            stdout,
            stderr,
        ))
    }

    /// Takes in the supervisor's next message. Cancel-safe.
    async fn listen(&mut self) {
        match self.channel.next().await {
            Some(ShimMessage::Exited(exit)) => self.ending.exit = Some(exit),
            Some(ShimMessage::CleanedUp { killed, confirmed, replaced_links }) => {
                self.ending =
                    Termination { exit: self.ending.exit, killed, confirmed, replaced_links };
                self.is_over = true;
            }
            Some(ShimMessage::Started | ShimMessage::Failed(_)) => {}
            None => self.is_over = true,
        }
    }

    async fn listen_to_the_end(&mut self) {
        while !self.is_over {
            self.listen().await;
        }
    }

    pub(crate) async fn exited(&mut self) -> Exit {
        while self.ending.exit.is_none() && !self.is_over {
            self.listen().await;
        }
        // If the supervisor has died, the kernel kills the agent with it.
        *self.ending.exit.get_or_insert(Exit { code: None, signal: Some(Signal::SIGKILL as i32) })
    }

    /// The supervisor ends by itself once the last descendant is gone.
    pub(crate) async fn all_exited(&mut self) {
        self.exited().await;
        self.listen_to_the_end().await;
    }

    pub(crate) async fn end(mut self) -> Termination {
        // Not yet reaped, so the id cannot have passed to another process.
        let pid = self.shim.id().map(|pid| Pid::from_raw(pid.cast_signed()));
        self.channel.request_cleanup().await;
        if let Some(pid) = pid {
            // An unconfined agent may have stopped its supervisor.
            let _ = kill(pid, Signal::SIGCONT);
        }
        if let (Err(_), Some(pid)) = (timeout(CLEANUP_TIMEOUT, self.listen_to_the_end()).await, pid)
        {
            let _ = killpg(pid, Signal::SIGKILL);
        }
        let Self { mut shim, ending, .. } = self;
        // Taking the namespaces down is slow, and the run need not wait for it.
        tokio::spawn(async move { shim.wait().await });
        ending
    }
}
