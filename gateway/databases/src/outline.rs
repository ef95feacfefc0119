//! A database's tables and columns, from which a world can be drafted.

use std::path::PathBuf;

use anyhow::Result;
use asof_policies::Tz;

use crate::{engine::Engine, postgres::Postgres, scratch::Scratch, sqlite::Sqlite, times};

/// A database that no config describes yet.
pub enum Original {
    Sqlite(PathBuf),
    /// A URL, which may hold `${VARIABLES}`.
    Postgres(String),
}

/// One table.
pub struct TableOutline {
    pub name: String,
    pub columns: Vec<ColumnOutline>,
    pub key: Vec<String>,
}

/// One column.
pub struct ColumnOutline {
    pub name: String,
    /// Each of its values would do as a `timestamp`.
    pub holds_times: bool,
}

impl Original {
    /// Reads a private copy, as a world does.
    pub fn outline(&self) -> Result<Vec<TableOutline>> {
        let scratch = Scratch::new()?;
        let engine: Box<dyn Engine> = match self {
            Self::Sqlite(file) => {
                Box::new(Sqlite::open(Some(file.clone()), None, &scratch.new_folder()?)?)
            }
            Self::Postgres(url) => Box::new(Postgres::open(url, None)?),
        };
        let (mut transaction, mut outlines) = (engine.read()?, Vec::new());
        for table in transaction.tables()? {
            let names = table.columns.iter().map(|column| column.name.clone());
            let mut columns =
                Vec::from_iter(names.map(|name| ColumnOutline { name, holds_times: true }));
            transaction.scan(&table, &mut |row| {
                for (column, cell) in columns.iter_mut().zip(row) {
                    column.holds_times =
                        column.holds_times && times::of_cell(cell, Tz::UTC).is_ok();
                }
            })?;
            outlines.push(TableOutline { name: table.name, columns, key: table.key });
        }
        Ok(outlines)
    }
}
