//! The name server of an agent that has mapped hosts. It gives every name the same address, and asks no one.

use std::{io, os::fd::OwnedFd};

use tokio::{net::UdpSocket, task::JoinHandle};

use super::network::HOSTS_ADDRESS;

const HEADER_BYTES: usize = 12;
/// The type `A` and the class `IN`.
const IPV4: [u8; 4] = [0, 1, 0, 1];

/// The answering task, which ends on drop.
pub(super) struct Resolver(JoinHandle<()>);

impl Resolver {
    /// `socket` was bound inside the agent's network.
    pub(super) fn start(socket: OwnedFd) -> io::Result<Self> {
        let socket = std::net::UdpSocket::from(socket);
        socket.set_nonblocking(true)?;
        let socket = UdpSocket::from_std(socket)?;
        Ok(Self(tokio::spawn(async move {
            let mut query = [0; 512];
            while let Ok((length, client)) = socket.recv_from(&mut query).await {
                if let Some(reply) = reply(&query[..length]) {
                    let _ = socket.send_to(&reply, client).await;
                }
            }
        })))
    }
}

impl Drop for Resolver {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// As in RFC 1035, section 4.1. A name has no record of any other type.
fn reply(query: &[u8]) -> Option<Vec<u8>> {
    let mut end_of_name = HEADER_BYTES;
    while let length @ 1.. = *query.get(end_of_name)? {
        end_of_name += 1 + usize::from(length);
    }
    let question = query.get(HEADER_BYTES..=end_of_name + IPV4.len())?;
    let has_answer = question.ends_with(&IPV4);
    // A reply with no error, from a server that recurses; then the lengths of its four sections.
    let header = [0x81, 0x80, 0, 1, 0, has_answer.into(), 0, 0, 0, 0];
    let mut reply = [&query[..2], &header, question].concat();
    if has_answer {
        let (same_name, lifetime, length) = ([0xc0, 12], [0, 0, 0, 60], [0, 4]);
        reply.extend([&same_name[..], &IPV4, &lifetime, &length, &HOSTS_ADDRESS.octets()].concat());
    }
    Some(reply)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_question_is_answered() {
        let query = b"id\x01\0\0\x01\0\0\0\0\0\0\x01a\x07example\0\0\x01\0\x01";
        assert!(reply(query).unwrap().ends_with(&HOSTS_ADDRESS.octets()));
        assert!((0..query.len()).all(|length| reply(&query[..length]).is_none()));
    }
}
