//! Where there are no namespaces, Landlock or subreapers: the agent leads a process group.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, ChildStderr, ChildStdout, Command};

use super::{Ending, Exit, Killed, Launch, Level, Network, Routes};

pub(super) struct Confinement;

impl Confinement {
    pub(super) fn choose(_: Level, network: Network, _: &[PathBuf]) -> anyhow::Result<Self> {
        ensure!(network == Network::Open, "`--network gateway-only` needs Linux");
        Ok(Self)
    }

    /// Even `descendants` is open: a process can leave its group.
    pub(super) fn routes(&self) -> Routes {
        Routes::new("process_group", |_| false)
    }

    pub(super) async fn start(
        &self,
        launch: Launch,
    ) -> anyhow::Result<(Family, ChildStdout, ChildStderr)> {
        // Nothing is hidden or cut off here, so there is nothing to let through.
        let Launch { command, env, unset, out: _out, readable: _readable, gateway: _gateway } =
            launch;
        let (program, arguments) = command.split_first().context("the command is empty")?;
        let mut agent = unset
            .iter()
            .fold(&mut Command::new(program), |command, name| command.env_remove(name))
            .args(arguments)
            .envs(env)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let pid = agent.id().context("the agent has no process id")?;
        let (stdout, stderr) =
            agent.stdout.take().zip(agent.stderr.take()).context("the agent has no pipes")?;
        let command =
            Path::new(program).file_name().unwrap_or(program).to_string_lossy().into_owned();
        Ok((
            Family {
                group: Group(Pid::from_raw(pid.cast_signed())),
                agent,
                leader: Killed { pid, command },
            },
            stdout,
            stderr,
        ))
    }
}

/// Killed when dropped.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(self.0, Signal::SIGKILL);
    }
}

pub(super) struct Family {
    group: Group,
    agent: Child,
    leader: Killed,
}

impl Family {
    pub(super) async fn exited(&mut self) -> Exit {
        self.agent.wait().await.map_or(Exit { code: None, signal: None }, exit)
    }

    pub(super) async fn end(self) -> Ending {
        let Self { group, mut agent, leader } = self;
        let exit = agent.try_wait().ok().flatten().map(exit);
        let killed = match exit {
            None => vec![leader],
            // There is no portable way to list a group's members, so one entry stands for them.
            Some(_) if killpg(group.0, None).is_ok() => {
                vec![Killed { command: "(process group)".into(), ..leader }]
            }
            Some(_) => Vec::new(),
        };
        drop(group);
        // The agent itself may have moved to another group.
        let _ = agent.kill().await;
        Ending { exit, killed, confirmed: false }
    }
}

fn exit(status: ExitStatus) -> Exit {
    Exit { code: status.code(), signal: status.signal() }
}
