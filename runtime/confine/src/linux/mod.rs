//! Confinement on Linux.
//!
//! The harness re-executes itself as a *shim* and sends it a [`ShimConfig`]. The shim becomes the
//! agent's *supervisor*: process 1 of a new PID namespace, or else a subreaper. When the socket
//! between the two closes, for whatever reason, the supervisor kills all its descendants.
//!
//! This file, `process_tree`, `hidden`, `relay` and `resolver` run in the harness; `channel`, `network`
//! and `plan` are shared; the rest runs in the shim.

mod channel;
mod hidden;
mod lookups;
mod network;
mod plan;
mod process_tree;
mod relay;
mod resolver;
mod rules;
mod shim;
mod socket_filter;
mod supervisor;
mod sys;
mod view;

use std::{
    ffi::c_long,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, bail, ensure};
use asof_trace::Routes;
use channel::ShimMessage;
use hidden::MountTable;
use network::ClosedNetwork;
use plan::{Grants, HiddenPaths, Mechanism, MountLayout, ShimConfig};
use tempfile::TempDir;
use tokio::process::{ChildStderr, ChildStdout};

use crate::{ConfinementLevel, Launch, Network, Route, routes};

pub(super) use process_tree::ProcessTree;
pub(super) use shim::enter_if_shim;

/// The Landlock ABI versions that added control of truncation, TCP, signals and Unix sockets.
const LANDLOCK_TRUNCATION: c_long = 3;
const LANDLOCK_TCP: c_long = 4;
const LANDLOCK_SIGNALS: c_long = 6;
const LANDLOCK_UNIX_SOCKETS: c_long = 9;

/// The mechanism and the network setting with which every agent of a batch is started.
pub(super) struct Confinement {
    mechanism: Mechanism,
    network: Network,
    /// Holds the runs' home and temp folders when Landlock is used without namespaces.
    _scratch: Option<TempDir>,
}

impl Confinement {
    pub(super) fn choose(
        level: ConfinementLevel,
        network: Network,
        hidden: &[PathBuf],
        folder: &Path,
        warn: impl Fn(String),
    ) -> anyhow::Result<Self> {
        let is_open = network == Network::Open;
        ensure!(
            is_open || level != ConfinementLevel::None,
            "`--network gateway-only` cannot be enforced under `--confine none`; `--network open` runs without it"
        );
        let unconfined = Self { mechanism: Mechanism::Subreaper, network, _scratch: None };
        if level == ConfinementLevel::None {
            return Ok(unconfined);
        }
        let mounts = MountTable::read()?;
        let hidden = hidden::resolve(hidden, &mounts)?;
        if level == ConfinementLevel::Auto {
            let layout = MountLayout::new(hidden.clone(), folder, &mounts.points())?;
            match (Self { mechanism: Mechanism::Namespaces(layout), network, _scratch: None })
                .dry_run()
            {
                Ok(confinement) => return Ok(confinement),
                Err(error) => warn(format!("agents run without namespaces: {error:#}")),
            }
        }
        match Self::landlock(hidden, network, sys::landlock_version()) {
            Err(error) if is_open => {
                warn(format!("agents can read and write whatever you can: {error:#}"));
                Ok(unconfined)
            }
            Err(error) => bail!(
                "`--network gateway-only` cannot be enforced here without namespaces: {error:#}; `--network open` runs without it"
            ),
            confinement => confinement,
        }
    }

    fn landlock(
        mut hidden: HiddenPaths,
        network: Network,
        version: c_long,
    ) -> anyhow::Result<Self> {
        ensure!(version > 0, "Landlock is not available");
        ensure!(
            network == Network::Open || version >= LANDLOCK_TCP,
            "Landlock limits connections only from Linux 6.7"
        );
        let holder = TempDir::with_prefix("asof-").context("cannot create a temp folder")?;
        let scratch = holder.path().canonicalize()?;
        hidden.folders.push(scratch.clone());
        let mechanism = Mechanism::Landlock { hidden, scratch };
        Self { mechanism, network, _scratch: Some(holder) }.dry_run()
    }

