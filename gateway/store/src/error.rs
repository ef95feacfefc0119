//! What can go wrong with a store, in its user's terms.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::ErrorCode;

/// How long to wait for another process that is appending.
pub(crate) const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) const FOREIGN: &str = "it is not an asof store";

/// A store that cannot be opened, read or added to.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot use the store {}: {cause}", path.display())]
pub struct StoreError {
    path: PathBuf,
    cause: String,
}

impl StoreError {
    #[expect(
        clippy::needless_pass_by_value,
        reason = "callers hand over an error they are done with"
    )]
    pub(crate) fn at(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// SQLite's error, in the terms of someone who has a store and not a database.
pub(super) fn explained(cause: &rusqlite::Error) -> String {
    match cause.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => FOREIGN.into(),
        Some(ErrorCode::DatabaseCorrupt) => format!("it is damaged: {cause}"),
        Some(ErrorCode::DatabaseBusy) => {
            format!("another process has kept it locked for {} seconds", BUSY_TIMEOUT.as_secs())
        }
        // A quota, or no room for the `-shm` file, is a plain I/O error.
        Some(ErrorCode::SystemIoFailure) => format!("{cause}; is the disk full?"),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
            "it cannot be opened; check that it is a file, and that its folder is not read-only"
                .into()
        }
        _ => cause.to_string(),
    }
}
