//! One transaction in a database of asof's own. Values come and go as JSON, which the server converts.

use std::{
    collections::BTreeMap,
    pin::pin,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use asof_data::{QueryResult, value};
use asof_sim_services::ColumnKind;
use futures_util::TryStreamExt;
use serde_json::{Map, Value};
use tokio_postgres::{Row, error::SqlState, types::Type};

use super::{
    background::wait,
    schema,
    server::{Refusal, Session, own_words},
};
use crate::{
    cell::{BLOB_PREFIX, Cell},
    engine::{Column, Edit, LOCK_TIMEOUT, QUERY_TIMEOUT, Table, Transaction, quoted},
};

const LOCK_PAUSE: Duration = Duration::from_millis(20);
/// The classes of errors that say nothing against a query, such as a full disk.
const FAILURES: [&str; 7] = ["08", "40", "53", "55", "57", "58", "XX"];
const NOT_A_QUERY: &str = "it is not a query that only reads";
/// Its parameters are the two cells of an address.
const AT_ADDRESS: &str = "t.tableoid = $2::oid AND t.ctid = $3::tid";

/// An open transaction.
pub(super) struct PostgresTransaction(Arc<Session>);

impl PostgresTransaction {
    pub(super) fn read(session: Arc<Session>) -> Result<Self> {
        Self::begin(session, "READ ONLY")
    }

    pub(super) fn write(session: Arc<Session>) -> Result<Self> {
        let transaction = Self::begin(session, "READ WRITE")?;
        transaction.0.run("SET LOCAL session_replication_role = replica").context(
            "the cut and `setup` need triggers off, so use a superuser, or from PostgreSQL 15 \
             `GRANT SET ON PARAMETER session_replication_role` to the role",
        )?;
        Ok(transaction)
    }

    /// Takes its locks before its snapshot, in which a table rewritten in between would be empty. It waits
    /// for none while it holds another, so it cannot deadlock with a migration.
    fn begin(session: Arc<Session>, mode: &str) -> Result<Self> {
        let (transaction, began) = (Self(session), Instant::now());
        let begin = format!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ {mode}; SET LOCAL lock_timeout = {}",
            LOCK_TIMEOUT.as_millis()
        );
        while began.elapsed() < LOCK_TIMEOUT {
            let sql = match schema::sources(&transaction.0)?.join(", ").as_str() {
                "" => begin.clone(),
                tables => format!("{begin}; LOCK {tables} IN ACCESS SHARE MODE NOWAIT"),
            };
            let Err(cause) = transaction.0.run(&sql) else { return Ok(transaction) };
            let passing = [
                SqlState::LOCK_NOT_AVAILABLE,
                SqlState::UNDEFINED_TABLE,
                SqlState::INVALID_SCHEMA_NAME,
            ];
            if Refusal::code_of(&cause).is_none_or(|code| !passing.contains(&code)) {
                return Err(cause);
            }
            transaction.0.run("ROLLBACK")?;
            thread::sleep(LOCK_PAUSE);
        }
        bail!(
            "the application keeps a table locked, as an open transaction does after ALTER TABLE or TRUNCATE"
        )
    }

    /// Or the application's next row could get a key that the world has just used.
    fn advance_sequences(&self, table: &Table, fields: &Map<String, Value>) -> Result<()> {
        let sql =
            "SELECT setval(seqrelid, greatest(nextval(seqrelid) - 1, $3::bigint)) FROM pg_sequence
            WHERE seqrelid = pg_get_serial_sequence($1, $2)::regclass AND seqincrement = 1
                AND $3::bigint BETWEEN seqmin AND seqmax";
        for column in &table.key {
            if let Some(number) =
                fields.get(column).and_then(value::text).filter(|text| text.parse::<i64>().is_ok())
            {
                self.0.rows(sql, &[bare_name(table), column, &number])?;
            }
        }
        Ok(())
    }

    fn select(&self, sql: &str) -> Result<QueryResult> {
        self.0.run(&format!("SET LOCAL statement_timeout = {}", QUERY_TIMEOUT.as_millis()))?;
        // Only one whole statement can be prepared, so it cannot reach out of the brackets below.
        let width = wait(async { self.0.0.prepare(sql).await.map_err(own_words) })?.columns().len();
        if width == 0 {
            return Ok(QueryResult::Refused(NOT_A_QUERY.into()));
        }
        let list = |each: fn(usize) -> String| Vec::from_iter((0..width).map(each)).join(", ");
        let sql = format!(
            "WITH asked ({}) AS ({}\n) SELECT {} FROM asked LIMIT {}",
            list(|at| format!("c{at}")),
            sql.trim_end_matches(|c: char| c == ';' || c.is_whitespace()),
            list(|at| format!("to_json(c{at})::text")),
            QueryResult::MAX_ROWS + 1
        );
        let json = |row: &Row| {
            Ok(cells(row, &[])?.iter().map(|cell| cell.json(ColumnKind::Other)).collect())
        };
        self.0.rows(&sql, &[])?.iter().map(json).collect::<Result<_>>().map(QueryResult::Rows)
    }
}

impl Transaction for PostgresTransaction {
    fn tables(&mut self) -> Result<Vec<Table>> {
        schema::tables(&self.0)
    }

