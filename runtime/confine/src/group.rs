//! The fallback for systems without namespaces, Landlock or subreapers: the agent leads its own
//! process group.

use std::{
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, ensure};
use asof_trace::{Exit, Killed, Routes};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};

use crate::{ConfinementLevel, Launch, Network, Termination};

/// No event tells that a process group has become empty.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Confines nothing. It has the same interface as the Linux type of this name.
pub(super) struct Confinement;

impl Confinement {
    pub(super) fn choose(
        _: ConfinementLevel,
        network: Network,
        _: &[PathBuf],
        _: &Path,
        _: impl Fn(String),
    ) -> anyhow::Result<Self> {
        ensure!(
            network == Network::Open,
            "`--network gateway-only` needs Linux; `--network open` runs without it"
        );
        Ok(Self)
    }

    pub(super) fn has_own_view(&self) -> bool {
        false
    }

    /// Reports every escape route as open, even `descendants`: a process can leave its group.
    pub(super) fn routes(&self) -> Routes {
        crate::routes::report("process_group", |_| false)
    }

    pub(super) async fn start(
        &self,
        launch: Launch,
        folder: &Path,
    ) -> anyhow::Result<(ProcessTree, ChildStdout, ChildStderr)> {
        // No path is hidden and the network is open, so the exceptions in `launch` are not needed.
        let Launch { command, env, unset, .. } = launch;
        let (program, arguments) = command.split_first().context("the command is empty")?;
        let mut agent = unset
            .iter()
            .fold(&mut Command::new(program), |command, name| command.env_remove(name))
            .args(arguments)
            .envs(env)
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let pid = agent.id().context("the agent has no process id")?;
        let group = ProcessGroup(Pid::from_raw(pid.cast_signed()));
        let watcher = group.watcher().context("cannot start /bin/sh")?;
        let (stdout, stderr) =
            agent.stdout.take().zip(agent.stderr.take()).context("the agent has no pipes")?;
        let command =
            Path::new(program).file_name().unwrap_or(program).to_string_lossy().into_owned();
        Ok((
            ProcessTree { group, _watcher: watcher, agent, leader: Killed { pid, command } },
            stdout,
            stderr,
        ))
    }
}

/// A process group that is killed when this value is dropped.
struct ProcessGroup(Pid);

impl ProcessGroup {
    /// A process that kills the group when its stdin closes, as it does if the harness is killed.
    fn watcher(&self) -> std::io::Result<Child> {
        Command::new("/bin/sh")
            .args(["-c", r#"read line; kill -s KILL -- "-$0""#, &self.0.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = killpg(self.0, Signal::SIGKILL);
    }
}

/// A running agent, and those of its descendants that stay in its process group.
pub(super) struct ProcessTree {
    group: ProcessGroup,
    _watcher: Child,
    agent: Child,
    leader: Killed,
}

impl ProcessTree {
    pub(super) async fn exited(&mut self) -> Exit {
        self.agent.wait().await.map_or(Exit { code: None, signal: None }, exit)
    }

    pub(super) async fn all_exited(&mut self) {
        self.exited().await;
        while killpg(self.group.0, None).is_ok() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    pub(super) async fn end(self) -> Termination {
        let Self { group, _watcher, mut agent, leader } = self;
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
        Termination { exit, killed, confirmed: false, replaced_links: Vec::new() }
    }
}

fn exit(status: ExitStatus) -> Exit {
    Exit { code: status.code(), signal: status.signal() }
}
