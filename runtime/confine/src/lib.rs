//! Starts, confines, watches and ends the agent's process, one for each run.
//!
//! Knows nothing of tasks, scores or the store: it is handed paths to hide and a command to run.
//!
//! This crate is internal to `asof`: its API may change in any release.

mod capture;
#[cfg(not(target_os = "linux"))]
mod group;
#[cfg(target_os = "linux")]
mod linux;
mod program;
mod routes;

use std::{
    ffi::OsString,
    net::SocketAddr,
    path::{Path, PathBuf},
};

use anyhow::Context;
use asof_trace::{Exit, Killed, ProcessReport, Routes};
use capture::Capture;
use routes::Route;

#[cfg(not(target_os = "linux"))]
use group as platform;
#[cfg(target_os = "linux")]
use linux as platform;
pub use program::on_path;

/// The strongest mechanism to try. Where the kernel refuses it, the next one is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfinementLevel {
    Auto,
    Landlock,
    None,
}

/// What an agent may connect to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Open,
    GatewayOnly,
}

/// What every agent of a batch may not read.
#[derive(Debug, Default)]
pub struct Concealment {
    /// Existing files and folders. A file takes its `-wal`, `-shm` and `-journal` siblings with it, even
    /// those that appear later.
    pub hidden: Vec<PathBuf>,
    /// Exceptions, within hidden folders.
    pub shown: Vec<PathBuf>,
    /// Something that can hold keys has been left readable.
    pub shows_keys: bool,
}

/// What differs from one run to the next.
pub struct Launch {
    /// The program and its arguments, placeholders filled. No shell reads them.
    pub command: Vec<OsString>,
    /// Added to the inherited environment.
    pub env: Vec<(String, OsString)>,
    /// Taken out of the inherited environment.
    pub unset: Vec<String>,
    /// The folder for the agent's output. It exists, under a hidden folder.
    pub out: PathBuf,
    /// Files under a hidden folder that this run alone may read.
    pub readable: Vec<PathBuf>,
    /// Further folders like `out`, which this run alone may read and write.
    pub writable: Vec<PathBuf>,
    /// Pairs of a hidden file and its copy in a `writable` folder. If the agent
    /// [has its own view](Launcher::has_own_view), the first is a symbolic link to the second there.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// The only addresses that answer under [`Network::GatewayOnly`].
    pub reachable: Vec<SocketAddr>,
    /// Used only under [`Network::GatewayOnly`], if the agent has its own view.
    pub hosts: Option<Hosts>,
}

/// Names of hosts whose ports 80 and 443 lead to `listener`. So do those of every name that the
/// machine's own hosts file lacks, so that the listener can tell which was wanted.
pub struct Hosts {
    pub names: Vec<String>,
    pub listener: SocketAddr,
}

/// What is known of an agent once it is dead.
pub struct Stopped {
    pub report: ProcessReport,
    /// The originals whose [links](Launch::links) it removed or replaced. What it then wrote there is
    /// not in the copy.
    pub replaced_links: Vec<PathBuf>,
}

/// How an agent and its descendants ended.
#[derive(Default)]
struct Termination {
    exit: Option<Exit>,
    killed: Vec<Killed>,
    /// Whether it was confirmed that no descendant is alive.
    confirmed: bool,
    replaced_links: Vec<PathBuf>,
}

/// Starts every agent of one batch in the same way.
pub struct Launcher {
    confinement: platform::Confinement,
    folder: PathBuf,
    shown: Vec<PathBuf>,
    routes: Routes,
}

impl Launcher {
    /// Refuses a program that cannot run.
    pub fn check_program(command: &[OsString]) -> anyhow::Result<()> {
        program::check(command.first().context("no agent command was given")?)
    }

    /// Refuses a network that cannot be closed.
    pub fn check_network(level: ConfinementLevel, network: Network) -> anyhow::Result<()> {
        // With an open network some level always works.
        if network == Network::GatewayOnly {
            platform::Confinement::choose(level, network, &[], Path::new("."), drop)?;
        }
        Ok(())
    }

    /// Finds the strongest confinement that works here, by trying it once. Agents start in `folder`.
    pub fn new(
        level: ConfinementLevel,
        network: Network,
        concealment: &Concealment,
        folder: &Path,
    ) -> anyhow::Result<Self> {
        let warn = |warning: String| tracing::warn!("{warning}");
        let confinement =
            platform::Confinement::choose(level, network, &concealment.hidden, folder, warn)?;
        let mut routes = confinement.routes();
        if concealment.shows_keys {
            routes = routes::reopened(&routes, Route::WorldAndStore);
        }
        Ok(Self {
            confinement,
            folder: folder.to_owned(),
            shown: concealment.shown.clone(),
            routes,
        })
    }

    /// Whether agents are kept from the hidden paths at all.
    pub fn hides(&self) -> bool {
        !self.confinement.routes().closed.is_empty()
    }

    /// Whether agents cannot write, truncate, rename or remove a hidden file.
    pub fn protects_files(&self) -> bool {
        self.confinement.routes().closed.contains(&Route::FileWrites.to_string())
    }

    /// Whether [`Launch::links`] and [`Launch::hosts`] can take effect.
    pub fn has_own_view(&self) -> bool {
        self.confinement.has_own_view()
    }

    /// An error means that the agent never ran. `on_stdout` is shown all that it prints there, of
    /// which its report keeps only the start and the end.
    pub async fn start(
        &self,
        mut launch: Launch,
        on_stdout: impl FnMut(&[u8]) + Send + 'static,
    ) -> anyhow::Result<AgentProcess> {
        let program = launch.command.first().context("no agent command was given")?.clone();
        launch.readable.extend_from_slice(&self.shown);
        let (processes, stdout, stderr) = (self.confinement.start(launch, &self.folder).await)
            .with_context(|| format!("cannot start the agent `{}`", program.display()))?;
        Ok(AgentProcess {
            processes,
            stdout: Capture::start(stdout, on_stdout),
            stderr: Capture::start(stderr, |_| ()),
            routes: self.routes.clone(),
        })
    }
}

/// A started agent. Dropping it kills the agent and its descendants, without waiting for them.
pub struct AgentProcess {
    processes: platform::ProcessTree,
    stdout: Capture,
    stderr: Capture,
    routes: Routes,
}

impl AgentProcess {
    /// Waits for the agent's own process to end. Cancel-safe, and may be called again.
    pub async fn exited(&mut self) -> Exit {
        self.processes.exited().await
    }

    /// The same, for its descendants too.
    pub async fn all_exited(&mut self) {
        self.processes.all_exited().await
    }

    /// Kills whatever is left, and returns when it is dead.
    pub async fn stop(self) -> Stopped {
        let Self { processes, stdout, stderr, mut routes } = self;
        let Termination { exit, killed, confirmed, replaced_links } = processes.end().await;
        if !confirmed {
            routes = routes::reopened(&routes, Route::Descendants);
        }
        let (stdout, stderr) = tokio::join!(stdout.finish(), stderr.finish());
        Stopped { report: ProcessReport { exit, stdout, stderr, killed, routes }, replaced_links }
    }
}

/// Never returns if this process is the re-executed shim.
///
/// `main` calls this before anything else: the shim forks and enters namespaces, which is sound
/// only while the process has one thread.
pub fn enter_if_shim() {
    #[cfg(target_os = "linux")]
    linux::enter_if_shim();
}
