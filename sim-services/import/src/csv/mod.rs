//! A table with one record in each row. Every cell stays text, so no number loses a digit.

mod columns;
mod last_changed;
#[cfg(test)]
mod properties;
mod table;
mod times;

use std::{collections::BTreeSet, path::Path};

use asof_policies::{Instant, Tz};
use asof_sim_services::source::Place;
use serde_json::{Value, json};

pub use self::{columns::ColumnOptions, times::DateOrder};
use self::{
    columns::{Column, ColumnPurpose, field_name},
    table::{CsvRow, CsvTable},
};
use crate::{
    error::ImportError,
    input,
    pending::{PendingImport, names},
    record::ImportedRecord,
};

pub(crate) fn read(
    path: &Path,
    chosen: &ColumnOptions,
    subsystem: Option<&str>,
    pending: &mut PendingImport<'_>,
) -> Result<(), ImportError> {
    let file = input::place_of(path);
    let table = CsvTable::find(&input::text(path)?, &file, |cells| chosen.score(cells))?;
    let holds_times =
        |column: &Column| table.rows().any(|row| column.values(&row).any(times::is_time));
    let columns =
        chosen.resolve(&table.header.cells, &holds_times, &file.at_line(table.header.line))?;
    let stem = field_name(&path.file_stem().unwrap_or_default().to_string_lossy());
    let stem = if stem.is_empty() { "csv" } else { &stem };
    let order =
        |purpose| match (chosen.date_order, columns.iter().find(|c| c.purpose == Some(purpose))) {
            (None, Some(column)) => {
                let cell = |row: CsvRow| Some((row.line, column.values(&row).next()?.to_owned()));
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
    for row in table.rows() {
        match reader.record(&row, &file.at_line(row.line), pending) {
            Ok(record) => pending.add(record),
            Err(error) => pending.problems.error(&error.place, error.message, error.hint),
        }
    }
    Ok(())
}

impl Column {
    /// Its cells in a row, without the empty ones.
    fn values<'r>(&self, row: &'r CsvRow) -> impl Iterator<Item = &'r str> {
        self.cells
            .iter()
            .filter_map(|at| row.cells.get(*at))
            .map(|c| &**c)
            .filter(|c| !c.is_empty())
    }
}

/// Turns the rows of one file into records.
struct RowReader<'a> {
    header: &'a [String],
    columns: &'a [Column],
    created_order: DateOrder,
    updated_order: DateOrder,
    into: Option<&'a str>,
    /// The file's name, which is the subsystem if nothing else gives one.
    stem: &'a str,
}

