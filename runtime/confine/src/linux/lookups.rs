//! Keeps lookups of host names inside the agent's view, and answers those of the mapped hosts.

use std::{fs, os::unix::fs::FileTypeExt};

use anyhow::Context;
use nix::mount::{MsFlags, mount};

use super::network::{HOSTS_ADDRESS, NAME_SERVER};

/// Daemons that would look a name up from outside the agent's network. glibc asks nscd first,
/// whatever `nsswitch.conf` says.
const RESOLVER_SOCKETS: [&str; 4] = [
    "/run/nscd/socket",
    "/var/run/nscd/socket",
    "/run/systemd/resolve/io.systemd.Resolve",
    "/run/avahi-daemon/socket",
];

/// Call this once the view is the root, so that links such as NixOS's `/etc/hosts` resolve in it.
pub(super) fn keep_inside(host_names: &[String]) -> anyhow::Result<()> {
    for socket in RESOLVER_SOCKETS {
        if fs::metadata(socket).is_ok_and(|file| file.file_type().is_socket()) {
            cover(socket, "")?;
        }
    }
    let read = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if let Ok(sources) = read("/etc/nsswitch.conf") {
        let own = if host_names.is_empty() { "hosts: files" } else { "hosts: files dns" };
        cover("/etc/nsswitch.conf", &with_line_for_hosts(&sources, own))?;
    }
    if !host_names.is_empty() {
        cover("/etc/hosts", &with_hosts(&read("/etc/hosts").unwrap_or_default(), host_names))?;
        if fs::exists("/etc/resolv.conf")? {
            cover("/etc/resolv.conf", &format!("nameserver {NAME_SERVER}\n"))?;
        }
    }
    Ok(())
}

/// Mounts a file with this text over `path`.
fn cover(path: &str, text: &str) -> anyhow::Result<()> {
    // The view's /dev is its own, and the mount outlives the file's name.
    const STAGED: &str = "/dev/cover";
    let cover = || -> anyhow::Result<()> {
        fs::write(STAGED, text)?;
        mount(Some(STAGED), path, None::<&str>, MsFlags::MS_BIND, None::<&str>)?;
        Ok(fs::remove_file(STAGED)?)
    };
    cover().with_context(|| format!("cannot give the agent its own {path}"))
}

/// An `nsswitch.conf` in which `own` alone says where hosts come from.
fn with_line_for_hosts(sources: &str, own: &str) -> String {
    let is_of_hosts = |line: &str| line.split(':').next().is_some_and(|key| key.trim() == "hosts");
    let others = sources.lines().filter(|line| !is_of_hosts(line));
    others.chain([own, ""]).collect::<Vec<_>>().join("\n")
}

/// A hosts file in which `names` have no address but ours.
fn with_hosts(file: &str, names: &[String]) -> String {
    let is_other = |word: &&str| names.iter().all(|name| !name.eq_ignore_ascii_case(word));
    let others = file.lines().filter_map(|line| {
        let words = Vec::from_iter(line.split('#').next()?.split_whitespace().filter(is_other));
        (words.len() > 1).then(|| words.join(" ") + "\n")
    });
    names.iter().map(|name| format!("{HOSTS_ADDRESS} {name}\n")).chain(others).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapped_name_loses_the_addresses_that_the_host_gave_it() {
        let file = "127.0.0.1\tlocalhost API.example # mine\n192.0.2.1 api.example\n";
        let own = with_hosts(file, &["api.example".into()]);
        assert_eq!(own, "127.0.0.2 api.example\n127.0.0.1 localhost\n");
    }

    #[test]
    fn only_the_sources_of_hosts_change() {
        let sources = "passwd: files sss\n hosts : resolve [!UNAVAIL=return] dns\nrpc: db";
        assert_eq!(
            with_line_for_hosts(sources, "hosts: files"),
            "passwd: files sss\nrpc: db\nhosts: files\n"
        );
    }
}
