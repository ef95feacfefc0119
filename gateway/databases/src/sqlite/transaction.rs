//! A connection to one of asof's own files, for one transaction.

use std::{path::Path, time::Instant};

use anyhow::{Context, Result, anyhow};
use asof_data::{QueryResult, value};
use asof_sim_services::ColumnKind;
use rusqlite::{
    Connection, ErrorCode, OpenFlags, Row, ToSql,
    config::DbConfig,
    hooks::{AuthAction, AuthContext, Authorization},
    params_from_iter,
    types::{Assign, ValueRef},
};
use serde_json::Value;

use super::schema;
use crate::{
    cell::{BLOB_PREFIX, Cell},
    engine::{Edit, LOCK_TIMEOUT, QUERY_TIMEOUT, Table, Transaction, quoted},
};

/// An open transaction.
pub(super) struct SqliteTransaction(Connection);

impl SqliteTransaction {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let connection = connect(path)?;
        let begun = connection
            .execute_batch("PRAGMA query_only = ON; BEGIN; SELECT 1 FROM sqlite_schema LIMIT 0");
        begun.map_err(own_words)?;
        Ok(Self(connection))
    }

    pub(super) fn write(path: &Path) -> Result<Self> {
        let connection = connect(path)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        let begun = connection
            .execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF; BEGIN IMMEDIATE");
        begun.map_err(own_words).context("the world has a change to make")?;
        Ok(Self(connection))
    }

    fn first_row<'a>(
        &self,
        sql: &str,
        parameters: impl IntoIterator<Item = Cell<'a>>,
    ) -> Result<Option<Vec<Cell<'static>>>> {
        let mut statement = self.0.prepare_cached(sql).map_err(own_words)?;
        let width = statement.column_count();
        let mut rows = statement.query(params_from_iter(parameters))?;
        let row = rows.next().map_err(own_words)?;
        Ok(row.map(|row| cells(row, width).iter().map(Cell::to_static).collect()))
    }
}

impl Transaction for SqliteTransaction {
    fn tables(&mut self) -> Result<Vec<Table>> {
        schema::tables(&self.0).map_err(own_words)
    }