    fn scan(&mut self, table: &Table, visit: &mut dyn FnMut(&[Cell<'_>])) -> Result<()> {
        let sql = format!("SELECT {} FROM {} t", selection(table), table.source);
        let scanned = wait(async {
            let none: [(&str, Type); 0] = [];
            let mut rows = pin!(self.0.0.query_typed_raw(&sql, none).await.map_err(own_words)?);
            while let Some(row) = rows.try_next().await.map_err(own_words)? {
                visit(&cells(&row, &table.columns)?);
            }
            Ok(())
        });
        scanned.with_context(|| format!("cannot read the table `{}`", table.name))
    }

    fn edit(&mut self, table: &Table, edit: Edit<'_>) -> Result<Option<Vec<Cell<'static>>>> {
        let (Edit::Insert(fields) | Edit::Update(_, fields)) = edit;
        let (mut names, mut types) = (Vec::new(), Vec::new());
        for name in fields.keys() {
            let column =
                table.position(name).with_context(|| format!("there is no column `{name}`"))?;
            names.push(quoted(&table.columns[column].name));
            types.push(format!("{} {}", quoted(name), table.columns[column].declared));
        }
        let (names, returned, source) = (names.join(", "), selection(table), &table.source);
        let given =
            format!("SELECT * FROM json_to_record($1::json) AS given ({})", types.join(", "));
        let (name, mut parameters) = (bare_name(table), vec![serde_json::to_string(fields)?]);
        let sql = match (edit, fields.is_empty()) {
            (Edit::Insert(_), true) => {
                format!("INSERT INTO {name} AS t DEFAULT VALUES RETURNING {returned}")
            }
            (Edit::Insert(_), false) => {
                self.advance_sequences(table, fields)?;
                format!(
                    "INSERT INTO {name} AS t ({names}) OVERRIDING SYSTEM VALUE {given} RETURNING {returned}"
                )
            }
            (Edit::Update(..), true) => {
                format!("SELECT {returned} FROM {source} t WHERE {AT_ADDRESS}")
            }
            (Edit::Update(..), false) => {
                format!(
                    "UPDATE {source} t SET ({names}) = ({given}) WHERE {AT_ADDRESS} RETURNING {returned}"
                )
            }
        };
        if let Edit::Update(address, _) = edit {
            parameters.extend(address.iter().filter_map(Cell::text));
        }
        let rows = self.0.rows(&sql, &Vec::from_iter(parameters.iter().map(String::as_str)))?;
        rows.first()
            .map(|row| Ok(cells(row, &table.columns)?.iter().map(Cell::to_static).collect()))
            .transpose()
    }

    fn delete(&mut self, table: &Table, addresses: &[Vec<Cell<'_>>]) -> Result<()> {
        let mut by_partition = BTreeMap::<_, Vec<_>>::new();
        for address in addresses {
            let mut parts = address.iter().filter_map(Cell::text);
            by_partition.entry(parts.next().unwrap_or_default()).or_default().extend(parts);
        }
        let sql = format!(
            "DELETE FROM {} WHERE tableoid = $1::oid AND ctid = ANY (string_to_array($2, ' ')::tid[])",
            table.source
        );
        by_partition.iter().try_for_each(|(partition, rows)| {
            self.0.rows(&sql, &[partition, &rows.join(" ")]).map(drop)
        })
    }

    fn refresh_views(&mut self) -> Result<()> {
        for view in schema::materialized_views(&self.0)? {
            // Its days are to be those of the database's own time zone.
            let sql = format!("SET LOCAL TimeZone TO DEFAULT; REFRESH MATERIALIZED VIEW {view}");
            self.0.run(&sql).with_context(|| format!("cannot refresh the view {view}"))?;
        }
        Ok(())
    }

    fn query(&mut self, sql: &str) -> Result<QueryResult> {
        self.select(sql).or_else(|cause| match Refusal::code_of(&cause) {
            Some(SqlState::READ_ONLY_SQL_TRANSACTION) => {
                Ok(QueryResult::Refused(NOT_A_QUERY.into()))
            }
            Some(SqlState::QUERY_CANCELED) => bail!("a query took more than {QUERY_TIMEOUT:?}"),
            Some(code) if !FAILURES.iter().any(|class| code.code().starts_with(class)) => {
                Ok(QueryResult::Refused(cause.to_string()))
            }
            _ => Err(cause),
        })
    }

    fn commit(self: Box<Self>) -> Result<()> {
        // Another transaction begins, for the drop to roll back.
        self.0.run("COMMIT AND CHAIN")
    }
}

impl Drop for PostgresTransaction {
    fn drop(&mut self) {
        drop(self.0.run("ROLLBACK"));
    }
}

fn bare_name(table: &Table) -> &str {
    table.source.strip_prefix("ONLY ").unwrap_or(&table.source)
}

fn selection(table: &Table) -> String {
    let names = table.columns.iter().map(|column| &column.name).chain(&table.address);
    Vec::from_iter(names.map(|name| format!("to_json(t.{})::text", quoted(name)))).join(", ")
}

fn cells<'r>(row: &'r Row, columns: &[Column]) -> Result<Vec<Cell<'r>>> {
    let cell = |at| {
        let Some(json) = row.try_get::<_, Option<&str>>(at)? else { return Ok(Cell::Null) };
        let cell = Cell::Json(json.into());
        let is_blob =
            columns.get(at).is_some_and(|column: &Column| column.kind == ColumnKind::Bytes);
        let bytes =
            is_blob.then(|| hex::decode(cell.text()?.strip_prefix(BLOB_PREFIX)?).ok()).flatten();
        Ok(bytes.map_or(cell, |bytes| Cell::Blob(bytes.into())))
    };
    (0..row.len()).map(cell).collect()
}
