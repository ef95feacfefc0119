//! Reads the cells of one row.

use std::collections::BTreeSet;

use asof_policies::{Instant, Tz};
use asof_sim_services::source::Place;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    columns::{Column, ColumnPurpose},
    table::CsvRow,
    times::{self, DateOrder},
};
use crate::{
    error::ImportError,
    pending::{PendingImport, names},
};

/// What one row says of its record.
#[derive(Serialize)]
pub(super) struct RowContent {
    pub(super) id: String,
    pub(super) subsystem: String,
    pub(super) timestamp: Instant,
    /// From when its cells are known to have held: its time of update, if that is later.
    pub(super) since: Instant,
    /// Every field, with `null` for an empty cell.
    pub(super) fields: Map<String, Value>,
    pub(super) audience: Option<Vec<String>>,
    pub(super) event_type: Option<String>,
    pub(super) actors: BTreeSet<String>,
    /// The title, and the columns that `--fact` names.
    pub(super) facts: Map<String, Value>,
    #[serde(skip)]
    pub(super) place: Place,
}

/// Reads the rows of one file.
pub(super) struct RowReader<'a> {
    pub(super) header: &'a [String],
    pub(super) columns: &'a [Column],
    pub(super) created_order: DateOrder,
    pub(super) updated_order: DateOrder,
    pub(super) into: Option<&'a str>,
    /// The file's name, which is the subsystem if nothing else gives one.
    pub(super) stem: &'a str,
}

impl RowReader<'_> {
    pub(super) fn column(&self, purpose: ColumnPurpose) -> Option<&Column> {
        self.columns.iter().find(|column| column.purpose == Some(purpose))
    }

    /// The row's value for a purpose, or `None` if the cell is empty or there is no such column.
    fn optional_cell<'r>(
        &self,
        purpose: ColumnPurpose,
        row: &'r CsvRow,
    ) -> Result<Option<&'r str>, ImportError> {
        let Some(column) = self.column(purpose) else { return Ok(None) };
        let mut values = column.values(row);
        let first = values.next();
        if values.any(|other| Some(other) != first) {
            let message = format!("the columns named `{}` disagree", column.header);
            return Err(row.error(message, "rename one of them"));
        }
        Ok(first)
    }

    /// Like `optional_cell`, but an empty cell is an error.
    fn required_cell<'r>(
        &self,
        purpose: ColumnPurpose,
        row: &'r CsvRow,
    ) -> Result<Option<&'r str>, ImportError> {
        match (self.optional_cell(purpose, row)?, self.column(purpose)) {
            (None, Some(column)) => {
                let hint = "fill it in, or remove the row if it is a total or a note";
                Err(row.error(format!("`{}` is empty", column.header), hint))
            }
            (value, _) => Ok(value),
        }
    }

    pub(super) fn read(
        &self,
        row: &CsvRow,
        pending: &mut PendingImport<'_>,
    ) -> Result<RowContent, ImportError> {
        self.check_width(row)?;
        let day = self.required_cell(ColumnPurpose::Timestamp, row)?;
        let parts = day.into_iter().chain(self.optional_cell(ColumnPurpose::Time, row)?);
        let created = Vec::from_iter(parts).join(" ");
        let created = instant(&created, self.created_order, row, pending)?;
        let updated = self.optional_cell(ColumnPurpose::Updated, row)?;
        let updated =
            updated.map(|cell| instant(cell, self.updated_order, row, pending)).transpose()?;
        let subsystem = match self.into {
            Some(into) => self.optional_cell(ColumnPurpose::Subsystem, row)?.unwrap_or(into),
            None => self.required_cell(ColumnPurpose::Subsystem, row)?.unwrap_or(self.stem),
        };
        if subsystem.contains([',', ';', '\n']) {
            let message = format!("`{subsystem}` is not the name of one subsystem");
            return Err(row.error(message, "a record belongs to exactly one"));
        }
        let id = self.id(row, subsystem)?;

        let (mut fields, mut facts) = (Map::new(), Map::new());
        for column in self.columns.iter().filter(|c| c.field.is_some() || c.fact.is_some()) {
            let values: Vec<_> = column.values(row).collect();
            let value: Value = match (&values[..], column.cells.len()) {
                ([], _) => Value::Null,
                ([one], 1) => (*one).into(),
                _ if column.purpose == Some(ColumnPurpose::Title) => {
                    self.optional_cell(ColumnPurpose::Title, row)?.into()
                }
                _ => values.into(),
            };
            facts.extend(column.fact.clone().map(|name| (name, value.clone())));
            fields.extend(column.field.clone().map(|name| (name, value)));
        }
        let audience = self.column(ColumnPurpose::VisibleTo);
        let audience = audience.map(|column| column.values(row).collect::<Vec<_>>().join(","));
        Ok(RowContent {
            id,
            subsystem: subsystem.to_owned(),
            timestamp: created,
            since: updated.map_or(created, |updated| updated.max(created)),
            fields,
            audience: audience
                .filter(|cell| !cell.is_empty())
                .map(|c| pending.audience(&c, &row.place)),
            event_type: self.optional_cell(ColumnPurpose::EventType, row)?.map(Into::into),
            actors: self.actors(row, pending),
            facts,
            place: row.place.clone(),
        })
    }

    fn check_width(&self, row: &CsvRow) -> Result<(), ImportError> {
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
            return Err(row.error(message, hint));
        }
        Ok(())
    }

    fn id(&self, row: &CsvRow, subsystem: &str) -> Result<String, ImportError> {
        let Some(id) = self.required_cell(ColumnPurpose::Id, row)? else {
            let cells = self.columns.iter().flat_map(|column| column.values(row));
            let digest = blake3::hash(cells.collect::<Vec<_>>().join("\0").as_bytes());
            return Ok(format!("{subsystem}-{}", &digest.to_hex()[..12]));
        };
        if id.contains("E+") && id.replace(',', ".").parse::<f64>().is_ok() {
            let message = format!("the id `{id}` is a number that a spreadsheet has rounded");
            return Err(row.error(message, "format the column as text, and export again"));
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
    row: &CsvRow,
    pending: &mut PendingImport<'_>,
) -> Result<Instant, ImportError> {
    let read = times::read(cell, order, pending.zone.unwrap_or_default()).map_err(|cause| {
        let is_serial = cell.replace(',', ".").parse().is_ok_and(|n: f64| (2e4..8e4).contains(&n));
        let serial = "it looks like a spreadsheet's count of days: format the column as dates";
        row.error(cause.to_string(), if is_serial { serial } else { cause.hint() })
    })?;
    // Only a time without an offset depends on the zone.
    if pending.zone.is_none() && times::read(cell, order, Tz::Asia__Tokyo) != Ok(read) {
        pending.general_caveat(
            "Times without an offset were read as UTC; --timezone gives another zone",
        );
    }
    Ok(read)
}
