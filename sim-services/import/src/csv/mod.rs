//! A table whose rows are records, or revisions of them. Every cell stays text, so no number loses
//! a digit.

mod columns;
mod history;
mod last_changed;
#[cfg(test)]
mod properties;
mod row;
mod table;
mod times;

use std::{collections::HashMap, path::Path};

use self::{
    columns::field_name,
    history::TableKind,
    row::{RowContent, RowReader},
    table::{CsvRow, CsvTable},
};
pub use self::{
    columns::{ColumnOptions, ColumnPurpose},
    times::DateOrder,
};
use crate::{error::ImportError, input, pending::PendingImport};

pub(crate) fn read(
    path: &Path,
    chosen: &ColumnOptions,
    subsystem: Option<&str>,
    pending: &mut PendingImport<'_>,
) -> Result<(), ImportError> {
    let file = input::place_of(path);
    let table = CsvTable::find(&input::text(path)?, &file, |cells| chosen.score(cells))?;
    let columns = chosen.resolve(&table)?;
    let stem = field_name(&path.file_stem().unwrap_or_default().to_string_lossy());
    let stem = if stem.is_empty() { "csv" } else { &stem };
    let order =
        |purpose| match (chosen.date_order, columns.iter().find(|c| c.purpose == Some(purpose))) {
            (None, Some(column)) => {
                let cell =
                    |row: CsvRow| Some((row.place.line?, column.values(&row).next()?.to_owned()));
                times::infer_order(table.rows().filter_map(cell), &file)
            }
            (given, _) => Ok(given.unwrap_or(DateOrder::YearFirst)),
        };
    let reader = RowReader {
        created_order: order(ColumnPurpose::Timestamp)?,
        updated_order: order(ColumnPurpose::Updated)?,
        header: &table.header.cells,
        columns: &columns,
        into: subsystem,
        stem,
    };
    if table.has_title {
        pending.general_caveat("The lines above the header were left out");
    }
    for (purpose, message) in [
        (ColumnPurpose::Id, "No column gives ids (--id), so each is made from its row's content"),
        (
            ColumnPurpose::Updated,
            "No column says when rows changed (--updated), so each shows from its timestamp as it is today",
        ),
        (
            ColumnPurpose::VisibleTo,
            "No column gives audiences (--visible-to), so whoever reads the subsystem sees every row",
        ),
    ] {
        if reader.column(purpose).is_none() {
            pending.general_caveat(message);
        }
    }
    let kind = TableKind {
        is_event_log: reader.column(ColumnPurpose::EventType).is_some(),
        has_audiences: reader.column(ColumnPurpose::VisibleTo).is_some(),
        has_facts: !chosen.facts.is_empty(),
    };
    let problems = pending.problems;
    let report = |error: ImportError| problems.error(&error.place, error.message, error.hint);
    // Counted first, so that a record is written out at its last row, and few rows are held at once.
    let mut rows_left: HashMap<String, usize> = HashMap::new();
    if let Some(column) = reader.column(ColumnPurpose::Id) {
        for id in table.rows().filter_map(|row| column.values(&row).next().map(str::to_owned)) {
            *rows_left.entry(id).or_default() += 1;
        }
    }
    let mut open: HashMap<String, Vec<RowContent>> = HashMap::new();
    // Records whose rows all have one time wait for the others to show which way the file runs.
    let (mut tied, mut forwards_less_backwards) = (Vec::new(), 0_i64);
    let add = |rows, pending: &mut PendingImport<'_>| match history::record(rows, kind, pending) {
        Ok(record) => pending.add(record),
        Err(error) => report(error),
    };
    for row in table.rows() {
        let Ok(row) = reader.read(&row, pending).map_err(report) else {
            continue;
        };
        let left = rows_left.get_mut(&row.id).map_or(0, |left| {
            *left -= 1;
            *left
        });
        if left > 0 {
            open.entry(row.id.clone()).or_default().push(row);
            continue;
        }
        let mut rows = open.remove(&row.id).unwrap_or_default();
        let direction = rows.first().map(|first| row.since.cmp(&first.since));
        forwards_less_backwards += direction.map_or(0, |direction| direction as i64);
        rows.push(row);
        if direction.is_some_and(|direction| direction.is_eq()) {
            tied.push(rows);
        } else {
            add(rows, pending);
        }
    }
    for mut rows in tied {
        if forwards_less_backwards < 0 {
            rows.reverse();
        }
        add(rows, pending);
    }
    Ok(())
}
