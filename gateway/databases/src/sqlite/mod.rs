//! SQLite. The original is backed up once, and each run gets a copy of that file.

mod instance;
mod original;
mod schema;
mod transaction;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use asof_policies::RunId;

use crate::engine::{Engine, Exposure, Instance, Transaction};
use instance::SqliteCopy;
use transaction::SqliteTransaction;

/// A database in a folder of asof's own, where each run has a folder too.
pub(crate) struct Sqlite {
    folder: PathBuf,
    /// `None` if a seed stands in for it.
    original: Option<PathBuf>,
    /// That of the backup and of each copy.
    file_name: PathBuf,
}

impl Sqlite {
    pub(crate) fn open(file: Option<PathBuf>, seed: Option<&str>, folder: &Path) -> Result<Self> {
        let file_name =
            PathBuf::from(file.as_deref().and_then(Path::file_name).unwrap_or("copy.db".as_ref()));
        original::back_up(file.as_deref(), seed, &folder.join(&file_name))?;
        let original = file.and_then(|file| file.canonicalize().ok());
        Ok(Self { folder: folder.to_owned(), original, file_name })
    }
}

impl Engine for Sqlite {
    fn read(&self) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(SqliteTransaction::read(&self.folder.join(&self.file_name))?))
    }

    fn copy(&self, run: &RunId) -> Result<Box<dyn Instance>> {
        let folder = self.folder.join(&**run);
        fs::create_dir(&folder)?;
        Ok(Box::new(SqliteCopy::new(
            &self.folder.join(&self.file_name),
            folder.join(&self.file_name),
        )?))
    }

    fn expose(&self, run: &RunId, exposure: &mut Exposure) {
        let folder = self.folder.join(&**run);
        exposure
            .links
            .extend(self.original.clone().map(|original| (original, folder.join(&self.file_name))));
        exposure.writable.push(folder);
    }

    fn file(&self) -> Option<&PathBuf> {
        self.original.as_ref()
    }
}

/// One of the files that SQLite keeps beside a database.
fn beside(database: &Path, ending: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
