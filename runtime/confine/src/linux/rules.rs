//! The agent's Landlock rules.
//!
//! Whatever the rules grant, a process under them can neither change a mount nor look into a
//! process outside them, through `ptrace` or through `/proc/PID/{root,fd,mem}`.

use std::fs;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, NetPort, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::network::ClosedNetwork;
use super::plan::{Grants, HiddenPaths, MountLayout};
use super::view;

/// The last ABI version that adds only file rights. An older kernel enforces the part that it has.
const FILE_RIGHTS_ABI: ABI = ABI::V3;

/// Rules that back up the mount namespace, in which the hidden paths are already absent.
pub(super) fn with_namespaces(
    layout: &MountLayout,
    grants: &Grants,
    gateway_only: bool,
) -> anyhow::Result<RulesetCreated> {
    let mut all = AccessFs::from_all(FILE_RIGHTS_ABI);
    let own = layout
        .layers
        .iter()
        .map(PathBuf::as_path)
        .chain([Path::new("/dev")])
        .chain(grants.writable.iter().map(PathBuf::as_path));
    if gateway_only {
        // A socket file can be reached from any network namespace. With this right handled but
        // granted nowhere, the agent can connect only to sockets that it created itself.
        all |= AccessFs::ResolveUnix;
    }
    Ok(ruleset(all)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::from_read(FILE_RIGHTS_ABI)))?
        .add_rules(path_beneath_rules(own, AccessFs::from_all(FILE_RIGHTS_ABI)))?)
}

/// Rules for when Landlock is the only protection. The agent may read all but the hidden paths, and
/// write only to `own_folder` and the folders that it is granted.
pub(super) fn without_namespaces(
    hidden: &HiddenPaths,
    grants: &Grants,
    own_folder: &Path,
    network: Option<&ClosedNetwork>,
) -> anyhow::Result<RulesetCreated> {
    let all = AccessFs::from_all(FILE_RIGHTS_ABI);
    let mut denied: Vec<&Path> = hidden.paths().map(PathBuf::as_path).collect();
    let mut readable = grants.readable.clone();
    if let Ok(shared_memory) = fs::canonicalize("/dev/shm") {
        collect_allowed(&shared_memory, &denied, &mut readable);
    }
    // The rest of /dev is denied, or root could read the hidden files off the disk's device.
    denied.push(Path::new("/dev"));
    collect_allowed(Path::new("/"), &denied, &mut readable);
    let devices = view::devices().chain(["/dev/ptmx".into(), "/dev/pts".into()]);
    let mut rules = ruleset(all)?;
    if network.is_some() {
        rules = (rules.handle_access(AccessNet::ConnectTcp)?)
            .handle_access(AccessFs::ResolveUnix)?
            .scope(Scope::AbstractUnixSocket)?;
    }
    let mut rules = rules.create()?;
    for port in network.iter().flat_map(|network| &network.ports) {
        rules = rules.add_rule(NetPort::new(port.outside.port(), AccessNet::ConnectTcp))?;
    }
    Ok(rules
        // A right reaches everything beneath its folder, and Python has to list a script's folder
        // even if the store is in it. So names stay visible.
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile | AccessFs::Execute))?
        .add_rules(path_beneath_rules(devices, AccessFs::ReadFile | AccessFs::WriteFile))?
        .add_rules(path_beneath_rules(
            grants.writable.iter().map(PathBuf::as_path).chain([own_folder]),
            all,
        ))?)
}

fn ruleset(handled: BitFlags<AccessFs>) -> anyhow::Result<Ruleset> {
    Ok(Ruleset::default().handle_access(handled)?.scope(Scope::Signal)?)
}

/// Collects the largest parts of `path` that hold nothing denied, since Landlock can only allow.
fn collect_allowed(path: &Path, denied: &[&Path], allowed: &mut Vec<PathBuf>) {
    if denied.iter().any(|denied| path.starts_with(denied)) {
        return;
    }
    let inside: Vec<&Path> =
        denied.iter().copied().filter(|denied| denied.starts_with(path)).collect();
    if inside.is_empty() {
        return allowed.push(path.to_owned());
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        // A rule on a link would apply to its target, which may be denied.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            collect_allowed(&entry.path(), &inside, allowed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everything_is_allowed_but_the_denied_file_and_links_to_it() {
        let root = tempfile::tempdir().unwrap();
        let path = |name| root.path().join(name);
        fs::create_dir_all(path("venv/bin")).unwrap();
        fs::create_dir(path("world")).unwrap();
        fs::write(path("world/tasks.yaml"), "").unwrap();
        fs::write(path("world/agent.py"), "").unwrap();
        std::os::unix::fs::symlink("world", path("link")).unwrap();

        let mut allowed = Vec::new();
        collect_allowed(root.path(), &[&path("world/tasks.yaml")], &mut allowed);
        allowed.sort();
        assert_eq!(allowed, [path("venv"), path("world/agent.py")]);
    }
}
