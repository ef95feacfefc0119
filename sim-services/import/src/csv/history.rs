//! Makes one record of the rows that share an id: the first creates it, and the others revise it.

use std::collections::BTreeSet;

use asof_policies::same_name;
use serde_json::{Map, json};

use super::row::RowContent;
use crate::{error::ImportError, pending::PendingImport, record::ImportedRecord};

/// What a table's columns and flags say about all of its rows.
#[derive(Clone, Copy)]
pub(super) struct TableKind {
    /// A column gives event types. A row then tells what happened, and not the record's whole state.
    pub(super) is_event_log: bool,
    pub(super) has_audiences: bool,
    /// `--fact` names a column, so every row is an event.
    pub(super) has_facts: bool,
}

/// `rows` have one id, and are in the order of the file. There is at least one.
pub(super) fn record(
    mut rows: Vec<RowContent>,
    table: TableKind,
    pending: &mut PendingImport<'_>,
) -> Result<ImportedRecord, ImportError> {
    if rows.len() > 1 {
        put_in_order(&mut rows, table, pending)?;
    }
    let first = &rows[0];
    let created = first.timestamp;
    let mut record = ImportedRecord::new(first.id.clone(), &first.subsystem, created, &first.place);
    if first.since > created {
        let caveat = "Rows that changed have no fields until then, since their earlier values \
                      are unknown; --skip that column to show them from the start";
        pending.caveat(caveat, &record.id);
    }
    if table.has_audiences && first.audience.is_none() {
        let caveat = "Rows with an empty audience are seen by whoever reads the subsystem";
        pending.caveat(caveat, &record.id);
    }
    for (number, row) in (1..).zip(rows) {
        let (at, suffix, usual_type) = match number {
            1 => (created, "created".to_owned(), "record_created"),
            _ => (row.since, format!("row-{number}"), "record_updated"),
        };
        let clears = number > 1 && !table.is_event_log;
        for (field, value) in row.fields.into_iter().filter(|(_, v)| clears || !v.is_null()) {
            record.set(row.since, &field, value);
        }
        // An empty cell never widens the audience of a record that has one.
        if let Some(audience) = row.audience {
            record.set(at, "visible_to", audience);
        }
        if row.event_type.is_some() || !row.actors.is_empty() || table.has_facts {
            // Cells that were written after the event would tell its readers the future.
            let facts = if row.since <= at { row.facts } else { Map::new() };
            let kind = row.event_type.as_deref().unwrap_or(usual_type);
            record.add_event(&suffix, kind, at, row.actors, facts.into());
        }
    }
    Ok(record)
}

/// Sorts the rows by time, and drops exact repeats.
fn put_in_order(
    rows: &mut Vec<RowContent>,
    table: TableKind,
    pending: &mut PendingImport<'_>,
) -> Result<(), ImportError> {
    let mut seen = BTreeSet::new();
    rows.retain(|row| {
        let is_new = seen.insert(*blake3::hash(json!(row).to_string().as_bytes()).as_bytes());
        if !is_new {
            pending.caveat("Exact repeats of a record were taken once", &row.id);
        }
        is_new
    });
    // In a file that lists the newest first, so do rows of the same instant.
    if rows.first().map(|row| row.since) > rows.last().map(|row| row.since) {
        rows.reverse();
    }
    rows.sort_by_key(|row| row.since);
    for (earlier, row) in rows.iter().zip(&rows[1..]) {
        let clash = |what: &str, hint: &str| {
            let message = format!("the id `{}` is also at {}, {what}", row.id, earlier.place);
            Err(ImportError::new(&row.place, message, hint))
        };
        if !same_name(&row.subsystem, &earlier.subsystem) {
            return clash("in another subsystem", "give each record its own id");
        }
        if row.since == earlier.since {
            if !table.is_event_log || row.audience != earlier.audience {
                let hint = "give each record its own id, or each of its rows its own time";
                return clash("with the same time and other content", hint);
            }
            let caveat = "Rows with one id and one time are taken in the file's order, and the \
                          record keeps the last one's cells; --fact keeps a column of each";
            pending.caveat(caveat, &row.id);
        }
    }
    if rows.len() > 1 {
        pending.caveat("Rows with one id are taken as revisions of one record", &rows[0].id);
    }
    Ok(())
}
