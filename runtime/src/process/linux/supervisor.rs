//! Reaps the agent's processes while it runs, and kills what is left when the harness hangs up.

use std::fs;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::waitpid;
use nix::unistd::{Pid, getpid};

use super::channel::Notice;
use super::sys::{self, Reaped};
use crate::process::Killed;

/// Any number are killed, but a fork bomb must not fill the store.
const MOST_LISTED: usize = 256;

/// Returns the last notice, once no descendant is left.
pub(super) fn watch(agent: Pid, socket: &UnixStream) -> Notice {
    // If waiting fails, all that can be done is to sweep early.
    let _ = wait_for_hang_up(agent, socket);
    let mut killed = Vec::new();
    let mut confirmed = !reap(Some(agent), socket);
    while !confirmed && kill_some(&mut killed) {
        confirmed = !reap(None, socket);
    }
    Notice::Swept { killed, confirmed }
}

/// Also returns when the last descendant is gone, or when the supervisor is told to terminate.
fn wait_for_hang_up(agent: Pid, socket: &UnixStream) -> nix::Result<()> {
    // Blocked only now, since the agent would have inherited the mask.
    let mask =
        SigSet::from_iter([Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]);
    mask.thread_block()?;
    let signals = SignalFd::with_flags(&mask, SfdFlags::SFD_NONBLOCK)?;
    while reap(Some(agent), socket) {
        let [hung_up, _] = sys::wait_until_readable([socket.as_fd(), signals.as_fd()])?;
        if hung_up
            || signals
                .read_signal()?
                .is_some_and(|signal| signal.ssi_signo != Signal::SIGCHLD as u32)
        {
            break;
        }
    }
    Ok(())
}

/// Collects the children that have ended, announcing `agent` if it is one. Says whether any is left.
fn reap(agent: Option<Pid>, socket: &UnixStream) -> bool {
    loop {
        match sys::reap() {
            Reaped::Child(pid, exit) if Some(pid) == agent => {
                Notice::Exited(exit).send(socket, None);
            }
            Reaped::Child(..) => {}
            Reaped::NoneYet => return true,
            Reaped::NoChildren => return false,
        }
    }
}

/// Kills at least one process and waits for its end, or says that it cannot.
fn kill_some(killed: &mut Vec<Killed>) -> bool {
    let supervisor = getpid();
    let mut list = |process: Process| {
        if !process.is_zombie && killed.len() < MOST_LISTED {
            killed
                .push(Killed { pid: process.pid.as_raw().cast_unsigned(), command: process.name });
        }
    };
    if supervisor.as_raw() == 1 {
        processes().filter(|process| process.pid != supervisor).for_each(list);
        // From process 1 this reaches exactly its namespace, at one stroke that no fork outruns.
        let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
        while waitpid(None, None) != Err(Errno::ECHILD) {}
        return true;
    }
    // Only a child's id is safe from reuse. Its own children come to the subreaper when it dies,
    // and are next.
    let mut dying = Vec::new();
    for child in processes().filter(|process| process.parent == supervisor) {
        if kill(child.pid, Signal::SIGKILL).is_ok() {
            dying.push(child.pid);
            list(child);
        }
    }
    for &child in &dying {
        let _ = waitpid(child, None);
    }
    !dying.is_empty()
}

#[derive(Debug, PartialEq)]
struct Process {
    pid: Pid,
    name: String,
    is_zombie: bool,
    parent: Pid,
}

impl Process {
    fn parse(stat: &str) -> Option<Self> {
        // A process chooses its own name, which may hold spaces and brackets.
        let (pid, rest) = stat.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let mut fields = rest.split(' ');
        Some(Self {
            pid: Pid::from_raw(pid.parse().ok()?),
            name: name.to_owned(),
            is_zombie: fields.next()? == "Z",
            parent: Pid::from_raw(fields.next()?.parse().ok()?),
        })
    }
}

fn processes() -> impl Iterator<Item = Process> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
        Process::parse(&String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_the_fields_after_it() {
        let process = Process::parse("42 (a) Z 1 (b) S 7 42 42 0").unwrap();
        let name = "a) Z 1 (b".to_owned();
        assert_eq!(
            process,
            Process { pid: Pid::from_raw(42), name, is_zombie: false, parent: Pid::from_raw(7) }
        );
    }
}
