//! Opens a store's file, and leaves it whole. A file that is refused is not changed.

use std::{
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, Instant},
};

use nix::unistd::{AccessFlags, access};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, config::DbConfig};

use crate::{
    Database, StoreError,
    database::{BODIES, FORMAT_VERSION, SCHEMA},
    error::{BUSY_TIMEOUT, FOREIGN, explained},
};

/// "asof" in ASCII.
const APPLICATION_ID: u32 = 0x6173_6f66;
/// How long a clean stop waits for another process that is reading.
const BUSY_TIMEOUT_AT_STOP: Duration = Duration::from_secs(2);

impl Database {
    /// Opens a store to read. Nothing done through it changes the file.
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        if !path.is_file() {
            return Err(StoreError::at(path, "there is no such file"));
        }
        let database = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        if database.is_blank()? {
            return Err(database.error("the file is empty"));
        }
        Ok(database)
    }

    /// Whether the file's header names it a store.
    ///
    /// Not for a store that this process has open: closing a file drops the process's locks on it.
    pub fn is_at(path: &Path) -> bool {
        let mut header = [0; 72];
        let read = |mut file| std::io::Read::read_exact(&mut file, &mut header);
        // SQLite's pages are multiples of 512 bytes, which spares opening most files.
        path.metadata().is_ok_and(|file| file.is_file() && file.len() % 512 == 0)
            && std::fs::File::open(path).and_then(read).is_ok()
            && header.starts_with(b"SQLite format 3\0")
            && header.ends_with(&APPLICATION_ID.to_be_bytes())
    }

    pub(super) fn append_to(path: &Path) -> Result<Self, StoreError> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let mut database = Self::connect(path, flags)?;
        // Otherwise, closing a refused file would checkpoint its log into it.
        database.configure(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        if !database.is_blank()? {
            database.check_pages()?;
        }
        database.check_writable()?;
        database.configure(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        database.start_log()?;
        let created = create_tables(&mut database.connection);
        if database.checked(created)? {
            // So that the file is known for a store even if this process is killed.
            database.pragma("wal_checkpoint", "PASSIVE")?;
        }
        Ok(database)
    }

    pub(super) fn in_memory() -> Result<Self, StoreError> {
        let path = Path::new("in memory");
        let connection = Connection::open_in_memory()
            .and_then(|mut connection| create_tables(&mut connection).map(|_| connection))
            .map_err(|cause| StoreError::at(path, cause))?;
        Ok(Self::new(connection, path.to_owned(), None))
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self, StoreError> {
        // Without the `./`, `:memory:` and `file:…` would not be names of files.
        let name = Path::new(".").join(path);
        let connection = Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)
            .and_then(|connection| connection.busy_timeout(BUSY_TIMEOUT).map(|()| connection))
            .map_err(|cause| StoreError::at(path, explained(&cause)))?;
        let database = Self::new(connection, path.to_owned(), identity_of(path));
        // A store may come from anyone, and holds no code of its own.
        database.configure(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        database.configure(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        database.configure(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        Ok(database)
    }

    /// An error unless the file is blank, or a store that this release can read.
    fn is_blank(&self) -> Result<bool, StoreError> {
        let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                   FROM pragma_application_id, pragma_user_version";
        let header: (i64, i64, i64) =
            self.checked(self.connection.query_row(sql, [], |row| row.try_into()))?;
        match header {
            (0, 0, 0) => Ok(true),
            (id, ..) if id != i64::from(APPLICATION_ID) => Err(self.error(FOREIGN)),
            (_, 1..=FORMAT_VERSION, _) => Ok(false),
            (_, version, _) => Err(self.error(format!(
                "it has version {version}, and this release reads up to version {FORMAT_VERSION}: use a newer asof"
            ))),
        }
    }

    /// A reader finds damage as it reads. A writer must check first, or it would add to a damaged file.
    fn check_pages(&self) -> Result<(), StoreError> {
        match self.rows::<(String,)>("PRAGMA quick_check(1)", [])?.pop().unwrap_or_default() {
            (report,) if report == "ok" => Ok(()),
            (report,) => Err(self.error(format!("it is damaged: {}", report.replace('\n', " ")))),
        }
    }

    /// SQLite opens a read-only file all the same, and would mark the file as having a log before
    /// it finds that it cannot make one.
    fn check_writable(&self) -> Result<(), StoreError> {
        let file = self.path.canonicalize().map_err(|cause| self.error(cause))?;
        let is_writable = |path: &Path| access(path, AccessFlags::W_OK).is_ok();
        match file.ancestors().take(2).all(is_writable) {
            true => Ok(()),
            false => Err(self.error("it or its folder is read-only")),
        }
    }

    /// Under WAL, SQLite goes on writing to a file that has lost its name.
    pub(super) fn check_still_there(&self) -> Result<(), StoreError> {
        match self.identity.is_none_or(|opened| identity_of(&self.path) == Some(opened)) {
            true => Ok(()),
            false => Err(self.error("it was removed, moved or replaced while it was in use")),
        }
    }

    /// A change of mode rewrites only the header, and so passes through `MEMORY`. A rollback journal
    /// that a kill left on the disk would keep every read-only connection out.
    fn start_log(&self) -> Result<(), StoreError> {
        let switch = || match self.journal_mode("PRAGMA journal_mode")?.as_str() {
            "wal" => Ok("wal".into()),
            _ => self
                .journal_mode("PRAGMA journal_mode = MEMORY")
                .and_then(|_| self.journal_mode("PRAGMA journal_mode = WAL")),
        };
        // Switching does not use the busy handler, and another process may be doing the same.
        let started = Instant::now();
        let mode = loop {
            match switch() {
                Err(cause) if is_busy(&cause) && started.elapsed() < BUSY_TIMEOUT => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                outcome => break self.checked(outcome)?,
            }
        };
        // SQLite reports no error when it cannot switch to a journal mode.
        if mode != "wal" {
            return Err(self.error("its disk does not support a write-ahead log"));
        }
        // With WAL, a commit then survives the death of the process, though not a power cut.
        self.pragma("synchronous", "NORMAL")?;
        // Each checkpoint waits for the disk, while no call is answered.
        self.pragma("wal_autocheckpoint", "8000")
    }

    /// Puts everything into the one file, on the disk. Unless another process has the store open,
    /// the log goes too, so that the file opens in a read-only folder.
    pub(super) fn fold_journal(&self) {
        let fold = || {
            self.connection.busy_timeout(Duration::ZERO)?;
            match self.journal_mode("PRAGMA journal_mode = MEMORY") {
                Ok(_) => self.journal_mode("PRAGMA journal_mode = DELETE").map(|_| true),
                // The other process may only be reading, and then cannot do this when it ends.
                Err(cause) if is_busy(&cause) => {
                    self.connection.busy_timeout(BUSY_TIMEOUT_AT_STOP)?;
                    let is_whole = |row: &rusqlite::Row<'_>| row.get(0).map(|busy: bool| !busy);
                    self.connection.query_row("PRAGMA wal_checkpoint(FULL)", [], is_whole)
                }
                Err(cause) => Err(cause),
            }
        };
        if !fold().unwrap_or(false) {
            tracing::warn!(
                "the newest entries may be in the `-wal` file beside the store: keep both"
            );
        }
        drop(self.connection.busy_timeout(BUSY_TIMEOUT));
    }

    fn journal_mode(&self, pragma: &str) -> rusqlite::Result<String> {
        self.connection.query_row(pragma, [], |row| row.get(0))
    }

    fn pragma(&self, name: &str, value: &str) -> Result<(), StoreError> {
        self.checked(self.connection.pragma_update(None, name, value))
    }

    fn configure(&self, option: DbConfig, value: bool) -> Result<(), StoreError> {
        self.checked(self.connection.set_db_config(option, value)).map(drop)
    }
}

/// False if they are there already.
fn create_tables(connection: &mut Connection) -> rusqlite::Result<bool> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Not `table_exists`: that reads a cached schema, and another process may have just made one.
    let count = "SELECT count(*) FROM sqlite_schema";
    let is_blank = transaction.query_row(count, [], |row| row.get::<_, i64>(0))? == 0;
    if is_blank {
        transaction.execute_batch(&[SCHEMA, BODIES].concat())?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
    }
    transaction.commit().map(|()| is_blank)
}

fn identity_of(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|about| (about.dev(), about.ino()))
}

fn is_busy(cause: &rusqlite::Error) -> bool {
    cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}