    /// Starts a shim with no agent, to test that the mechanism works here. A lighter test would not
    /// do: a security module may grant a user namespace and then refuse every mount in it.
    fn dry_run(self) -> anyhow::Result<Self> {
        let config = channel::line(&self.shim_config(Grants::default(), ClosedNetwork::default()))?;
        let (mut command, mut socket) = shim::command()?;
        let mut shim = command.stdout(Stdio::null()).spawn().context("cannot re-execute asof")?;
        drop(command);
        let mut reply = String::new();
        let exchange =
            socket.write_all(&config).and_then(|()| BufReader::new(socket).read_line(&mut reply));
        let status = shim.wait()?;
        match exchange.ok().and_then(|_| serde_json::from_str(&reply).ok()) {
            Some(ShimMessage::Started) => Ok(self),
            Some(ShimMessage::Failed(reason)) => bail!(reason),
            _ => bail!("the shim ended with {status}"),
        }
    }

    fn shim_config(&self, grants: Grants, network: ClosedNetwork) -> ShimConfig {
        let network = (self.network == Network::GatewayOnly).then_some(network);
        ShimConfig { mechanism: self.mechanism.clone(), grants, network }
    }

    pub(super) fn has_own_view(&self) -> bool {
        matches!(self.mechanism, Mechanism::Namespaces(_))
    }

    pub(super) fn routes(&self) -> Routes {
        routes(&self.mechanism, self.network, sys::landlock_version())
    }

    pub(super) async fn start(
        &self,
        launch: Launch,
        folder: &Path,
    ) -> anyhow::Result<(ProcessTree, ChildStdout, ChildStderr)> {
        let hosts = launch.hosts.as_ref().filter(|_| self.has_own_view());
        let network = ClosedNetwork::new(&launch.reachable, hosts)?;
        let config = self.shim_config(Grants::new(&launch, &self.mechanism)?, network);
        ProcessTree::start(&config, launch, folder).await
    }
}

fn routes(mechanism: &Mechanism, network: Network, landlock: c_long) -> Routes {
    let gateway_only = network == Network::GatewayOnly;
    match mechanism {
        Mechanism::Namespaces(_) => crate::routes::report("namespaces", |route| match route {
            Route::WorldAndStore
            | Route::FileWrites
            | Route::Descendants
            | Route::OtherProcesses => true,
            Route::Network => gateway_only,
            Route::ContainerSocket => gateway_only && landlock >= LANDLOCK_UNIX_SOCKETS,
        }),
        Mechanism::Landlock { .. } => routes::report("landlock", |route| match route {
            Route::WorldAndStore => true,
            Route::FileWrites => landlock >= LANDLOCK_TRUNCATION,
            // An agent that can signal its supervisor can kill it, and then outlive the run.
            Route::Descendants => landlock >= LANDLOCK_SIGNALS,
            Route::ContainerSocket => gateway_only && landlock >= LANDLOCK_UNIX_SOCKETS,
            // Landlock limits ports, so every address answers at those that are allowed.
            Route::OtherProcesses | Route::Network => false,
        }),
        Mechanism::Subreaper => routes::report("subreaper", |_| false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_landlock_claims_less() {
        let mechanism =
            Mechanism::Landlock { hidden: HiddenPaths::default(), scratch: PathBuf::new() };
        let closed = |version| routes(&mechanism, Network::Open, version).closed;
        assert_eq!(closed(1), ["world_and_store"]);
        assert_eq!(closed(6), ["world_and_store", "file_writes", "descendants"]);
    }

    #[test]
    fn gateway_only_is_refused_rather_than_weakened() {
        let unconfined = Confinement::choose(
            ConfinementLevel::None,
            Network::GatewayOnly,
            &[],
            Path::new("."),
            drop,
        );
        assert!(unconfined.err().unwrap().to_string().contains("--network open"));
        let old = Confinement::landlock(HiddenPaths::default(), Network::GatewayOnly, 3);
        assert!(old.err().unwrap().to_string().contains("Linux 6.7"));
    }
}
