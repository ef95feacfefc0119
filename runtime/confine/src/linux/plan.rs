//! What the harness tells the shim to do. Every path in it is absolute and free of symbolic links.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::network::ClosedNetwork;
use crate::Launch;

/// Variables that move a program's files away from the home folder.
pub(super) const XDG_HOMES: [&str; 4] =
    ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// How the shim is to confine one agent.
#[derive(Serialize, Deserialize)]
pub(super) struct ShimConfig {
    pub(super) mechanism: Mechanism,
    pub(super) grants: Grants,
    /// `None` if the network is open.
    pub(super) network: Option<ClosedNetwork>,
}

/// The kernel feature that confines the agent, from the strongest to the weakest.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Mechanism {
    Namespaces(MountLayout),
    Landlock { hidden: HiddenPaths, scratch: PathBuf },
    Subreaper,
}

/// One run's exceptions to what is hidden.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Grants {
    pub(super) writable: Vec<PathBuf>,
    pub(super) readable: Vec<PathBuf>,
    /// Symbolic links to make in the view, each with its target.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
}

impl Grants {
    pub(super) fn new(launch: &Launch, mechanism: &Mechanism) -> anyhow::Result<Self> {
        let find = |path: &PathBuf| {
            fs::canonicalize(path).with_context(|| format!("cannot find {}", path.display()))
        };
        let writable = [&launch.out].into_iter().chain(&launch.writable);
        let writable = writable.map(find).collect::<anyhow::Result<Vec<_>>>()?;
        let readable = launch.readable.iter().map(find).collect::<anyhow::Result<Vec<_>>>()?;
        let mut links = Vec::new();
        let hidden = match mechanism {
            Mechanism::Namespaces(MountLayout { hidden, .. })
            | Mechanism::Landlock { hidden, .. } => hidden,
            Mechanism::Subreaper => return Ok(Self { writable, readable, links }),
        };
        let is_hidden = |path: &Path| {
            hidden.covers(path)
                && !writable.iter().chain(&readable).any(|open| path.starts_with(open))
        };
        for (original, copy) in &launch.links {
            let (file, copy) = (find(original)?, find(copy)?);
            ensure!(
                is_hidden(&file),
                "{} must stay hidden, since the agent is to use a copy: leave it out of `--show`",
                original.display()
            );
            // The original may itself be named by a link that is hidden.
            let named = std::path::absolute(original).ok().and_then(|path| {
                Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?))
            });
            let names = named.filter(|named| *named != file && is_hidden(named)).into_iter();
            links.extend(names.chain([file]).map(|name| (name, copy.clone())));
        }
        if !matches!(mechanism, Mechanism::Namespaces(_)) {
            links.clear();
        }
        Ok(Self { writable, readable, links })
    }
}

/// The folders and files that the agent must not read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct HiddenPaths {
    pub(super) folders: Vec<PathBuf>,
    /// These need not exist yet.
    pub(super) files: Vec<PathBuf>,
}

impl HiddenPaths {
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().chain(&self.files)
    }

    pub(super) fn covers(&self, path: &Path) -> bool {
        self.paths().any(|hidden| path.starts_with(hidden))
    }
}

/// The agent's view of the file system, in its mount namespace.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MountLayout {
    pub(super) hidden: HiddenPaths,
    pub(super) working_folder: PathBuf,
    pub(super) has_home: bool,
    /// Folders that must be writable, or that contain a hidden file.
    pub(super) anchors: Vec<PathBuf>,
    /// The outermost anchors. Each gets a writable layer in memory, discarded after the run.
    pub(super) layers: Vec<PathBuf>,
    /// The host's mount points inside the layers.
    pub(super) mount_points: Vec<PathBuf>,
}

impl MountLayout {
    pub(super) fn new(
        hidden: HiddenPaths,
        working_folder: &Path,
        mount_points: &[&Path],
    ) -> anyhow::Result<Self> {
        let working_folder =
            fs::canonicalize(working_folder).context("cannot find the working directory")?;
        let folder = |path: PathBuf| {
            fs::canonicalize(path).ok().filter(|path| path.is_dir() && !hidden.covers(path))
        };
        let named = |variable| env::var_os(variable).map(PathBuf::from).and_then(folder);
        let home = named("HOME");
        let has_home = home.is_some();

        let mut anchors = vec![working_folder.clone()];
        anchors.extend(home);
        anchors.extend(
            ["/tmp".into(), "/var/tmp".into(), env::temp_dir()].into_iter().filter_map(folder),
        );
        anchors.extend(XDG_HOMES.into_iter().filter_map(named));
        anchors.extend(hidden.files.iter().filter_map(|file| file.parent()).map(Path::to_owned));
        anchors.sort();
        anchors.dedup();
        ensure!(
            anchors.iter().all(|anchor| anchor.to_str().is_some()),
            "cannot confine the agent: the working, home or temp folder has a name that is not UTF-8"
        );

        // The agent gets a new /dev, so a layer over the root does not reach into /dev/shm.
        let (in_dev, others) =
            anchors.iter().cloned().partition(|anchor| anchor.starts_with("/dev"));
        let layers = [outermost(others), outermost(in_dev)].concat();
        let mount_points = (mount_points.iter().map(|point| point.to_path_buf()))
            .filter(|point| layers.iter().any(|layer| is_inside(point, layer)))
            .collect();
        Ok(Self { hidden, working_folder, has_home, anchors, layers, mount_points })
    }
}

pub(super) fn is_inside(path: &Path, folder: &Path) -> bool {
    path != folder && path.starts_with(folder)
}

/// The paths that are not inside another of the paths.
pub(super) fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    // Paths sort by component, so a folder is followed at once by everything inside it.
    paths.sort();
    paths.dedup_by(|later, kept| later.starts_with(kept));
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_components_nest() {
        let paths = ["/a/b/c", "/a/b-x", "/a/b", "/tmp", "/a/b", "/a/b/d"].map(PathBuf::from);
        assert_eq!(outermost(paths.into()), ["/a/b", "/a/b-x", "/tmp"].map(PathBuf::from));
    }
}
