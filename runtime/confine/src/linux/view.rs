//! Builds the file system that the agent sees, in the shim's own mount namespace.
//!
//! It is the host's tree, read-only, with a throw-away layer in memory over each folder that has
//! to take writes. A hidden file is left out of its folder's layer, which unlike a mount over it
//! also holds for a file that the host creates or replaces later.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::Context;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::{Mode, SFlag, mknod};
use nix::unistd::pivot_root;

use super::plan::{Grants, MountLayout, is_inside};
use super::sys;

/// For a user whose home folder does not exist.
pub(super) const FALLBACK_HOME: &str = "/dev/home";

/// The view is put together on top of /proc: it always exists, and the agent gets a new one anyway.
const STAGING_FOLDER: &str = "/proc";
const NEW_ROOT: &str = "/proc/root";

/// In a mirrored folder with more entries than this, a layer for each would slow every start.
const MAX_LAYERED_ENTRIES: usize = 128;

const NONE: Option<&str> = None;

pub(super) fn enter(layout: &MountLayout, grants: &Grants) -> anyhow::Result<()> {
    let root = Path::new("/");
    // Only the host's own root may set `trusted.*` attributes, which is what overlayfs prefers.
    let is_host_user = fs::read_to_string("/proc/self/uid_map")?.contains(&u32::MAX.to_string());
    let mut builder =
        ViewBuilder { layout, options: if is_host_user { "" } else { ",userxattr" }, overlays: 0 };

    mount(NONE, root, NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
        .context("cannot make the mounts private")?;
    // Every bind made from here on inherits this.
    sys::make_read_only(root).context("cannot make the mounts read-only")?;
    mount_tmpfs(Path::new(STAGING_FOLDER))?;
    fs::create_dir(NEW_ROOT)?;

    if layout.layers.iter().any(|layer| layer == root) {
        builder.mirror(root)?;
    } else {
        bind_read_only(root)?;
    }
    mount_dev().context("cannot make a new /dev")?;
    for layer in layout.layers.iter().filter(|&layer| layer != root) {
        builder
            .layer(layer)
            .with_context(|| format!("cannot put a layer over {}", layer.display()))?;
    }
    for folder in &layout.hidden.folders {
        fs::create_dir_all(in_new_root(folder))?;
        mount_tmpfs(&in_new_root(folder))
            .with_context(|| format!("cannot hide {}", folder.display()))?;
    }
    // First, so that a folder that is shown cannot cover one that is writable.
    grants.readable.iter().try_for_each(|file| bind_read_only(file))?;
    for folder in &grants.writable {
        bind_read_only(folder)?;
        sys::make_writable(&in_new_root(folder))
            .with_context(|| format!("cannot make {} writable", folder.display()))?;
    }
    // SQLite keeps its log beside a link's target. Beside a mounted file, the log would be lost.
    for (original, copy) in &grants.links {
        let link = in_new_root(original);
        (link.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| symlink(copy, &link)))
            .with_context(|| format!("cannot link {} to its copy", original.display()))?;
    }
    // Read-only, because root needs no capability to write to /proc/sys.
    let flags = MsFlags::MS_RDONLY | MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
    mount(Some("proc"), &in_new_root(Path::new("/proc")), Some("proc"), flags, NONE)
        .context("cannot mount a new /proc")?;

    // This stacks the old root on the new one, from where it can be taken off for good.
    env::set_current_dir(NEW_ROOT)?;
    pivot_root(".", ".")
        .and_then(|()| umount2(".", MntFlags::MNT_DETACH))
        .context("cannot change the root")?;
    env::set_current_dir(&layout.working_folder).context("cannot enter the working directory")
}

/// The links of the view that no longer lead to their copies.
pub(super) fn replaced_links(grants: &Grants) -> Vec<PathBuf> {
    let is_intact = |link, copy: &PathBuf| fs::read_link(link).is_ok_and(|target| target == *copy);
    let replaced = grants.links.iter().filter(|(link, copy)| !is_intact(link, copy));
    replaced.map(|(link, _)| link.clone()).collect()
}

/// Mounts the writable layers of one view.
struct ViewBuilder<'a> {
    layout: &'a MountLayout,
    options: &'static str,
    overlays: usize,
}

