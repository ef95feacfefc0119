//! Confinement on Linux.
//!
//! The harness re-executes itself as a *shim* and sends it a [`Plan`]. The shim becomes the agent's
//! *supervisor*: process 1 of a new PID namespace, or else a subreaper. When the socket between the
//! two closes, for whatever reason, the supervisor kills everything beneath it.
//!
//! This file, `family`, `hidden` and `relay` run in the harness; `channel` and `plan` are shared;
//! the rest runs in the shim.

mod channel;
mod family;
mod hidden;
mod plan;
mod relay;
mod rules;
mod shim;
mod supervisor;
mod sys;
mod view;

use std::ffi::c_long;
use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::Stdio;
use std::{fs, io};

use anyhow::{Context, bail, ensure};
use tempfile::TempDir;
use tokio::process::{ChildStderr, ChildStdout};

use super::{Launch, Level, Network, Route, Routes};
use channel::Notice;
pub(super) use family::Family;
use hidden::MountTable;
use plan::{Grants, Hidden, Layout, Mechanism, Plan};
pub(super) use shim::enter_if_shim;

/// The first versions of Landlock that govern each of these.
const LANDLOCK_TRUNCATION: c_long = 3;
const LANDLOCK_SIGNALS: c_long = 6;
const LANDLOCK_UNIX_SOCKETS: c_long = 9;

pub(super) struct Confinement {
    mechanism: Mechanism,
    network: Network,
    /// Holds the runs' home and temp folders under Landlock alone.
    _scratch: Option<TempDir>,
}

impl Confinement {
    pub(super) fn choose(
        level: Level,
        network: Network,
        hidden: &[PathBuf],
    ) -> anyhow::Result<Self> {
        let may_weaken = network == Network::Open;
        ensure!(
            may_weaken || level == Level::Auto,
            "`--network gateway-only` needs `--confine auto`"
        );
        let unconfined = Self { mechanism: Mechanism::Subreaper, network, _scratch: None };
        if level == Level::None {
            return Ok(unconfined);
        }
        let mounts = MountTable::read()?;
        let hidden = hidden::resolve(hidden, &mounts)?;
        if level == Level::Auto {
            let layout = Layout::around(hidden.clone(), &mounts.points())?;
            match (Self { mechanism: Mechanism::Namespaces(layout), network, _scratch: None })
                .rehearsed()
            {
                Ok(confinement) => return Ok(confinement),
                Err(error) if may_weaken => {
                    tracing::warn!("agents run without namespaces: {error:#}");
                }
                Err(error) => {
                    return Err(error.context("`--network gateway-only` cannot be enforced here"));
                }
            }
        }
        Ok(Self::landlock(hidden).unwrap_or_else(|error| {
            tracing::warn!("agents can read and write whatever you can: {error:#}");
            unconfined
        }))
    }

    fn landlock(mut hidden: Hidden) -> anyhow::Result<Self> {
        ensure!(sys::landlock_version() > 0, "Landlock is not available");
        let holder = TempDir::with_prefix("asof-").context("cannot create a temp folder")?;
        let scratch = holder.path().canonicalize()?;
        hidden.folders.push(scratch.clone());
        let mechanism = Mechanism::Landlock { hidden, scratch };
        Self { mechanism, network: Network::Open, _scratch: Some(holder) }.rehearsed()
    }

    /// Goes through a whole start with no agent. Nothing less shows what is allowed: a security
    /// module may grant a user namespace and then refuse every mount in it.
    fn rehearsed(self) -> anyhow::Result<Self> {
        let plan = self.plan(Grants::default(), (Ipv4Addr::LOCALHOST, 0).into())?;
        let (mut command, mut socket) = shim::command()?;
        let mut shim = command.stdout(Stdio::null()).spawn().context("cannot re-execute asof")?;
        drop(command);
        let mut reply = String::new();
        let exchange =
            socket.write_all(&plan).and_then(|()| BufReader::new(socket).read_line(&mut reply));
        let status = shim.wait()?;
        match exchange.ok().and_then(|_| serde_json::from_str(&reply).ok()) {
            Some(Notice::Started) => Ok(self),
            Some(Notice::Failed(reason)) => bail!(reason),
            _ => bail!("the shim ended with {status}"),
        }
    }

    fn plan(&self, grants: Grants, gateway: SocketAddr) -> anyhow::Result<Vec<u8>> {
        let only_address = (self.network == Network::GatewayOnly).then_some(gateway);
        Ok(channel::line(&Plan { mechanism: self.mechanism.clone(), grants, only_address })?)
    }

    pub(super) fn routes(&self) -> Routes {
        routes(&self.mechanism, self.network, sys::landlock_version())
    }

    pub(super) async fn start(
        &self,
        launch: Launch,
    ) -> anyhow::Result<(Family, ChildStdout, ChildStderr)> {
        let grants = Grants {
            out: Some(fs::canonicalize(&launch.out).context("cannot find its output folder")?),
            readable: (launch.readable.iter().map(fs::canonicalize).collect::<io::Result<_>>())
                .context("cannot find a file that was written for it")?,
        };
        let plan = self.plan(grants, launch.gateway)?;
        Family::start(&plan, launch).await
    }
}

fn routes(mechanism: &Mechanism, network: Network, landlock: c_long) -> Routes {
    let cut_off = network == Network::GatewayOnly;
    match mechanism {
        Mechanism::Namespaces(_) => Routes::new("namespaces", |route| match route {
            Route::WorldAndStore
            | Route::FileWrites
            | Route::Descendants
            | Route::OtherProcesses => true,
            Route::Network => cut_off,
            Route::ContainerSocket => cut_off && landlock >= LANDLOCK_UNIX_SOCKETS,
        }),
        Mechanism::Landlock { .. } => Routes::new("landlock", |route| match route {
            Route::WorldAndStore => true,
            Route::FileWrites => landlock >= LANDLOCK_TRUNCATION,
            // An agent that can signal its supervisor can kill it, and then outlive the run.
            Route::Descendants => landlock >= LANDLOCK_SIGNALS,
            Route::OtherProcesses | Route::Network | Route::ContainerSocket => false,
        }),
        Mechanism::Subreaper => Routes::new("subreaper", |_| false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_landlock_claims_less() {
        let mechanism = Mechanism::Landlock { hidden: Hidden::default(), scratch: PathBuf::new() };
        let closed = |version| routes(&mechanism, Network::Open, version).closed;
        assert_eq!(closed(1), ["world_and_store"]);
        assert_eq!(closed(6), ["world_and_store", "file_writes", "descendants"]);
    }

    #[test]
    fn gateway_only_is_refused_rather_than_weakened() {
        for level in [Level::Landlock, Level::None] {
            assert!(Confinement::choose(level, Network::GatewayOnly, &[]).is_err());
        }
    }
}
