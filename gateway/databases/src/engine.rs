//! The seam to one kind of database. All that is above it is the same for each. Its methods block.

use std::{collections::BTreeSet, net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::Result;
use asof_data::QueryResult;
use asof_policies::RunId;
use asof_sim_services::ColumnKind;
use serde_json::{Map, Value};

use crate::cell::Cell;

/// How long asof waits for a lock that the application holds.
pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
/// For the query of one check.
pub(crate) const QUERY_TIMEOUT: Duration = Duration::from_secs(30);

/// One database, held as it was when the world was loaded.
pub(crate) trait Engine: Send + Sync {
    /// Reads what every copy starts as.
    fn read(&self) -> Result<Box<dyn Transaction + '_>>;

    /// Dropping the copy removes it.
    fn copy(&self, run: &RunId) -> Result<Box<dyn Instance>>;

    /// Adds what the run's application needs to reach its copy.
    fn expose(&self, run: &RunId, exposure: &mut Exposure);

    /// The original's file, if it has one.
    fn file(&self) -> Option<&PathBuf>;

    /// Whether the network leads to the original.
    fn is_server(&self) -> bool {
        false
    }

    /// The other files and folders that lead to the original.
    fn ways_in(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn credentials(&self) -> Credentials {
        Credentials::default()
    }

    /// Removes now what it keeps outside the folder for copies.
    fn close(&self) {}
}

/// One run's copy.
pub(crate) trait Instance: Send {
    /// A path or a URL.
    fn address(&self) -> String;

    /// False only if nothing has been committed since this was last asked.
    fn may_have_changed(&mut self) -> Result<bool>;

    /// It sees one committed state, and holds up no writer.
    fn read(&mut self) -> Result<Box<dyn Transaction + '_>>;

    /// Neither triggers nor foreign keys act in it.
    fn write(&mut self) -> Result<Box<dyn Transaction + '_>>;
}

/// Dropping it rolls it back.
pub(crate) trait Transaction {
    fn tables(&mut self) -> Result<Vec<Table>>;

    /// Visits each row: the cells of the table's `columns`, and then those of its `address`.
    fn scan(&mut self, table: &Table, visit: &mut dyn FnMut(&[Cell<'_>])) -> Result<()>;

    /// Gives the row as a scan would, unless it is gone.
    fn edit(&mut self, table: &Table, edit: Edit<'_>) -> Result<Option<Vec<Cell<'static>>>>;

    /// Deletes the rows at these addresses.
    fn delete(&mut self, table: &Table, addresses: &[Vec<Cell<'_>>]) -> Result<()>;

    /// Makes anew each stored result of a query, which would still hold the rows that were cut.
    fn refresh_views(&mut self) -> Result<()> {
        Ok(())
    }

    /// A query that would write is refused.
    fn query(&mut self, sql: &str) -> Result<QueryResult>;

    fn commit(self: Box<Self>) -> Result<()>;
}

/// One write to a row. A row is found by the cells of its table's `address`.
#[derive(Clone, Copy)]
pub(crate) enum Edit<'a> {
    Insert(&'a Map<String, Value>),
    Update(&'a [Cell<'a>], &'a Map<String, Value>),
}

/// A table's schema.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub(crate) name: String,
    /// As SQL names it after `FROM`.
    pub(crate) source: String,
    pub(crate) columns: Vec<Column>,
    /// The columns of its primary key, if it has one.
    pub(crate) key: Vec<String>,
    /// What finds one row within a transaction, such as `rowid`.
    pub(crate) address: Vec<String>,
    /// Only the foreign keys without whose row a row of this table cannot exist.
    pub(crate) parents: Vec<Parent>,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) kind: ColumnKind,
    /// Its type, as SQL.
    pub(crate) declared: String,
}

/// A foreign key.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parent {
    pub(crate) table: String,
    pub(crate) from: Vec<String>,
    /// Empty for that table's primary key.
    pub(crate) to: Vec<String>,
}

/// What a confined application must be let reach.
#[derive(Debug, Default)]
pub struct Exposure {
    /// The folders of its copies.
    pub writable: Vec<PathBuf>,
    /// Each original's file, with its copy's.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub reachable: Vec<SocketAddr>,
}

/// What opens an original.
#[derive(Clone, Default)]
pub struct Credentials {
    /// No trace may hold these.
    pub secrets: Vec<String>,
    /// No agent may inherit these.
    pub variables: BTreeSet<String>,
}

impl Table {
    /// SQL does not tell names apart by their case.
    pub(crate) fn position(&self, column: &str) -> Option<usize> {
        let find = |is: &dyn Fn(&str) -> bool| self.columns.iter().position(|one| is(&one.name));
        find(&|name| name == column).or_else(|| find(&|name| name.eq_ignore_ascii_case(column)))
    }
}

/// A name as SQL takes it, whatever it holds.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
