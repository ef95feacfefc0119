//! What an agent can still reach under `gateway-only`.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::OwnedFd;

use anyhow::{Context, ensure};
use nix::sched::{CloneFlags, unshare};
use serde::{Deserialize, Serialize};

use super::sys;
use crate::Hosts;

/// What the names of mapped hosts resolve to.
pub(super) const HOSTS_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

/// This is also where a program looks if there is no `resolv.conf`.
pub(super) const NAME_SERVER: Ipv4Addr = Ipv4Addr::LOCALHOST;

/// A network in which only some ports answer.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ClosedNetwork {
    pub(super) ports: Vec<Port>,
    pub(super) host_names: Vec<String>,
}

/// An address as the agent dials it, and the one that answers.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Port {
    pub(super) inside: SocketAddr,
    pub(super) outside: SocketAddr,
}

impl ClosedNetwork {
    pub(super) fn new(reachable: &[SocketAddr], hosts: Option<&Hosts>) -> anyhow::Result<Self> {
        let mut ports =
            Vec::from_iter(reachable.iter().map(|&at| Port { inside: at, outside: at }));
        let mut host_names = Vec::new();
        if let Some(Hosts { names, listener }) = hosts {
            for name in names {
                let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
                let is_name = !name.is_empty() && name.chars().all(is_allowed);
                ensure!(is_name, "`{}` is not the name of a host", name.escape_debug());
            }
            host_names.clone_from(names);
            let port = |number| Port { inside: (HOSTS_ADDRESS, number).into(), outside: *listener };
            ports.extend([80, 443].map(port));
        }
        ports.sort();
        ports.dedup();
        Ok(Self { ports, host_names })
    }

    /// Moves this process to a network namespace of its own, and listens there on each port. With
    /// hosts, the name server's socket comes last.
    pub(super) fn enter(&self) -> anyhow::Result<Vec<OwnedFd>> {
        unshare(CloneFlags::CLONE_NEWNET).context("cannot create a network namespace")?;
        sys::bring_up_loopback().context("cannot bring up the loopback interface")?;
        let mut name_server = None;
        if !self.host_names.is_empty() {
            let socket = UdpSocket::bind((NAME_SERVER, 53)).map(OwnedFd::from);
            name_server = Some(socket.context("cannot listen for lookups in the agent's network"));
            // With `AI_ADDRCONFIG`, glibc finds no IPv4 host while 127.0.0.1 is the only address.
            sys::add_loopback_address(HOSTS_ADDRESS).context("cannot add a loopback address")?;
        }
        let listen = |Port { inside, .. }: &Port| {
            let listener = TcpListener::bind(inside).map(OwnedFd::from);
            listener.with_context(|| format!("cannot listen on {inside} in the agent's network"))
        };
        self.ports.iter().map(listen).chain(name_server).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_add_to_the_hosts_file() {
        for name in ["", "a.example b.example", "a.example\n::1", "a#", "*.example"] {
            let hosts = Hosts { names: vec![name.into()], listener: (HOSTS_ADDRESS, 1).into() };
            assert!(ClosedNetwork::new(&[], Some(&hosts)).is_err(), "{name}");
        }
    }
}
