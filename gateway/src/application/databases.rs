//! The seam to an application's databases.

use asof_data::{QueryResult, SqlQuery};
use asof_policies::{Instant, RunId};
use asof_sim_services::{Row, RowWrite};

/// A world's databases. Its methods, and those of [`Copies`], may block. An error is a sentence for the
/// user, and holds no credential.
pub trait Databases: Send + Sync {
    /// Makes a run's own copy of each. Dropping that removes them.
    fn copy(&self, run: &RunId) -> Result<Box<dyn Copies>, String>;

    /// Holds a check's query against its database, which need not be named if there is only one.
    fn prepare(&self, database: Option<&str>, sql: &str) -> Result<SqlQuery, String>;
}

/// One run's copies.
pub trait Copies: Send {
    /// By the database's name, where the application finds its copy.
    fn addresses(&self) -> Vec<(String, String)>;

    /// The rows that have changed since the last call. `None` if no copy has been written to.
    fn read(&mut self) -> Result<Option<Vec<Row>>, String>;

    /// Removes the rows that came after `cut`, makes the writes with triggers off, and gives the rows
    /// that they leave.
    fn write(&mut self, cut: Option<Instant>, writes: &[RowWrite]) -> Result<Vec<Row>, String>;

    fn query(&mut self, query: &SqlQuery) -> Result<QueryResult, String>;
}