    fn scan(&mut self, table: &Table, visit: &mut dyn FnMut(&[Cell<'_>])) -> Result<()> {
        let sql = format!("SELECT {} FROM {}", selection(table), table.source);
        let mut statement = self.0.prepare(&sql).map_err(own_words).with_context(|| {
            format!("cannot read the table `{}`, which `ignore` would leave out", table.name)
        })?;
        let (width, mut rows) = (statement.column_count(), statement.raw_query());
        while let Some(row) = rows.next().map_err(own_words)? {
            visit(&cells(row, width));
        }
        Ok(())
    }

    fn edit(&mut self, table: &Table, edit: Edit<'_>) -> Result<Option<Vec<Cell<'static>>>> {
        let (name, returned) = (&table.source, selection(table));
        // `RETURNING` does not work there.
        let is_virtual = schema::is_virtual(&self.0, table)?;
        let returning = if is_virtual { String::new() } else { format!("RETURNING {returned}") };
        let joined =
            |parts: &mut dyn Iterator<Item = String>, between| Vec::from_iter(parts).join(between);
        let at = at_address(table);
        let (sql, fields, address) = match edit {
            Edit::Insert(fields) if fields.is_empty() => {
                (format!("INSERT INTO {name} DEFAULT VALUES {returning}"), None, &[][..])
            }
            Edit::Insert(fields) => {
                let (columns, marks) = (
                    joined(&mut fields.keys().map(|one| quoted(one)), ", "),
                    vec!["?"; fields.len()].join(", "),
                );
                (
                    format!("INSERT INTO {name} ({columns}) VALUES ({marks}) {returning}"),
                    Some(fields),
                    &[][..],
                )
            }
            Edit::Update(address, fields) if fields.is_empty() => {
                (format!("SELECT {returned} FROM {name} WHERE {at}"), None, address)
            }
            Edit::Update(address, fields) => {
                let set = joined(
                    &mut fields.keys().map(|column| format!("{} = ?", quoted(column))),
                    ", ",
                );
                (format!("UPDATE {name} SET {set} WHERE {at} {returning}"), Some(fields), address)
            }
        };
        let values = fields.into_iter().flatten().map(|(column, value)| {
            cell_of(
                value,
                table.position(column).map_or(ColumnKind::Other, |at| table.columns[at].kind),
            )
        });
        let row = self.first_row(&sql, values.chain(address.iter().cloned()))?;
        if !is_virtual {
            return Ok(row);
        }
        let rowid = address.first().cloned().unwrap_or(Cell::Integer(self.0.last_insert_rowid()));
        self.first_row(&format!("SELECT {returned} FROM {name} WHERE {at}"), [rowid])
    }

    fn delete(&mut self, table: &Table, addresses: &[Vec<Cell<'_>>]) -> Result<()> {
        let sql = format!("DELETE FROM {} WHERE {}", table.source, at_address(table));
        let delete =
            |address| self.0.prepare_cached(&sql)?.execute(params_from_iter(address)).map(drop);
        addresses.iter().try_for_each(delete).map_err(own_words)
    }

    fn query(&mut self, sql: &str) -> Result<QueryResult> {
        let began = Instant::now();
        self.0.progress_handler(10_000, Some(move || began.elapsed() > QUERY_TIMEOUT))?;
        let read = || {
            let mut statement = self.0.prepare(sql)?;
            let width = statement.column_count();
            if !statement.readonly() || width == 0 {
                return Ok(QueryResult::Refused("it is not a query that only reads".into()));
            }
            let json = |row: &Row<'_>| {
                Ok(cells(row, width).iter().map(|cell| cell.json(ColumnKind::Other)).collect())
            };
            let rows = statement.query_map([], json)?.take(QueryResult::MAX_ROWS + 1);
            rows.collect::<rusqlite::Result<_>>().map(QueryResult::Rows)
        };
        read().or_else(|cause| match cause.sqlite_error_code() {
            None | Some(ErrorCode::Unknown | ErrorCode::AuthorizationForStatementDenied) => {
                Ok(QueryResult::Refused(own_words(cause).to_string()))
            }
            Some(_) => Err(own_words(cause)),
        })
    }

    /// With triggers off, a full-text index would still find what was cut.
    fn commit(self: Box<Self>) -> Result<()> {
        for index in schema::text_indexes(&self.0)?.iter().map(|name| quoted(name)) {
            self.0
                .execute(&format!("INSERT INTO {index} ({index}) VALUES ('rebuild')"), [])
                .map_err(own_words)?;
        }
        self.0.execute_batch("COMMIT").map_err(own_words)
    }
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Real(number) => ValueRef::Real(*number),
            Self::Text(bytes) => ValueRef::Text(bytes),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
            Self::Json(text) => ValueRef::Text(text.as_bytes()),
        };
        value.to_sql(assign)
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_NO_MUTEX
        | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    let mut connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(LOCK_TIMEOUT)?;
    // A checkpoint would lock the application out.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // Or a name in quotes that is no column would be taken for a text.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    forbid_attaching(&mut connection)?;
    Ok(connection)
}

/// Keeps a user's SQL from any other file, such as the original.
pub(super) fn forbid_attaching(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.authorizer(Some(|asked: AuthContext<'_>| match asked.action {
        AuthAction::Attach { .. } => Authorization::Deny,
        _ => Authorization::Allow,
    }))
}

/// Without the statement, which may be a whole script.
pub(super) fn own_words(cause: rusqlite::Error) -> anyhow::Error {
    match (cause.sqlite_error_code(), cause) {
        (Some(ErrorCode::DatabaseBusy), _) => {
            anyhow!("the application keeps it locked, as an open transaction may")
        }
        (Some(ErrorCode::OperationInterrupted), _) => {
            anyhow!("a query took more than {QUERY_TIMEOUT:?}")
        }
        (_, rusqlite::Error::SqlInputError { msg, .. }) => anyhow!(msg),
        (_, other) => anyhow!(other.to_string()),
    }
}

fn at_address(table: &Table) -> String {
    Vec::from_iter(table.address.iter().map(|column| format!("{} = ?", quoted(column))))
        .join(" AND ")
}

fn selection(table: &Table) -> String {
    let names = table.columns.iter().map(|column| &column.name).chain(&table.address);
    Vec::from_iter(names.map(|name| quoted(name))).join(", ")
}

fn cells<'r>(row: &'r Row<'_>, width: usize) -> Vec<Cell<'r>> {
    let cell = |at| match row.get_ref(at).unwrap_or(ValueRef::Null) {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Real(number) => Cell::Real(number),
        ValueRef::Text(bytes) => Cell::Text(bytes.into()),
        ValueRef::Blob(bytes) => Cell::Blob(bytes.into()),
    };
    (0..width).map(cell).collect()
}

/// A list or an object is stored as its JSON.
fn cell_of(json: &Value, kind: ColumnKind) -> Cell<'static> {
    let blob = json
        .as_str()
        .filter(|_| kind == ColumnKind::Bytes)
        .and_then(|text| hex::decode(text.strip_prefix(BLOB_PREFIX)?).ok());
    match (json, blob) {
        (_, Some(bytes)) => Cell::Blob(bytes.into()),
        (Value::Null, _) => Cell::Null,
        (Value::Bool(flag), _) => Cell::Integer((*flag).into()),
        (Value::Number(number), _) => number
            .as_i64()
            .map_or_else(|| Cell::Real(number.as_f64().unwrap_or_default()), Cell::Integer),
        (other, _) => Cell::Text(
            value::text(other).map_or_else(|| other.to_string(), Into::into).into_bytes().into(),
        ),
    }
}
