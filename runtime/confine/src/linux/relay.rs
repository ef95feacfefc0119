//! Forwards connections from the agent's isolated network to one of the harness's listeners.

use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

/// Each connection costs the harness two descriptors. Further ones wait in the listen queue.
const MAX_CONNECTIONS: usize = 128;

/// The forwarding task. Dropping it closes all its connections.
pub(super) struct Relay(JoinHandle<()>);

impl Relay {
    /// `listener` was bound inside the agent's network, and stays there wherever it is passed.
    pub(super) fn start(listener: OwnedFd, target: SocketAddr) -> io::Result<Self> {
        let listener = std::net::TcpListener::from(listener);
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        Ok(Self(tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                tokio::select! {
                    Some(_) = connections.join_next() => {}
                    accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                        Ok((agent, _)) => drop(connections.spawn(forward(agent, target))),
                        Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                        // Most likely out of descriptors, which a finished connection gives back.
                        Err(error) => if connections.join_next().await.is_none() {
                            return tracing::warn!("an agent is cut off from {target}: {error}");
                        },
                    },
                }
            }
        })))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn forward(mut agent: TcpStream, target: SocketAddr) -> io::Result<()> {
    let mut target = TcpStream::connect(target).await?;
    agent.set_nodelay(true)?;
    target.set_nodelay(true)?;
    copy_bidirectional(&mut agent, &mut target).await.map(drop)
}
