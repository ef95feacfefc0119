//! One SQLite file: an append-only, hash-chained list of entries.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use asof_policies::RunId;
use asof_trace::{BatchPlan, Body, Entry, PlannedRun, derive_outcomes};
use rusqlite::{Connection, Params, TransactionBehavior, params, types::ValueRef};

use crate::{
    StoreError,
    bodies::unpack,
    column::{Deflater, EntryText},
    error::explained,
    row::Row,
};

/// `head` is the chain's end, without which the loss of the last entry would not show.
///
/// Calls are indexed by block first, so that a commit for many runs writes a few index pages, and
/// not one for each run.
pub(super) const SCHEMA: &str = "
    CREATE TABLE entries (
        position INTEGER PRIMARY KEY,
        run_id TEXT,
        kind TEXT NOT NULL,
        entry TEXT NOT NULL,
        hash BLOB NOT NULL
    );
    CREATE TABLE head (length INTEGER NOT NULL, hash BLOB NOT NULL);
    INSERT INTO head VALUES (0, zeroblob(32));
    CREATE INDEX marks_by_run ON entries (run_id, position) WHERE kind <> 'call';
    CREATE INDEX calls_by_block ON entries (position >> 8, run_id) WHERE kind = 'call';
    CREATE INDEX entries_by_kind ON entries (kind, position) WHERE kind IN ('start', 'batch');";

/// Of the file. Version 1 lacks only [`BODIES`], and gains that with its first new entry. Version 2 has no
/// entry that is deflated.
pub(super) const FORMAT_VERSION: i64 = 3;

pub(super) const BODIES: &str =
    "CREATE TABLE IF NOT EXISTS bodies (hash TEXT NOT NULL UNIQUE, body TEXT NOT NULL)";

/// Bounds the memory of [`Database::stored`]. A body that it has forgotten costs a query.
const MAX_REMEMBERED_BODIES: usize = 100_000;

/// A run's calls lie between its start and its final reading, or the store's end if it has none.
const POSITIONS: &str = "
    WITH RECURSIVE
        marks AS (SELECT position, kind FROM entries WHERE run_id = ?1 AND kind <> 'call'),
        blocks(block, last) AS (
            SELECT max(min(position), ?2) >> 8,
                   coalesce(max(position) FILTER (WHERE kind = 'final'), (SELECT max(position) FROM entries)) >> 8
            FROM marks
            UNION ALL SELECT block + 1, last FROM blocks WHERE block < last
        )
    SELECT position FROM marks WHERE position > ?2
    UNION ALL
    SELECT position FROM blocks CROSS JOIN entries INDEXED BY calls_by_block
        ON position >> 8 = block AND run_id = ?1 AND kind = 'call' AND position > ?2
    ORDER BY position";

/// The hash of an entry, which covers those before it and, through its references, its bodies.
pub(super) fn chain(before: &[u8], entry: &[u8]) -> [u8; 32] {
    blake3::Hasher::new().update(before).update(entry).finalize().into()
}

/// A connection to a store's file.
pub struct Database {
    pub(super) connection: Connection,
    pub(super) path: PathBuf,
    /// The device and inode of the file that was opened.
    pub(super) identity: Option<(u64, u64)>,
    /// The file may still be of version 1.
    may_be_old: bool,
    /// Bodies that are known to be committed.
    stored: BTreeSet<[u8; 32]>,
    deflater: Deflater,
}

impl Database {
    pub(super) fn new(connection: Connection, path: PathBuf, identity: Option<(u64, u64)>) -> Self {
        Self {
            connection,
            path,
            identity,
            may_be_old: true,
            stored: BTreeSet::new(),
            deflater: Deflater::default(),
        }
    }

