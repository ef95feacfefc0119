//! The folder beside a store that holds what agents leave in `ASOF_OUT`.

use std::{
    fs::{self, File},
    io,
    ops::Deref,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

/// The folder, and a lock on it.
pub(crate) struct Outputs {
    path: PathBuf,
    lock: File,
}

impl Outputs {
    /// Keeps two processes from running one batch at once.
    pub(super) fn claim(store: &Path) -> Result<Self> {
        let outputs = Self::open(store)?;
        let busy = matches!(outputs.lock.try_lock(), Err(fs::TryLockError::WouldBlock));
        ensure!(!busy, "another `asof run` is using {}", store.display());
        Ok(outputs)
    }

    /// For servers, of which several may add to one store. Waits for a batch that is using it.
    pub(crate) fn share(store: &Path) -> Result<Self> {
        loop {
            let outputs = Self::open(store)?;
            // As for a claim, a disk that has no locks is used without one.
            drop(outputs.lock.lock_shared());
            // The last server to leave may have just removed the folder.
            if outputs.is_in_place() {
                return Ok(outputs);
            }
        }
    }

    fn open(store: &Path) -> Result<Self> {
        let path = std::path::absolute(store)?.with_added_extension("out");
        let failure = || format!("cannot create the folder {}", path.display());
        loop {
            fs::create_dir_all(&path).with_context(failure)?;
            match File::open(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                lock => return Ok(Self { lock: lock.with_context(failure)?, path }),
            }
        }
    }

    fn is_in_place(&self) -> bool {
        let identity = |about: io::Result<fs::Metadata>| about.ok().map(|about| about.ino());
        identity(self.lock.metadata()) == identity(self.path.metadata())
    }

    /// Removes the folder if it is empty, and no other process uses it.
    pub(super) fn release(&self) {
        drop(self.lock.unlock());
        let busy = matches!(self.lock.try_lock(), Err(fs::TryLockError::WouldBlock));
        if !busy && self.is_in_place() {
            drop(fs::remove_dir(&self.path));
        }
        drop(self.lock.unlock());
    }
}

impl Deref for Outputs {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        self.release();
    }
}
