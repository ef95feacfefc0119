//! Reaps the agent's processes while it runs, and kills the rest when the harness closes the
//! socket.

use std::{
    fs,
    os::{fd::AsFd, unix::net::UnixStream},
};

use asof_trace::Killed;
use nix::{
    errno::Errno,
    sys::{
        signal::{SigSet, Signal, kill},
        signalfd::{SfdFlags, SignalFd},
        wait::waitpid,
    },
    unistd::{Pid, getpid},
};

use super::{
    channel::ShimMessage,
    sys::{self, Reaped},
};

/// Limits how many killed processes are reported, so that a fork bomb cannot fill the store.
const MAX_LISTED_PROCESSES: usize = 256;

/// Supervises the agent until no descendant is left. Returns those that it killed, and whether all are
/// confirmed dead.
pub(super) fn watch(agent: Pid, socket: &UnixStream) -> (Vec<Killed>, bool) {
    // If waiting fails, the only option is to clean up early.
    let _ = wait_for_cleanup_request(agent, socket);
    let mut killed = Vec::new();
    let mut confirmed = !reap(Some(agent), socket);
    while !confirmed && kill_some(&mut killed) {
        confirmed = !reap(None, socket);
    }
    (killed, confirmed)
}

/// Returns when the harness closes the socket, the last descendant is gone, or a signal tells the
/// supervisor to terminate.
fn wait_for_cleanup_request(agent: Pid, socket: &UnixStream) -> nix::Result<()> {
    // Blocked only now, since the agent would have inherited the mask.
    let mask =
        SigSet::from_iter([Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]);
    mask.thread_block()?;
    let signals = SignalFd::with_flags(&mask, SfdFlags::SFD_NONBLOCK)?;
    while reap(Some(agent), socket) {
        let [socket_closed, _] = sys::wait_until_readable([socket.as_fd(), signals.as_fd()])?;
        if socket_closed
            || signals
                .read_signal()?
                .is_some_and(|signal| signal.ssi_signo != Signal::SIGCHLD as u32)
        {
            break;
        }
    }
    Ok(())
}

/// Reaps the children that have ended, and tells the harness if `agent` is among them. Returns
/// whether any child is left.
fn reap(agent: Option<Pid>, socket: &UnixStream) -> bool {
    loop {
        match sys::reap() {
            Reaped::Child(pid, exit) if Some(pid) == agent => {
                ShimMessage::Exited(exit).send(socket, &[]);
            }
            Reaped::Child(..) => {}
            Reaped::NoneYet => return true,
            Reaped::NoChildren => return false,
        }
    }
}

/// Kills at least one process and waits for it to end. Returns false if it could kill none.
fn kill_some(killed: &mut Vec<Killed>) -> bool {
    let supervisor = getpid();
    let mut list = |process: ProcessStat| {
        if !process.is_zombie && killed.len() < MAX_LISTED_PROCESSES {
            killed
                .push(Killed { pid: process.pid.as_raw().cast_unsigned(), command: process.name });
        }
    };
    if supervisor.as_raw() == 1 {
        processes().filter(|process| process.pid != supervisor).for_each(list);
        // From process 1 this signals exactly its own namespace, atomically, so no fork can escape
        // it.
        let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
        while waitpid(None, None) != Err(Errno::ECHILD) {}
        return true;
    }
    // Only a direct child's id is safe from reuse. When it dies, the subreaper adopts its children,
    // and the next call kills them.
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

/// The fields of `/proc/PID/stat` that the supervisor needs.
#[derive(Debug, PartialEq)]
struct ProcessStat {
    pid: Pid,
    name: String,
    is_zombie: bool,
    parent: Pid,
}

impl ProcessStat {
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

fn processes() -> impl Iterator<Item = ProcessStat> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
        ProcessStat::parse(&String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_the_fields_after_it() {
        let process = ProcessStat::parse("42 (a) Z 1 (b) S 7 42 42 0").unwrap();
        let name = "a) Z 1 (b".to_owned();
        assert_eq!(
            process,
            ProcessStat {
                pid: Pid::from_raw(42),
                name,
                is_zombie: false,
                parent: Pid::from_raw(7)
            }
        );
    }
}
