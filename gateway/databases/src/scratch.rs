//! The folder that holds this process's copies, and goes with the process, however that ends.

use std::{
    fs::{self, DirBuilder, File},
    os::unix::{
        fs::{DirBuilderExt, MetadataExt},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// Waits for the end of its input. The second time is for what a dying application has written meanwhile.
const JANITOR: &str = r#"read -r _; rm -rf -- "$0"; sleep 1; rm -rf -- "$0"; rmdir -- "${0%/*}""#;
/// Another process may remove the shared folder when it leaves it empty.
const MAX_TRIES: usize = 5;

/// A folder beside those of the user's other processes, so that hiding one folder hides all copies.
pub(crate) struct Scratch {
    path: PathBuf,
    /// Tells other processes that the folder is in use.
    _lock: File,
    janitor: Child,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let temporary = std::env::temp_dir();
        let failed = || format!("cannot make a folder for the copies in {}", temporary.display());
        let shared = temporary
            .canonicalize()
            .with_context(failed)?
            .join(format!("asof-copies-{}", nix::unistd::geteuid()));
        let claimed =
            (1..MAX_TRIES).fold(claim(&shared), |claimed, _| claimed.or_else(|_| claim(&shared)));
        let (path, lock) = claimed.with_context(failed)?;
        let mut janitor = Command::new("/bin/sh");
        // In a group of its own, so that a signal to ours spares it.
        janitor.args(["-c", JANITOR]).arg(&path).current_dir("/").process_group(0);
        let janitor =
            janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self { path, _lock: lock, janitor: janitor.context("cannot start /bin/sh")? })
    }

    pub(crate) fn shared_folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub(crate) fn new_folder(&self) -> Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix("db-").tempdir_in(&self.path)?.keep())
    }

    pub(crate) fn remove(&self) {
        // The shared folder goes only if it is empty.
        drop((fs::remove_dir_all(&self.path), fs::remove_dir(self.shared_folder())));
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.remove();
        drop((self.janitor.kill(), self.janitor.wait()));
    }
}

/// Makes and locks a new folder, and removes those whose processes died with their janitors.
fn claim(shared: &Path) -> Result<(PathBuf, File)> {
    DirBuilder::new().recursive(true).mode(0o700).create(shared)?;
    let turn = File::open(shared)?;
    turn.lock()?;
    let found = fs::symlink_metadata(shared)?;
    let is_own = found.is_dir()
        && found.uid() == nix::unistd::geteuid().as_raw()
        && found.mode() & 0o077 == 0;
    ensure!(is_own, "{} is not a private folder of this user's", shared.display());
    ensure!(found.ino() == turn.metadata()?.ino(), "{} was replaced", shared.display());
    for other in fs::read_dir(shared)?.flatten().map(|entry| entry.path()) {
        if File::open(&other).is_ok_and(|folder| folder.try_lock().is_ok()) {
            drop(fs::remove_dir_all(other));
        }
    }
    let path = tempfile::Builder::new().prefix("batch-").tempdir_in(shared)?.keep();
    let lock = File::open(&path)?;
    lock.lock()?;
    Ok((path, lock))
}
