//! Checks that a store is as it was written.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Database, StoreError, bodies::unpack, database::chain};

/// What `asof verify` found.
#[derive(Debug, Default, Serialize)]
pub struct Verification {
    /// The entries that were found sound.
    pub entries: i64,
    /// The last seal among them.
    pub seal: Option<String>,
    /// Entries after that seal, or after the one that was asked for.
    pub unsealed: i64,
    pub problem: Option<Tampering>,
}

/// The first thing in a store that is not as it was written.
#[derive(Debug, Serialize)]
pub struct Tampering {
    /// The first position in the chain, from 1, at which something is wrong.
    pub position: Option<i64>,
    pub run_id: Option<String>,
    pub seq: Option<u64>,
    pub message: String,
}

/// The parts of an entry that are also kept in columns, and what a message names it by.
#[derive(Default, Deserialize)]
struct Header {
    run_id: Option<String>,
    kind: String,
    seq: Option<u64>,
}

/// Read as bytes, since a forger need not keep to the columns' types.
struct Stored {
    position: i64,
    run_id: Option<Vec<u8>>,
    kind: Vec<u8>,
    entry: Vec<u8>,
    hash: Vec<u8>,
    well_typed: bool,
}

const ROWS: &str = "
    SELECT position, CAST(run_id AS BLOB), CAST(kind AS BLOB), CAST(entry AS BLOB), CAST(hash AS BLOB),
           typeof(run_id) IN ('text', 'null') AND typeof(kind) = 'text' AND typeof(hash) = 'blob'
               AND (typeof(entry) = 'text' OR kind = 'model'),
           typeof(entry) = 'blob' AND kind = 'model'
    FROM entries NOT INDEXED WHERE position >= ? ORDER BY position";

const HEAD: &str = "
    SELECT CAST(length AS INTEGER), CAST(hash AS BLOB),
           typeof(length) = 'integer' AND length >= 0 AND typeof(hash) = 'blob'
    FROM head";

impl Database {
    /// `kept` is a seal that was kept elsewhere.
    pub fn verify(&self, kept: Option<&str>) -> Result<Verification, StoreError> {
        // One snapshot throughout, though others may be appending.
        let _snapshot = self.checked(self.connection.unchecked_transaction())?;
        let mut found = Verification::default();
        let whole =
            |message: String| Some(Tampering { position: None, run_id: None, seq: None, message });
        let (layout, mut due) = (self.layout()?, Self::in_memory()?.layout()?);
        let has_bodies = self.rows::<(i64,)>("PRAGMA user_version", [])? != [(1,)];
        due.retain(|(table, _)| has_bodies || table != "bodies");
        if layout != due {
            found.problem = whole("the tables or indexes are not those that asof creates".into());
            return Ok(found);
        }

        let (mut hash, mut met_kept) = ([0; 32], false);
        let (mut bodies, mut broken) = (BTreeSet::new(), None);
        let unsound = self.find_row(i64::MIN, |row| {
            let header = row.header();
            let columns_agree = row.well_typed
                && row.kind == header.kind.as_bytes()
                && row.run_id.as_deref() == header.run_id.as_deref().map(str::as_bytes);
            if !columns_agree || row.position != found.entries + 1 || !row.follows(&hash) {
                return true;
            }
            let unchecked = |hash: &str| {
                let is_new = bodies.insert(blake3::Hash::from_hex(hash).ok().map(<[u8; 32]>::from));
                is_new.then(|| self.body(hash)).transpose()
            };
            broken = unpack(String::from_utf8_lossy(&row.entry).into(), unchecked).err();
            if broken.is_some() {
                return true;
            }
            hash = chain(&hash, &row.entry);
            (found.entries, found.unsealed) = (found.entries + 1, found.unsealed + 1);
            if header.kind == "seal" && !met_kept {
                let seal = found.seal.insert(hex::encode(hash));
                (met_kept, found.unsealed) =
                    (kept.is_some_and(|kept| kept.trim().eq_ignore_ascii_case(seal)), 0);
            }
            false
        })?;
        let head = self.rows::<(i64, Vec<u8>, bool)>(HEAD, [])?;
        let integrity = self
            .rows::<(String,)>("PRAGMA integrity_check(1)", [])?
            .pop()
            .map(|(report,)| report)
            .unwrap_or_default();
        let has_strays = has_bodies
            && self.rows::<(i64,)>("SELECT count(*) FROM bodies", [])? != [(bodies.len() as i64,)];
        let at = |position, what: &str| {
            Some(Tampering {
                position: Some(position),
                run_id: None,
                seq: None,
                message: format!("entry {position} {what}"),
            })
        };
        found.problem = match (unsound, head.as_slice()) {
            (Some(row), _) => Some(self.diagnose(&row, found.entries + 1, &hash, broken.as_deref())?),
            (_, [] | [_, _, ..] | [(_, _, false)]) => whole("the record of the chain's end was changed".into()),
            (_, [(length, ..)]) if *length > found.entries => at(found.entries + 1, "was removed from the end"),
            (_, [(length, ..)]) if *length < found.entries => at(length.saturating_add(1), "was inserted at the end"),
            (_, [(_, end, _)]) if *end != hash => at(found.entries + 1, "was removed from the end, or the chain was rewritten before it"),
            _ if integrity != "ok" => whole(format!("the file is damaged: {integrity}")),
            _ if has_strays => whole("it holds a body that no entry refers to".into()),
            _ if kept.is_some() && !met_kept => whole("the store does not hold that seal: it was rewritten or cut short, or it is another store".into()),
            _ if kept.is_some() && found.unsealed > 0 => at(found.entries - found.unsealed + 1, &format!("and all after it were added after that seal, {} in all", found.unsealed)),
            _ => None,
        };
        Ok(found)
    }

