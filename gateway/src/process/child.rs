//! A child process that ends with this one, along with the processes that it starts.

use std::{
    io,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::{
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};

/// A child in a process group of its own, which also holds its children: launchers such as `npx`
/// start some. Dropping it kills the group.
pub struct ChildGroup {
    child: Child,
    group: ProcessGroup,
}

/// A process group that ends with this process. Dropping it kills the group.
pub struct ProcessGroup {
    /// `None` once the group has ended, since its id may then be given to another.
    id: Option<Pid>,
    watchdog: Option<Child>,
}

/// The standard streams of a [`ChildGroup`]'s first process.
pub struct ChildPipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl ChildGroup {
    /// How long a child has to exit by itself when it is stopped, and again after SIGTERM.
    pub const EXIT_GRACE_PERIOD: Duration = Duration::from_millis(700);

    /// Starts the command with all three of its standard streams piped.
    pub fn spawn(mut command: Command) -> io::Result<(Self, ChildPipes)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut started = Self::start(command)?;
        let Child { stdin, stdout, stderr, .. } = &mut started.child;
        match (stdin.take(), stdout.take(), stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => {
                Ok((started, ChildPipes { stdin, stdout, stderr }))
            }
            _ => Err(io::Error::other("the child has no pipes")),
        }
    }

    /// Starts the command with the streams that it has been given.
    pub fn start(mut command: Command) -> io::Result<Self> {
        let child = command.process_group(0).spawn()?;
        let id = child.id().and_then(|id| id.try_into().ok());
        let id = id.ok_or_else(|| io::Error::other("the child has no id"))?;
        Ok(Self { child, group: ProcessGroup::watch(id) })
    }

    /// Waits for the first process to exit. Others of its group may still run.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Ends the group with SIGTERM and then SIGKILL, each after a grace period. Close the child's
    /// stdin first, so that it can exit by itself.
    pub async fn stop(mut self) -> io::Result<ExitStatus> {
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            drop(timeout(Self::EXIT_GRACE_PERIOD, self.child.wait()).await);
            self.group.signal(signal);
        }
        let status = self.child.wait().await;
        self.group.id = None;
        if let Some(watchdog) = &mut self.group.watchdog {
            drop(watchdog.wait().await);
        }
        status
    }
}

impl ProcessGroup {
    /// The group must be in this process's session.
    pub fn watch(id: i32) -> Self {
        let id = Pid::from_raw(id);
        Self { id: Some(id), watchdog: spawn_watchdog(id) }
    }

    fn signal(&self, signal: Signal) {
        // It fails if the group is empty already.
        let _ = self.id.map(|group| killpg(group, signal));
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

/// Starts a shell that kills the group when its stdin closes, which happens if this process is
/// killed. This process's parent does not know the group, so it could not. Without `/bin/sh` there
/// is no watchdog.
fn spawn_watchdog(group: Pid) -> Option<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "trap '' TERM; read line; kill -s KILL 0"]).process_group(group.as_raw());
    shell.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}
