//! Joins the runs of several stores into one new chain.

use std::path::Path;

use asof_trace::{BatchPlan, Body};

use crate::{Database, StoreError, bodies::Packed, column::EntryText, database::chain, row::Row};

/// Bounds what is held in memory, since an entry can be large.
const PAGE: &str = "
    SELECT position, run_id, kind, entry FROM entries WHERE position > ? ORDER BY position LIMIT 64";

impl Database {
    /// Writes a new, sealed store: the plan, then every run of each source, unchanged and in
    /// order. A source is a path and the seal that it was verified to end with.
    pub fn merge<'a>(
        path: &Path,
        batch: BatchPlan,
        sources: impl IntoIterator<Item = (&'a Path, &'a str)>,
    ) -> Result<String, StoreError> {
        let mut merged = Self::append_to(path)?;
        merged.append([Row::of_store(Body::Batch { batch: batch.into() })].iter())?;
        for (source, seal) in sources {
            if merged.take_runs(&Self::read(source)?)? != seal {
                return Err(StoreError::at(source, "it changed while it was being merged"));
            }
        }
        let seal = merged.append([Row::of_store(Body::Seal)].iter())?;
        // The file is about to be moved, so unlike a store that stays, it must stand alone.
        merged.checked(merged.connection.pragma_update(None, "journal_mode", "DELETE"))?;
        Ok(seal)
    }

    /// Returns the end of the chain of all that was read.
    fn take_runs(&mut self, source: &Self) -> Result<String, StoreError> {
        let (mut after, mut hash) = (0, [0; 32]);
        loop {
            let page = source.rows::<(i64, Option<String>, String, EntryText)>(PAGE, [after])?;
            if page.is_empty() {
                return Ok(hex::encode(hash));
            }
            let mut rows = Vec::new();
            for (position, run_id, kind, EntryText(json)) in page {
                (after, hash) = (position, chain(&hash, json.as_bytes()));
                // Plans and seals belong to no run, and describe only the store that they are in.
                if let Some(id) = run_id {
                    let packed = Packed::of(&kind, &source.whole(position, json)?);
                    rows.push(Row { run_id: Some(id.into()), kind: kind.into(), packed });
                }
            }
            self.append(rows.iter())?;
        }
    }
}