impl RowReader<'_> {
    fn column(&self, purpose: ColumnPurpose) -> Option<&Column> {
        self.columns.iter().find(|column| column.purpose == Some(purpose))
    }

    /// The row's value for a purpose, or `None` if the cell is empty or there is no such column.
    fn optional_cell<'r>(
        &self,
        purpose: ColumnPurpose,
        row: &'r CsvRow,
        at: &Place,
    ) -> Result<Option<&'r str>, ImportError> {
        let Some(column) = self.column(purpose) else { return Ok(None) };
        let mut values = column.values(row);
        let first = values.next();
        if values.any(|other| Some(other) != first) {
            let message = format!("the columns named `{}` disagree", column.header);
            return Err(ImportError::new(at, message, "rename one of them"));
        }
        Ok(first)
    }

    /// Like `optional_cell`, but an empty cell is an error.
    fn required_cell<'r>(
        &self,
        purpose: ColumnPurpose,
        row: &'r CsvRow,
        at: &Place,
    ) -> Result<Option<&'r str>, ImportError> {
        match (self.optional_cell(purpose, row, at)?, self.column(purpose)) {
            (None, Some(column)) => {
                let hint = "fill it in, or remove the row if it is a total or a note";
                Err(ImportError::new(at, format!("`{}` is empty", column.header), hint))
            }
            (value, _) => Ok(value),
        }
    }

    fn record(
        &self,
        row: &CsvRow,
        at: &Place,
        pending: &mut PendingImport<'_>,
    ) -> Result<ImportedRecord, ImportError> {
        self.check_width(row, at)?;
        let mut created =
            self.required_cell(ColumnPurpose::Timestamp, row, at)?.unwrap_or_default().to_owned();
        created.extend(
            self.optional_cell(ColumnPurpose::Time, row, at)?
                .into_iter()
                .flat_map(|time| [" ", time]),
        );
        let created = instant(&created, self.created_order, at, pending)?;
        let updated = self.optional_cell(ColumnPurpose::Updated, row, at)?;
        let updated =
            updated.map(|cell| instant(cell, self.updated_order, at, pending)).transpose()?;
        let subsystem = match self.into {
            Some(into) => self.optional_cell(ColumnPurpose::Subsystem, row, at)?.unwrap_or(into),
            None => self.required_cell(ColumnPurpose::Subsystem, row, at)?.unwrap_or(self.stem),
        };
        if subsystem.contains([',', ';', '\n']) {
            let message = format!("`{subsystem}` is not the name of one subsystem");
            return Err(ImportError::new(at, message, "a record belongs to exactly one"));
        }
        let mut record = ImportedRecord::new(self.id(row, subsystem, at)?, subsystem, created, at);

        let shown = updated.unwrap_or(created);
        if shown > created {
            let caveat = "Rows that changed have no fields until then, since their earlier values \
                          are unknown; --skip that column to show them from the start";
            pending.caveat(caveat, &record.id);
        }
        for column in self.columns {
            let Some(field) = &column.field else { continue };
            let values: Vec<_> = column.values(row).collect();
            match (&values[..], column.cells.len()) {
                ([], _) => {}
                ([one], 1) => record.set(shown, field, *one),
                _ if column.purpose == Some(ColumnPurpose::Title) => {
                    record.set(shown, field, self.optional_cell(ColumnPurpose::Title, row, at)?);
                }
                _ => record.set(shown, field, values),
            }
        }
        if let Some(column) = self.column(ColumnPurpose::VisibleTo) {
            match column.values(row).collect::<Vec<_>>().join(",") {
                cell if cell.is_empty() => pending.caveat(
                    "Rows with an empty audience are seen by whoever reads the subsystem",
                    &record.id,
                ),
                cell => record.set(created, "visible_to", pending.audience(&cell, at)),
            }
        }
        let actors = self.actors(row, pending);
        let kind = self.optional_cell(ColumnPurpose::EventType, row, at)?;
        if kind.is_some() || !actors.is_empty() {
            let title =
                self.optional_cell(ColumnPurpose::Title, row, at)?.filter(|_| shown <= created);
            let facts = json!({"title": Value::from(title)});
            record.add_event("created", kind.unwrap_or("record_created"), created, actors, facts);
        }
        Ok(record)
    }

    fn check_width(&self, row: &CsvRow, at: &Place) -> Result<(), ImportError> {
        let (cells, headers) = (row.cells.len(), self.header.len());
        let is_long = row.cells.iter().skip(headers).any(|cell| !cell.is_empty());
        // Some programs leave out empty cells at the end, but a row that lost its audience
        // would be visible to everyone.
        let audience =
            self.column(ColumnPurpose::VisibleTo).and_then(|column| column.cells.first());
        if is_long || audience.is_some_and(|audience| *audience >= cells) {
            let message = format!("the row has {cells} cell(s), and the header has {headers}");
            let hint = "put a cell that holds the separator or a line break in quotes, and remove \
                        totals and notes";
            return Err(ImportError::new(at, message, hint));
        }
        Ok(())
    }

    fn id(&self, row: &CsvRow, subsystem: &str, at: &Place) -> Result<String, ImportError> {
        let Some(id) = self.required_cell(ColumnPurpose::Id, row, at)? else {
            let cells = self.columns.iter().flat_map(|column| column.values(row));
            let digest = blake3::hash(cells.collect::<Vec<_>>().join("\0").as_bytes());
            return Ok(format!("{subsystem}-{}", &digest.to_hex()[..12]));
        };
        if id.contains("E+") && id.replace(',', ".").parse::<f64>().is_ok() {
            let message = format!("the id `{id}` is a number that a spreadsheet has rounded");
            return Err(ImportError::new(
                at,
                message,
                "format the column as text, and export again",
            ));
        }
        Ok(id.to_owned())
    }

    fn actors(&self, row: &CsvRow, pending: &mut PendingImport<'_>) -> BTreeSet<String> {
        let Some(column) = self.column(ColumnPurpose::Actors) else { return BTreeSet::new() };
        // Under `author`, `Doe, Jane` is one person; under `authors`, two.
        let is_plural = column.header.ends_with(['s', 'S']);
        let separators: &[char] =
            if is_plural { &[',', ';', '|', '\n'] } else { &[';', '|', '\n'] };
        column
            .values(row)
            .flat_map(|cell| names(cell, separators))
            .map(|n| pending.actor(n))
            .collect()
    }
}

fn instant(
    cell: &str,
    order: DateOrder,
    at: &Place,
    pending: &mut PendingImport<'_>,
) -> Result<Instant, ImportError> {
    let read = times::read(cell, order, pending.zone.unwrap_or_default()).map_err(|cause| {
        let is_serial = cell.replace(',', ".").parse().is_ok_and(|n: f64| (2e4..8e4).contains(&n));
        let serial = "it looks like a spreadsheet's count of days: format the column as dates";
        ImportError::new(at, cause.to_string(), if is_serial { serial } else { cause.hint() })
    })?;
    // Only a time without an offset depends on the zone.
    if pending.zone.is_none() && times::read(cell, order, Tz::Asia__Tokyo) != Ok(read) {
        pending.general_caveat(
            "Times without an offset were read as UTC; --timezone gives another zone",
        );
    }
    Ok(read)
}