impl ViewBuilder<'_> {
    fn layer(&mut self, folder: &Path) -> anyhow::Result<()> {
        fs::create_dir_all(in_new_root(folder))?;
        self.overlay(folder).or_else(|_| self.mirror(folder))
    }

    fn overlay(&mut self, folder: &Path) -> anyhow::Result<()> {
        let MountLayout { hidden, anchors, mount_points, .. } = self.layout;
        anyhow::ensure!(
            !mount_points.iter().any(|point| is_inside(point, folder)),
            "an overlay would hide a mount"
        );
        self.overlays += 1;
        let (upper, work) = (
            format!("{STAGING_FOLDER}/upper{}", self.overlays),
            format!("{STAGING_FOLDER}/work{}", self.overlays),
        );
        fs::create_dir(&upper)?;
        fs::create_dir(&work)?;
        copy_ownership(folder, Path::new(&upper))?;

        // Made ahead, since in a user namespace overlayfs cannot copy up another user's folder.
        for anchor in anchors.iter().filter_map(|anchor| anchor.strip_prefix(folder).ok()) {
            let mut step = PathBuf::new();
            for name in anchor {
                step.push(name);
                let copy = Path::new(&upper).join(&step);
                if fs::create_dir(&copy).is_ok() {
                    copy_ownership(&folder.join(&step), &copy)?;
                }
            }
        }
        for file in hidden.files.iter().filter_map(|file| file.strip_prefix(folder).ok()) {
            // Character device 0:0 is how overlayfs marks a deleted file.
            mknod(&Path::new(&upper).join(file), SFlag::S_IFCHR, Mode::empty(), 0)?;
        }

        // Naming the folder as `.` spares escaping the commas and colons in its path.
        env::set_current_dir(folder)?;
        let options = format!("lowerdir=.,upperdir={upper},workdir={work}{}", self.options);
        let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
        Ok(mount(
            Some("overlay"),
            &in_new_root(folder),
            Some("overlay"),
            flags,
            Some(options.as_str()),
        )?)
    }

    /// Rebuilds a folder that cannot be overlaid, entry by entry. It then takes new files, but the
    /// files that were in it are read-only.
    fn mirror(&mut self, folder: &Path) -> anyhow::Result<()> {
        mount_tmpfs(&in_new_root(folder))?;
        copy_ownership(folder, &in_new_root(folder))?;
        let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        for entry in &entries {
            let path = entry.path();
            if path == Path::new("/proc") || path == Path::new("/dev") {
                fs::create_dir(in_new_root(&path))?;
            } else if self.layout.hidden.covers(&path) {
                continue;
            } else if self.layout.anchors.iter().any(|anchor| anchor.starts_with(&path)) {
                self.layer(&path)?;
            } else {
                // An entry may vanish meanwhile, or be a mount that only its owner may look at.
                let _ = self.mirror_entry(entry, entries.len() <= MAX_LAYERED_ENTRIES);
            }
        }
        Ok(())
    }

    fn mirror_entry(&mut self, entry: &fs::DirEntry, with_layer: bool) -> anyhow::Result<()> {
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_symlink() {
            return Ok(symlink(fs::read_link(&path)?, in_new_root(&path))?);
        }
        if kind.is_dir() && with_layer {
            fs::create_dir(in_new_root(&path))?;
            return self.overlay(&path).or_else(|_| bind_read_only(&path));
        }
        bind_read_only(&path)
    }
}

/// The devices that an agent may use: the harmless ones, and accelerators for a local model.
pub(super) fn devices() -> impl Iterator<Item = PathBuf> {
    const NAMES: [&str; 10] =
        ["null", "zero", "full", "random", "urandom", "tty", "dri", "kfd", "dxg", "accel"];
    let is_allowed = |name: &str| NAMES.contains(&name) || name.starts_with("nvidia");
    (fs::read_dir("/dev").into_iter().flatten().flatten())
        .filter(move |entry| entry.file_name().to_str().is_some_and(is_allowed))
        .map(|entry| entry.path())
}

/// The host's /dev would let root read the hidden files off the disk's device.
fn mount_dev() -> anyhow::Result<()> {
    let dev = in_new_root(Path::new("/dev"));
    mount_tmpfs(&dev)?;
    devices().try_for_each(|device| bind_read_only(&device))?;
    for folder in [dev.join("shm"), dev.join("pts"), in_new_root(Path::new(FALLBACK_HOME))] {
        fs::create_dir(&folder)?;
        fs::set_permissions(folder, Permissions::from_mode(0o1777))?;
    }
    let flags = MsFlags::MS_NOSUID | MsFlags::MS_NOEXEC;
    mount(
        Some("devpts"),
        &dev.join("pts"),
        Some("devpts"),
        flags,
        Some("newinstance,ptmxmode=0666"),
    )?;
    let links = [
        ("ptmx", "pts/ptmx"),
        ("fd", "/proc/self/fd"),
        ("stdin", "fd/0"),
        ("stdout", "fd/1"),
        ("stderr", "fd/2"),
    ];
    Ok(links.into_iter().try_for_each(|(name, target)| symlink(target, dev.join(name)))?)
}

/// Where the host's `path` is in the view, while that is being built.
fn in_new_root(path: &Path) -> PathBuf {
    Path::new(NEW_ROOT).join(path.strip_prefix("/").unwrap_or(path))
}

/// Bind-mounts the host's `path` at the same place in the view, read-only.
fn bind_read_only(path: &Path) -> anyhow::Result<()> {
    let target = in_new_root(path);
    let bind = || -> anyhow::Result<()> {
        if path.is_dir() {
            fs::create_dir_all(&target)?;
        } else if !target.exists() {
            target.parent().map(fs::create_dir_all).transpose()?;
            File::create_new(&target)?;
        }
        Ok(mount(Some(path), &target, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?)
    };
    bind().with_context(|| format!("cannot mount {}", path.display()))
}

fn mount_tmpfs(target: &Path) -> anyhow::Result<()> {
    let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
    mount(Some("tmpfs"), target, Some("tmpfs"), flags, Some("mode=755"))
        .context("cannot mount a tmpfs")
}

/// Tools such as ssh and git judge a folder by its owner and mode.
fn copy_ownership(original: &Path, copy: &Path) -> io::Result<()> {
    let original = original.metadata()?;
    // In a user namespace other owners do not exist, and the copy stays the user's own.
    let _ = chown(copy, Some(original.uid()), Some(original.gid()));
    fs::set_permissions(copy, original.permissions())
}
