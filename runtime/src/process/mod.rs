//! Starts, confines, watches and ends the agent's process, one for each run.
//!
//! Knows nothing of tasks, scores or the store: it is handed paths to hide and a command to run.

mod capture;
#[cfg(not(target_os = "linux"))]
mod group;
#[cfg(target_os = "linux")]
mod linux;
mod program;
mod routes;

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use capture::Capture;
#[cfg(not(target_os = "linux"))]
use group as platform;
#[cfg(target_os = "linux")]
use linux as platform;
pub(crate) use program::on_path;
use routes::Route;
pub(crate) use routes::Routes;

/// The strongest mechanism to try. Where the kernel refuses it, the next one is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Auto,
    Landlock,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Network {
    Open,
    GatewayOnly,
}

/// What differs from one run to the next.
pub(crate) struct Launch {
    /// The program and its arguments, placeholders filled. No shell reads them.
    pub(crate) command: Vec<OsString>,
    /// Added to the inherited environment.
    pub(crate) env: Vec<(String, OsString)>,
    /// Taken out of the inherited environment.
    pub(crate) unset: Vec<String>,
    /// The one folder whose writes are kept. It exists, under a hidden folder.
    pub(crate) out: PathBuf,
    /// Files under a hidden folder that this run alone may read.
    pub(crate) readable: Vec<PathBuf>,
    /// The only address that answers under [`Network::GatewayOnly`].
    pub(crate) gateway: SocketAddr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Exit {
    pub(crate) code: Option<i32>,
    pub(crate) signal: Option<i32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Killed {
    /// As the agent saw it, which in a PID namespace is not as the host did.
    pub(crate) pid: u32,
    /// The short name only: arguments may hold secrets.
    pub(crate) command: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Report {
    /// `None` if the agent had to be killed.
    pub(crate) exit: Option<Exit>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) killed: Vec<Killed>,
    pub(crate) routes: Routes,
}

/// How an agent and its descendants ended.
struct Ending {
    exit: Option<Exit>,
    killed: Vec<Killed>,
    /// Whether it was confirmed that no descendant is alive.
    confirmed: bool,
}

/// Starts every agent of one batch in the same way.
pub(crate) struct Launcher {
    confinement: platform::Confinement,
    routes: Routes,
}

impl Launcher {
    /// Refuses a program that cannot run, or a network that cannot be closed.
    pub(crate) fn check(
        level: Level,
        network: Network,
        command: &[OsString],
    ) -> anyhow::Result<()> {
        program::check(command.first().context("no agent command was given")?)?;
        // With an open network some level always works, and trying them here would warn twice.
        if network == Network::GatewayOnly {
            platform::Confinement::choose(level, network, &[])?;
        }
        Ok(())
    }

    /// Finds the strongest confinement that works here, by trying it once.
    ///
    /// `hidden` names existing files and folders that the agent must not read. A hidden file takes
    /// its `-wal`, `-shm` and `-journal` siblings with it, even those that appear later.
    pub(crate) fn new(level: Level, network: Network, hidden: &[PathBuf]) -> anyhow::Result<Self> {
        let confinement = platform::Confinement::choose(level, network, hidden)?;
        Ok(Self { routes: confinement.routes(), confinement })
    }

    /// An error means that the agent never ran.
    pub(crate) async fn start(&self, launch: Launch) -> anyhow::Result<Agent> {
        let program = launch.command.first().context("no agent command was given")?.clone();
        let (family, stdout, stderr) = (self.confinement.start(launch).await)
            .with_context(|| format!("cannot start the agent `{}`", program.display()))?;
        Ok(Agent {
            family,
            stdout: Capture::start(stdout),
            stderr: Capture::start(stderr),
            routes: self.routes.clone(),
        })
    }
}

/// A started agent. Dropping it kills the agent and its descendants, without waiting for them.
pub(crate) struct Agent {
    family: platform::Family,
    stdout: Capture,
    stderr: Capture,
    routes: Routes,
}

impl Agent {
    /// Waits for the agent's own process to end. Cancel-safe, and may be called again.
    pub(crate) async fn exited(&mut self) -> Exit {
        self.family.exited().await
    }

    /// Kills whatever is left, and returns when it is dead.
    pub(crate) async fn stop(self) -> Report {
        let Self { family, stdout, stderr, mut routes } = self;
        let Ending { exit, killed, confirmed } = family.end().await;
        if !confirmed {
            routes.reopen(Route::Descendants);
        }
        let (stdout, stderr) = tokio::join!(stdout.finish(), stderr.finish());
        Report { exit, stdout, stderr, killed, routes }
    }
}

/// Never returns if this process is the re-executed shim.
///
/// `main` calls this before anything else: the shim forks and enters namespaces, which is sound
/// only while the process has one thread.
pub(crate) fn enter_if_shim() {
    #[cfg(target_os = "linux")]
    linux::enter_if_shim();
}
