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

/// Every file system can tell times that are this far apart.
const STAMP_STEP: Duration = Duration::from_secs(2);

/// The copy, and how its files looked when it was last read.
pub(super) struct SqliteCopy {
    path: PathBuf,
    inode: u64,
    /// Keeps the inode's number from being given to another file.
    file: File,
    /// The time that the file was given. Any write replaces it, however coarse the clock.
    stamp: SystemTime,
    log: Log,
}

#[derive(PartialEq)]
enum Log {
    Empty,
    /// From its index: its last committed frame, and the salts that change when it is reset.
    At([u8; 4], [u8; 8]),
    Unknown,
}

impl SqliteCopy {
    pub(super) fn new(backup: &Path, path: PathBuf) -> Result<Self> {
        fs::copy(backup, &path)?;
        let file = File::options().write(true).open(&path)?;
        let stamp = SystemTime::UNIX_EPOCH;
        file.set_modified(stamp)?;
        Ok(Self { inode: file.metadata()?.ino(), file, path, stamp, log: Log::Empty })
    }

    fn log(&self) -> Log {
        if !fs::metadata(beside(&self.path, "-wal")).is_ok_and(|log| log.len() > 0) {
            return Log::Empty;
        }
        let (index, mut header) = (beside(&self.path, "-shm"), [0; 48]);
        let is_indexed = fs::symlink_metadata(&index).is_ok_and(|index| index.is_file())
            && File::open(index).and_then(|index| index.read_exact_at(&mut header, 0)).is_ok();
        let end = header[16..].first_chunk().zip(header[32..].first_chunk()).filter(|_| is_indexed);
        end.map_or(Log::Unknown, |(frame, salts)| Log::At(*frame, *salts))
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
        // The log first: a checkpoint in between then shows in the file's time.
        let log = self.log();
        let before = std::mem::replace(&mut self.log, log);
        let was_written = self.own_file()?.modified()? != self.stamp;
        if was_written {
            // A new one, or a backup that is put back with its time would look unchanged.
            self.stamp += STAMP_STEP;
            self.file.set_modified(self.stamp)?;
        }
        Ok(was_written || before != self.log || before == Log::Unknown)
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
