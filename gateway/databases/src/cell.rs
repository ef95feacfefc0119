//! A row's values: as a database gives them, as a record's fields, as an id, and as a hash.

use std::{
    borrow::Cow,
    hash::{DefaultHasher, Hash, Hasher},
};

use asof_data::value;
use asof_policies::{ArtifactId, Subsystem};
use asof_sim_services::ColumnKind;
use serde_json::{Map, Value};

use crate::engine::Table;

/// A longer blob stands in a record as its length and a digest.
const MAX_SPELLED_BLOB_BYTES: usize = 256;
/// Before the hex digits of a blob, as PostgreSQL writes one.
pub(crate) const BLOB_PREFIX: &str = "\\x";

/// One value of a row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell<'a> {
    Null,
    Integer(i64),
    Real(f64),
    /// SQLite does not check that it is UTF-8.
    Text(Cow<'a, [u8]>),
    Blob(Cow<'a, [u8]>),
    /// Any value, as the text of its JSON. It is parsed only if its row is new.
    Json(Cow<'a, str>),
}

/// Reads the rows of one table.
pub(crate) struct RowReader<'a> {
    pub(crate) table: &'a Table,
    subsystem: &'a Subsystem,
    /// The hash of each column's name.
    names: Vec<u64>,
    key: Vec<usize>,
}

impl Cell<'_> {
    pub(crate) fn json(&self, kind: ColumnKind) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Integer(flag @ (0 | 1)) if kind == ColumnKind::Boolean => (*flag == 1).into(),
            Self::Integer(number) => (*number).into(),
            Self::Real(number) if number.is_finite() => (*number).into(),
            Self::Real(number) => number.to_string().into(),
            Self::Text(bytes) => String::from_utf8_lossy(bytes).into(),
            Self::Json(text) => serde_json::from_str(text)
                .ok()
                .filter(|json| value::depth(json) < value::MAX_DEPTH)
                .unwrap_or_else(|| text.as_ref().into()),
            Self::Blob(bytes) if bytes.len() <= MAX_SPELLED_BLOB_BYTES => {
                format!("{BLOB_PREFIX}{}", hex::encode(bytes)).into()
            }
            Self::Blob(bytes) => {
                format!("[{} bytes, {}]", bytes.len(), &blake3::hash(bytes).to_hex()[..16]).into()
            }
        }
    }

    pub(crate) fn to_static(&self) -> Cell<'static> {
        match self {
            Self::Null => Cell::Null,
            Self::Integer(number) => Cell::Integer(*number),
            Self::Real(number) => Cell::Real(*number),
            Self::Text(bytes) => Cell::Text(bytes.to_vec().into()),
            Self::Blob(bytes) => Cell::Blob(bytes.to_vec().into()),
            Self::Json(text) => Cell::Json(text.to_string().into()),
        }
    }

    /// `None` for `NULL`, a list or an object.
    pub(crate) fn text(&self) -> Option<String> {
        value::text(&self.json(ColumnKind::Other)).map(Cow::into_owned)
    }
}

impl<'a> RowReader<'a> {
    pub(crate) fn new(table: &'a Table, subsystem: &'a Subsystem) -> Self {
        let names = table.columns.iter().map(|column| hash_of(&column.name)).collect();
        let key = table.key.iter().filter_map(|name| table.position(name)).collect();
        Self { table, subsystem, names, key }
    }

    /// A column that is `NULL` leaves no mark, so a migration that adds one changes no row.
    pub(crate) fn hash(&self, row: &[Cell<'_>]) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (name, cell) in self.names.iter().zip(row) {
            match cell {
                Cell::Null => {}
                Cell::Integer(number) => (name, number).hash(&mut hasher),
                Cell::Real(number) => (name ^ 1, number.to_bits()).hash(&mut hasher),
                Cell::Text(bytes) => (name ^ 2, bytes).hash(&mut hasher),
                Cell::Blob(bytes) => (name ^ 3, bytes).hash(&mut hasher),
                Cell::Json(text) => (name ^ 4, text).hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    pub(crate) fn fields(&self, row: &[Cell<'_>]) -> Map<String, Value> {
        let all = self
            .table
            .columns
            .iter()
            .zip(row)
            .map(|(column, cell)| (column, cell.json(column.kind)));
        all.filter(|(_, json)| !json.is_null())
            .map(|(column, json)| (column.name.clone(), json))
            .collect()
    }

    /// `TABLE/KEY`, with a `/` between the parts of a key. `None` for a row that has no key.
    pub(crate) fn id(&self, row: &[Cell<'_>]) -> Option<ArtifactId> {
        let part = |at: &usize| match row.get(*at)?.text()? {
            text if self.key.len() > 1 => Some(text.replace('%', "%25").replace('/', "%2F")),
            text => Some(text),
        };
        let parts = self.key.iter().map(part).collect::<Option<Vec<_>>>()?;
        (!parts.is_empty()).then(|| self.id_for(&parts.join("/")))
    }

    pub(crate) fn id_for(&self, key: &str) -> ArtifactId {
        format!("{}/{key}", self.subsystem).into()
    }

    pub(crate) fn address(&self, row: &[Cell<'_>]) -> Vec<Cell<'static>> {
        row.iter().skip(self.names.len()).map(Cell::to_static).collect()
    }
}

pub(crate) fn hash_of(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
