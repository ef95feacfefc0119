//! The re-executed process that confines and starts the agent. It never has a second thread.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, fs};

use anyhow::Context;
use landlock::RulesetCreated;
use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork, getegid, geteuid, setsid};
use tempfile::TempDir;

use super::channel::ShimMessage;
use super::plan::{Mechanism, ShimConfig, XDG_HOMES};
use super::{lookups, rules, socket_filter, supervisor, sys, view};

/// The first argument of a shim. The rest are the agent's command, or nothing for a dry run.
const MARKER: &str = "--internal-shim";

/// The command that starts a shim, and the harness's end of the socket to it.
///
/// The command holds the other end, so it must be dropped for the shim's death to be seen.
pub(super) fn command() -> io::Result<(Command, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    // This name still works after the executable is replaced in the middle of a batch.
    let mut command = Command::new("/proc/self/exe");
    // In a group of its own, the shim is spared the terminal's Ctrl-C.
    command.arg0("asof").arg(MARKER).stdin(OwnedFd::from(theirs)).process_group(0);
    Ok((command, ours))
}

pub(crate) fn enter_if_shim() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != MARKER) {
        return;
    }
    let Ok(socket) = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from) else {
        process::exit(1)
    };
    if let Err(error) = run(&socket, &arguments.collect::<Vec<_>>()) {
        ShimMessage::Failed(format!("{error:#}")).send(&socket, &[]);
        process::exit(1);
    }
    process::exit(0)
}

fn run(socket: &UnixStream, command: &[OsString]) -> anyhow::Result<()> {
    let mut line = String::new();
    BufReader::new(socket).read_line(&mut line)?;
    let ShimConfig { mechanism, grants, network } = serde_json::from_str(&line)?;
    prctl::set_name(c"asof-shim")?;

    let mut agent = command.split_first().map(|(program, arguments)| {
        let mut agent = Command::new(program);
        agent.args(arguments).stdin(Stdio::null());
        agent
    });
    let (mut listeners, mut own_folder, mut is_tcp_only) = (Vec::new(), None, false);
    let rules = match &mechanism {
        Mechanism::Namespaces(layout) => {
            enter_pid_namespace()?;
            view::enter(layout, &grants)?;
            if let Some(network) = &network {
                listeners = network.enter()?;
                lookups::keep_inside(&network.host_names)?;
            }
            if let (false, Some(agent)) = (layout.has_home, &mut agent) {
                agent.env("HOME", view::FALLBACK_HOME);
            }
            Some(rules::with_namespaces(layout, &grants, network.is_some())?)
        }
        Mechanism::Landlock { hidden, scratch } => {
            let folder = own_folder.insert(TempDir::with_prefix_in("run-", scratch)?).path();
            if let Some(agent) = &mut agent {
                move_home(agent, folder)?;
            }
            is_tcp_only = network.is_some();
            Some(rules::without_namespaces(hidden, &grants, folder, network.as_ref())?)
        }
        Mechanism::Subreaper => None,
    };
    prctl::set_child_subreaper(true)?;
    // Keeps the agent away from this process's memory and from its end of the socket.
    prctl::set_dumpable(false)?;

    let Some(agent) = agent else {
        // Remove the folder now, while this process is still allowed to.
        drop(own_folder);
        restrict(rules, is_tcp_only).context("cannot give up privileges")?;
        ShimMessage::Started.send(socket, &[]);
        return Ok(());
    };
    let agent = spawn(agent, rules, is_tcp_only)?;
    ShimMessage::Started.send(socket, &listeners);
    drop(listeners);
    let (killed, confirmed) = supervisor::watch(agent, socket);
    drop(own_folder);
    let replaced_links = view::replaced_links(&grants);
    ShimMessage::CleanedUp { killed, confirmed, replaced_links }.send(socket, &[]);
    Ok(())
}

/// Forks, and returns in the child, which is process 1 of a new PID namespace. The parent waits for
/// the child and then exits.
fn enter_pid_namespace() -> anyhow::Result<()> {
    if unshare(CloneFlags::CLONE_NEWPID).is_err() {
        let (user, group) = (geteuid(), getegid());
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWPID)
            .context("cannot create a user namespace")?;
        fs::write("/proc/self/setgroups", "deny")
            .and_then(|()| fs::write("/proc/self/uid_map", format!("{user} {user} 1")))
            .and_then(|()| fs::write("/proc/self/gid_map", format!("{group} {group} 1")))
            .context("cannot map the user into a user namespace")?;
    }
    // SAFETY: the shim has one thread, so the child inherits no lock that another thread holds.
    #[expect(unsafe_code)]
    let forked = unsafe { fork() }?;
    if let ForkResult::Parent { child } = forked {
        while waitpid(child, None) == Err(Errno::EINTR) {}
        process::exit(0);
    }
    // System V objects and message queues would otherwise outlive the run.
    unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWIPC)
        .context("cannot create a mount namespace")
}

/// Gives the agent an empty home and temp folder inside `folder`. Without namespaces it cannot
/// write to the real ones.
fn move_home(agent: &mut Command, folder: &Path) -> io::Result<()> {
    for (variable, name) in [("HOME", "home"), ("TMPDIR", "tmp")] {
        fs::create_dir(folder.join(name))?;
        agent.env(variable, folder.join(name));
    }
    for variable in XDG_HOMES {
        agent.env_remove(variable);
    }
    // Python finds what `pip install --user` installed by way of the home folder.
    if let (None, Some(home)) = (env::var_os("PYTHONUSERBASE"), env::var_os("HOME")) {
        agent.env("PYTHONUSERBASE", PathBuf::from(home).join(".local"));
    }
    Ok(())
}

/// The agent is restricted after the fork, which puts its supervisor outside its Landlock domain
/// and so out of its reach.
fn spawn(
    mut agent: Command,
    mut rules: Option<RulesetCreated>,
    is_tcp_only: bool,
) -> io::Result<Pid> {
    let prepare = move || {
        // With no controlling terminal it can neither get Ctrl-C nor type into the user's shell.
        setsid()?;
        restrict(rules.take(), is_tcp_only)?;
        Ok(prctl::set_pdeathsig(Signal::SIGKILL)?)
    };
    // SAFETY: the shim has one thread, so between fork and exec the child may even allocate.
    #[expect(unsafe_code)]
    unsafe {
        agent.pre_exec(prepare)
    };
    Ok(Pid::from_raw(agent.spawn()?.id().cast_signed()))
}

fn restrict(rules: Option<RulesetCreated>, is_tcp_only: bool) -> io::Result<()> {
    let Some(rules) = rules else { return Ok(()) };
    sys::close_inherited_on_exec();
    // Without this, root would get every capability back on exec.
    prctl::set_no_new_privs()?;
    sys::drop_capabilities()?;
    if is_tcp_only {
        socket_filter::install()?;
    }
    rules.restrict_self().map(drop).map_err(io::Error::other)
}