    /// `row` stands where entry `position` should, which would follow `before`.
    /// `broken` says what is wrong with a body of its.
    fn diagnose(
        &self,
        row: &Stored,
        position: i64,
        before: &[u8],
        broken: Option<&str>,
    ) -> Result<Tampering, StoreError> {
        let after = row.position.saturating_add(1);
        let what = match self.find_row(after, |later| later.follows(before))? {
            Some(_) if self.find_row(after, |later| row.follows(&later.hash))?.is_some() => {
                "is out of order"
            }
            Some(_) => "was inserted",
            None if row.follows(before) => "was changed",
            None if row.position > position => "was removed",
            None => "was changed, removed or inserted",
        };
        let Header { run_id, seq, .. } = row.header();
        let lead = if broken.is_some() { "it is" } else { "in its place stands" };
        let named = run_id
            .as_ref()
            .zip(seq)
            .map(|(run, seq)| format!("; {lead} seq {seq} of {run}"))
            .unwrap_or_default();
        Ok(Tampering {
            position: Some(position),
            run_id,
            seq,
            message: format!("entry {position} {}{named}", broken.unwrap_or(what)),
        })
    }

    fn find_row(
        &self,
        from: i64,
        mut wanted: impl FnMut(&Stored) -> bool,
    ) -> Result<Option<Stored>, StoreError> {
        let mut statement = self.checked(self.connection.prepare(ROWS))?;
        let rows = statement.query_map([from], |row| {
            let (position, run_id, kind, entry, hash, well_typed, is_deflated): (
                _,
                _,
                _,
                Vec<u8>,
                _,
                _,
                bool,
            ) = row.try_into()?;
            let entry = if is_deflated {
                crate::column::inflated(&entry).unwrap_or_default().into()
            } else {
                entry
            };
            Ok(Stored { position, run_id, kind, entry, hash, well_typed })
        });
        let found = self.checked(rows)?.find(|row| row.as_ref().map_or(true, &mut wanted));
        self.checked(found.transpose())
    }

    fn layout(&self) -> Result<Vec<(String, Option<String>)>, StoreError> {
        self.rows(
            "SELECT tbl_name, sql FROM sqlite_schema WHERE NOT (type = 'table' AND name GLOB 'sqlite_stat[1-4]') ORDER BY name",
            [],
        )
    }
}

impl Stored {
    fn header(&self) -> Header {
        let json = String::from_utf8_lossy(&self.entry).replace('\u{1}', " ");
        serde_json::from_str(&json).unwrap_or_default()
    }

    fn follows(&self, before: &[u8]) -> bool {
        self.hash == chain(before, &self.entry)
    }
}