    /// Appends all of the rows or none, and returns the new end of the chain.
    pub(super) fn append<'a>(
        &mut self,
        rows: impl Iterator<Item = &'a Row>,
    ) -> Result<String, StoreError> {
        if self.stored.len() > MAX_REMEMBERED_BODIES {
            self.stored.clear();
        }
        let append = || {
            let transaction =
                self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if self.may_be_old {
                transaction.execute(BODIES, [])?;
                transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
            }
            // Read each time, since another process may have appended.
            let head = "SELECT length, hash FROM head";
            let (mut length, mut hash): (i64, [u8; 32]) =
                transaction.prepare_cached(head)?.query_row([], |row| row.try_into())?;
            let mut insert =
                transaction.prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?, ?)")?;
            for Row { run_id, kind, packed } in rows {
                for (hash, body) in &packed.bodies {
                    if self.stored.insert(*hash.as_bytes()) {
                        transaction
                            .prepare_cached("INSERT OR IGNORE INTO bodies VALUES (?, ?)")?
                            .execute([hash.to_hex().as_str(), &**body])?;
                    }
                }
                (length, hash) = (length + 1, chain(&hash, packed.text.as_bytes()));
                let deflated = self.deflater.of(kind, &packed.text);
                let entry = deflated
                    .as_deref()
                    .map_or(ValueRef::Text(packed.text.as_bytes()), ValueRef::Blob);
                insert.execute(params![length, run_id.as_deref(), kind, entry, hash])?;
            }
            drop(insert);
            transaction
                .prepare_cached("UPDATE head SET length = ?, hash = ?")?
                .execute(params![length, hash])?;
            transaction.commit().map(|()| hex::encode(hash))
        };
        let appended = append();
        match appended {
            Ok(_) => self.may_be_old = false,
            Err(_) => self.stored.clear(),
        }
        self.checked(appended)
    }

    /// Up to `limit` runs that started after position `after`, each with its position.
    pub fn runs(&self, after: i64, limit: Option<u32>) -> Result<Vec<(i64, RunId)>, StoreError> {
        let sql = "SELECT position, run_id FROM entries
                   WHERE kind IN ('start', 'batch') AND kind = 'start' AND position > ?
                   ORDER BY position LIMIT ?";
        let rows = self.rows::<(i64, String)>(sql, params![after, limit.map_or(-1, i64::from)])?;
        Ok(rows.into_iter().map(|(position, run)| (position, run.into())).collect())
    }

    /// For each task that has been run, the trial after its highest.
    pub fn next_trials(&self) -> Result<HashMap<String, u32>, StoreError> {
        let sql = "SELECT entry ->> 'task_id' AS task, max(entry ->> 'trial') FROM entries
                   WHERE kind IN ('start', 'batch') AND kind = 'start' AND task NOT NULL
                   GROUP BY task";
        let highest = self.rows::<(String, u32)>(sql, [])?;
        Ok(highest.into_iter().map(|(task, trial)| (task, trial.saturating_add(1))).collect())
    }

    /// For each task and trial, its latest run that is no fork.
    pub fn last_attempts(&self) -> Result<HashMap<(String, u32), RunId>, StoreError> {
        let sql = "SELECT entry ->> 'task_id' AS task, entry ->> 'trial', run_id FROM entries
                   WHERE kind IN ('start', 'batch') AND kind = 'start'
                   AND task NOT NULL AND entry ->> 'fork' IS NULL ORDER BY position";
        let all = self.rows::<(String, u32, String)>(sql, [])?;
        Ok(all.into_iter().map(|(task, trial, run)| ((task, trial), run.into())).collect())
    }

    /// The plan of the batch that the store holds, unless its runs were started from outside.
    pub fn batch_plan(&self) -> Result<Option<BatchPlan>, StoreError> {
        let sql = "SELECT position, entry FROM entries
            WHERE kind IN ('start', 'batch') AND kind = 'batch' ORDER BY position LIMIT 1";
        let row = self.rows::<(i64, String)>(sql, [])?.pop();
        Ok(row.map(|(at, json)| self.parse(at, json)).transpose()?.and_then(|entry| {
            match entry.body {
                Body::Batch { batch } => Some(*batch),
                _ => None,
            }
        }))
    }

    /// The runs that MCP clients have connected for, each once.
    pub fn planned_runs(&self) -> Result<Vec<PlannedRun>, StoreError> {
        let sql = "SELECT DISTINCT entry ->> 'task_id', entry ->> 'trial' FROM entries
            WHERE run_id IS NULL AND kind <> 'call' AND kind = 'planned'";
        let rows = self.rows::<(String, u32)>(sql, [])?;
        Ok(rows.into_iter().map(|(task_id, trial)| PlannedRun { task_id, trial }).collect())
    }

    /// The end of the chain, if the last entry is a seal.
    pub fn seal(&self) -> Result<Option<String>, StoreError> {
        let sql = "SELECT kind, hash FROM entries ORDER BY position DESC LIMIT 1";
        let last = self.rows::<(String, Vec<u8>)>(sql, [])?.pop();
        Ok(last.filter(|(kind, _)| kind == "seal").map(|(_, hash)| hex::encode(hash)))
    }

    /// Every entry after position `after`, each with its position. Only a few are held at a time.
    pub fn scan(&self, mut after: i64) -> impl Iterator<Item = Result<(i64, Entry), StoreError>> {
        let sql =
            "SELECT position, entry FROM entries WHERE position > ? ORDER BY position LIMIT 64";
        let pages = std::iter::from_fn(move || {
            let page = self.rows::<(i64, EntryText)>(sql, [after]);
            after =
                page.as_ref().ok().and_then(|rows| rows.last()).map_or(i64::MAX, |(last, _)| *last);
            match page {
                Ok(rows) if rows.is_empty() => None,
                Ok(rows) => {
                    let read = |(at, EntryText(json))| {
                        let mut entry = self.parse(at, json)?;
                        derive_outcomes(std::slice::from_mut(&mut entry));
                        Ok((at, entry))
                    };
                    Some(rows.into_iter().map(read).collect())
                }
                Err(cause) => Some(vec![Err(cause)]),
            }
        });
        pages.flatten()
    }

    /// Where the entries that a run itself has stored after position `after` stand, in order.
    pub(super) fn positions(&self, run: &str, after: i64) -> Result<Vec<i64>, StoreError> {
        Ok(self
            .rows::<(i64,)>(POSITIONS, params![run, after])?
            .into_iter()
            .map(|(at,)| at)
            .collect())
    }

    pub(super) fn entry(&self, position: i64) -> Result<Entry, StoreError> {
        let sql = "SELECT entry FROM entries WHERE position = ?";
        let json = self.rows::<(EntryText,)>(sql, [position])?.pop();
        let (EntryText(json),) =
            json.ok_or_else(|| self.error(format!("entry {position} is missing")))?;
        self.parse(position, json)
    }

    fn parse(&self, position: i64, stored: String) -> Result<Entry, StoreError> {
        Entry::parse(&self.whole(position, stored)?)
            .map_err(|cause| self.error(format!("entry {position} {cause}")))
    }

    /// An entry's text, with the bodies that it refers to.
    pub(super) fn whole(&self, position: i64, stored: String) -> Result<String, StoreError> {
        unpack(stored, |hash| self.body(hash).map(Some))
            .map_err(|cause| self.error(format!("it is damaged: entry {position} {cause}")))
    }

    pub(super) fn body(&self, hash: &str) -> Result<String, String> {
        let found = self.connection.prepare_cached("SELECT body FROM bodies WHERE hash = ?");
        found.and_then(|mut query| query.query_row([hash], |row| row.get(0))).map_err(|cause| {
            let what = match cause {
                rusqlite::Error::QueryReturnedNoRows => "is missing".into(),
                cause => format!("cannot be read: {cause}"),
            };
            format!("refers to the body {hash}, which {what}")
        })
    }

    pub(super) fn rows<T>(&self, sql: &str, params: impl Params) -> Result<Vec<T>, StoreError>
    where
        T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
    {
        let mut statement = self.checked(self.connection.prepare_cached(sql))?;
        let rows = self.checked(statement.query_map(params, |row| row.try_into()))?;
        self.checked(rows.collect())
    }

    pub(super) fn checked<T>(&self, outcome: rusqlite::Result<T>) -> Result<T, StoreError> {
        outcome.map_err(|cause| self.error(explained(&cause)))
    }

    pub(super) fn error(&self, cause: impl ToString) -> StoreError {
        StoreError::at(&self.path, cause)
    }
}
