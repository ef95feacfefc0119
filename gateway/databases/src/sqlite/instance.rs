//! One run's file. No connection to it stays open, since even an idle one would keep the application from
//! changing its journal mode.

use std::{
    fs::{self, File},
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};

use super::{beside, transaction::SqliteTransaction};
use crate::engine::{Instance, Transaction};

/// A file's time moves in steps of up to this, so a write that soon after another may not show in it.
const CLOCK_STEP: Duration = Duration::from_millis(20);
/// The same where times are whole seconds.
const COARSE_CLOCK_STEP: Duration = Duration::from_secs(2);

/// The copy, and how its files looked when it was last read.
pub(super) struct SqliteCopy {
    path: PathBuf,
    inode: u64,
    /// Keeps the inode's number from being given to another file.
    _file: File,
    /// `None` if a write may not change that.
    seen: Option<Fingerprint>,
}

#[derive(PartialEq)]
struct Fingerprint {
    length: u64,
    modified: SystemTime,
    /// From the index of the log: its last committed frame, and the salts that change when it is reset.
    log: Option<([u8; 4], [u8; 8])>,
}

impl SqliteCopy {
    pub(super) fn new(backup: &Path, path: PathBuf) -> Result<Self> {
        fs::copy(backup, &path)?;
        let file = File::options().write(true).open(&path)?;
        file.set_modified(SystemTime::UNIX_EPOCH)?;
        let mut copy = Self { inode: file.metadata()?.ino(), _file: file, path, seen: None };
        copy.seen = copy.fingerprint()?;
        Ok(copy)
    }

    fn fingerprint(&self) -> Result<Option<Fingerprint>> {
        // The log first: a checkpoint in between then shows in the file's time.
        let mut header = [0; 48];
        let has_log = fs::metadata(beside(&self.path, "-wal")).is_ok_and(|log| log.len() > 0);
        let index = beside(&self.path, "-shm");
        let is_indexed = has_log
            && fs::symlink_metadata(&index).is_ok_and(|index| index.is_file())
            && File::open(index).and_then(|index| index.read_exact_at(&mut header, 0)).is_ok();
        let file = self.own_file()?;
        let modified = file.modified()?;
        let step = if file.mtime_nsec() == 0 { COARSE_CLOCK_STEP } else { CLOCK_STEP };
        let is_settled = modified.elapsed().is_ok_and(|age| age > step);
        let log = header[16..].first_chunk().zip(header[32..].first_chunk()).filter(|_| has_log);
        let log = log.map(|(frame, salts)| (*frame, *salts));
        Ok((is_settled && has_log == is_indexed).then_some(Fingerprint {
            length: file.len(),
            modified,
            log,
        }))
    }

    fn own_file(&self) -> Result<fs::Metadata> {
        let file = fs::symlink_metadata(&self.path).ok().filter(|file| file.ino() == self.inode);
        file.context(
            "the application has removed or replaced the file, so its changes cannot be told",
        )
    }
}

impl Instance for SqliteCopy {
    fn address(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    fn may_have_changed(&mut self) -> Result<bool> {
        let now = self.fingerprint()?;
        let before = std::mem::replace(&mut self.seen, now);
        Ok(before.is_none() || before != self.seen)
    }

    fn read(&mut self) -> Result<Box<dyn Transaction + '_>> {
        self.own_file()?;
        Ok(Box::new(SqliteTransaction::read(&self.path)?))
    }

    fn write(&mut self) -> Result<Box<dyn Transaction + '_>> {
        self.own_file()?;
        Ok(Box::new(SqliteTransaction::write(&self.path)?))
    }
}

impl Drop for SqliteCopy {
    fn drop(&mut self) {
        drop(self.path.parent().map(fs::remove_dir_all));
    }
}
