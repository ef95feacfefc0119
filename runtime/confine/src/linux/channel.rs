//! The socket between the harness and the shim. The configuration and each message are one line of
//! JSON.

use std::{
    io::{self, IoSlice, IoSliceMut, Write},
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd, RawFd},
        unix::net::UnixStream,
    },
    path::PathBuf,
};

use asof_trace::{Exit, Killed};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncWriteExt, Interest};

/// The kernel's limit for one message.
const MAX_ATTACHMENTS: usize = 253;

/// A message from the shim to the harness.
#[derive(Serialize, Deserialize)]
pub(super) enum ShimMessage {
    /// The agent could not be started, for this reason.
    Failed(String),
    /// The agent is running. If it has its own network, a listener is attached for each of
    /// its ports, in order, and then its name server's socket if it has one.
    Started,
    /// The agent ended by itself.
    Exited(Exit),
    /// The last message. `confirmed` is true if no descendant is alive.
    CleanedUp { killed: Vec<Killed>, confirmed: bool, replaced_links: Vec<PathBuf> },
}

pub(super) fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

impl ShimMessage {
    /// Ignores errors: the supervisor must go on to clean up even if the harness is gone.
    pub(super) fn send(&self, mut socket: &UnixStream, attachments: &[OwnedFd]) {
        let Ok(line) = line(self) else { return };
        let descriptors = Vec::from_iter(attachments.iter().map(AsRawFd::as_raw_fd));
        let rights = (!descriptors.is_empty()).then_some(ControlMessage::ScmRights(&descriptors));
        let parts = [IoSlice::new(&line)];
        if let Ok(sent) = sendmsg::<()>(
            socket.as_raw_fd(),
            &parts,
            rights.as_slice(),
            MsgFlags::MSG_NOSIGNAL,
            None,
        ) {
            let _ = socket.write_all(&line[sent..]);
        }
    }
}

/// The harness's end of the socket.
pub(super) struct ShimChannel {
    socket: tokio::net::UnixStream,
    unread: Vec<u8>,
    attachments: Vec<OwnedFd>,
}

impl ShimChannel {
    pub(super) async fn open(socket: UnixStream, config: &[u8]) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let mut socket = tokio::net::UnixStream::from_std(socket)?;
        socket.write_all(config).await?;
        Ok(Self { socket, unread: Vec::new(), attachments: Vec::new() })
    }

    /// `None` once the shim is gone. Cancel-safe.
    pub(super) async fn next(&mut self) -> Option<ShimMessage> {
        let Self { socket, unread, attachments } = self;
        loop {
            if let Some(end) = unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = unread.drain(..=end).collect();
                return serde_json::from_slice(&line).ok();
            }
            let read = socket
                .async_io(Interest::READABLE, || receive(socket.as_raw_fd(), unread, attachments));
            if read.await.ok()? == 0 {
                return None;
            }
        }
    }

    pub(super) fn take_attachments(&mut self) -> Vec<OwnedFd> {
        std::mem::take(&mut self.attachments)
    }

    /// Tells the supervisor to kill the remaining processes. Its messages can still be read.
    pub(super) async fn request_cleanup(&mut self) {
        let _ = self.socket.shutdown().await;
    }
}

fn receive(
    socket: RawFd,
    unread: &mut Vec<u8>,
    attachments: &mut Vec<OwnedFd>,
) -> io::Result<usize> {
    let mut chunk = [0; 4096];
    let mut parts = [IoSliceMut::new(&mut chunk)];
    let mut space = nix::cmsg_space!([RawFd; MAX_ATTACHMENTS]);
    let message = recvmsg::<()>(socket, &mut parts, Some(&mut space), MsgFlags::MSG_CMSG_CLOEXEC)?;
    for control in message.cmsgs()? {
        let ControlMessageOwned::ScmRights(descriptors) = control else { continue };
        for descriptor in descriptors {
            // SAFETY: the kernel has just made this descriptor for us, so nothing else owns it.
            #[expect(unsafe_code)]
            let owned = unsafe { OwnedFd::from_raw_fd(descriptor) };
            attachments.push(owned);
        }
    }
    let length = message.bytes;
    unread.extend(&chunk[..length]);
    Ok(length)
}
