//! The services' state, as far as a task's checks read it.

use std::collections::{BTreeMap, BTreeSet};

use asof_policies::{ArtifactId, RunId, Subsystem};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Action;

/// What a task's checks read.
#[derive(Clone, Debug, Default)]
pub struct WatchList {
    /// Records, each with the fields that are checked.
    pub records: BTreeMap<ArtifactId, BTreeSet<String>>,
    /// Subsystems whose new records are counted, each with the fields that are matched.
    pub subsystems: BTreeMap<Subsystem, BTreeSet<String>>,
    pub queries: BTreeSet<SqlQuery>,
    /// Every change counts, as under `forbid_other_changes`.
    pub everything: bool,
}

/// A check's query of a run's copy of a database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SqlQuery {
    pub database: String,
    pub sql: String,
}

/// What a query gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueryResult {
    /// At most [`Self::MAX_ROWS`] and one.
    Rows(Vec<Vec<Value>>),
    /// The database's words, as when the application has dropped a table.
    Refused(String),
}

impl QueryResult {
    /// The most that a check may expect.
    pub const MAX_ROWS: usize = 1000;
}

/// One reading of what a [`WatchList`] names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// The watched fields of each watched record. One that does not exist is left out.
    pub records: BTreeMap<ArtifactId, Map<String, Value>>,
    pub changes: Vec<Change>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queries: Vec<(SqlQuery, QueryResult)>,
    /// The other runs whose writes are in force in what is watched.
    pub exposed_to: BTreeSet<RunId>,
}

/// How a record differs from when the run began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub artifact: ArtifactId,
    pub subsystem: Subsystem,
    pub action: Action,
    /// All fields of a new record; of another, those that agents' writes left different.
    pub fields: Map<String, Value>,
    /// False for a record that only reactions or set-ups touched.
    pub by_agent: bool,
}

/// The digest of the layer and the length of the queue: the evidence of what a run starts on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Default)]
pub struct Baseline {
    pub digest: String,
    pub pending: usize,
}

impl Baseline {
    /// `layer` is the JSON of the committed writes, by record.
    pub fn of(layer: &str, pending: usize) -> Self {
        Self { digest: blake3::hash(layer.as_bytes()).to_hex().to_string(), pending }
    }

    /// No write, committed or pending.
    pub fn clean() -> Self {
        Self::of("{}", 0)
    }
}
