//! Finds every name under which the hidden files and folders can be reached.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, ensure};

use super::plan::{HiddenPaths, outermost};

/// A hidden file's own name, and those of the temporary files in which SQLite keeps recent rows.
const SUFFIXES: [&str; 4] = ["", "-wal", "-shm", "-journal"];

pub(super) fn resolve(paths: &[PathBuf], mounts: &MountTable) -> anyhow::Result<HiddenPaths> {
    let (mut folders, mut files) = (Vec::new(), Vec::new());
    for path in paths {
        let failure = || format!("cannot hide {} from the agent", path.display());
        let path = path.canonicalize().with_context(failure)?;
        let aliases = mounts.aliases(&path).into_iter().filter(|alias| is_same_file(alias, &path));
        for name in aliases.chain([path.clone()]) {
            let text = name.to_str().context("its name is not UTF-8").with_context(failure)?;
            if name.is_dir() {
                folders.push(name);
            } else {
                files.extend(SUFFIXES.map(|suffix| PathBuf::from(format!("{text}{suffix}"))));
            }
        }
    }
    let mut hidden = HiddenPaths { folders: outermost(folders), files: Vec::new() };
    files.retain(|file| !hidden.covers(file));
    hidden.files = outermost(files);
    ensure!(
        !hidden.covers(&env::current_dir().context("cannot find the working directory")?),
        "the working directory is inside a folder that is hidden from the agent: run asof from another one"
    );
    Ok(hidden)
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.symlink_metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

/// The mounts of this process, from `/proc/self/mountinfo`.
pub(super) struct MountTable(Vec<Mount>);

/// One line of the mount table.
struct Mount {
    device: String,
    /// The folder of its file system that the mount shows.
    root: PathBuf,
    point: PathBuf,
}

impl MountTable {
    pub(super) fn read() -> anyhow::Result<Self> {
        let text = fs::read("/proc/self/mountinfo").context("cannot read /proc/self/mountinfo")?;
        Ok(Self::parse(&String::from_utf8_lossy(&text)))
    }

    /// Parsed here because `procfs-core` leaves the octal escapes in paths undecoded, and refuses
    /// the whole table if one path is not UTF-8.
    fn parse(mountinfo: &str) -> Self {
        let path = |field: &str| {
            let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
            PathBuf::from(
                escapes
                    .iter()
                    .fold(field.to_owned(), |text, (code, plain)| text.replace(code, plain)),
            )
        };
        let mount = |line: &str| {
            let mut fields = line.split(' ').skip(2);
            Some(Mount {
                device: fields.next()?.to_owned(),
                root: path(fields.next()?),
                point: path(fields.next()?),
            })
        };
        Self(mountinfo.lines().filter_map(mount).collect())
    }

    pub(super) fn points(&self) -> Vec<&Path> {
        self.0.iter().map(|mount| mount.point.as_path()).collect()
    }

    /// Where `path` may also appear, because its file system is mounted more than once.
    fn aliases(&self, path: &Path) -> Vec<PathBuf> {
        let mut aliases = Vec::new();
        for holder in &self.0 {
            let Ok(rest) = path.strip_prefix(&holder.point) else { continue };
            let within = holder.root.join(rest);
            for other in self.0.iter().filter(|other| other.device == holder.device) {
                if let Ok(rest) = within.strip_prefix(&other.root) {
                    aliases.push(other.point.components().chain(rest.components()).collect());
                }
            }
        }
        aliases
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_mount_of_a_folder_is_an_alias() {
        let mounts = MountTable::parse(
            "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n\
             2 1 8:1 /srv/data /mnt/my\\040data rw - ext4 /dev/sda1 rw\n\
             3 1 0:9 / /tmp rw - tmpfs tmpfs rw\n",
        );
        let aliases = mounts.aliases(Path::new("/srv/data/asof.db"));
        assert_eq!(aliases, ["/srv/data/asof.db", "/mnt/my data/asof.db"].map(PathBuf::from));
    }

    #[test]
    fn a_hidden_file_takes_its_future_siblings_with_it() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path().canonicalize().unwrap();
        fs::write(folder.join("asof.db"), "").unwrap();
        let hidden = resolve(&[folder.join("asof.db")], &MountTable(Vec::new())).unwrap();
        assert!(hidden.covers(&folder.join("asof.db-wal")));
        assert!(!hidden.covers(&folder.join("agent.py")));
    }
}
