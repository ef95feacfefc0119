//! A table with one record in each row. Every cell stays text, so no number loses a digit.

mod columns;
#[cfg(test)]
mod properties;
mod table;
mod times;

use std::{collections::BTreeSet, path::Path};

use asof_policies::{Instant, Tz};
use serde_json::{Value, json};

pub use self::{columns::Columns, times::DateOrder};
use self::{
    columns::{Column, Part, field_name},
    table::{Row, Table},
};
use super::{
    Refusal,
    draft::{Draft, names},
    input,
    record::Record,
};
use crate::source::Place;

pub(super) fn read(
    path: &Path,
    chosen: &Columns,
    subsystem: Option<&str>,
    draft: &mut Draft<'_>,
) -> Result<(), Refusal> {
    let file = input::place_of(path);
    let table = Table::find(&input::text(path)?, &file, |cells| chosen.score(cells))?;
    let columns = chosen.resolve(&table.header.cells, &file.at_line(table.header.line))?;
    let stem = field_name(&path.file_stem().unwrap_or_default().to_string_lossy());
    let stem = if stem.is_empty() { "csv" } else { &stem };
    let order = |part| match (chosen.date_order, columns.iter().find(|c| c.part == Some(part))) {
        (None, Some(column)) => {
            let cell = |row: Row| Some((row.line, column.values(&row).next()?.to_owned()));
            times::settle(table.rows().filter_map(cell), &file)
        }
        (given, _) => Ok(given.unwrap_or(DateOrder::YearFirst)),
    };
    let sheet = Sheet {
        created_order: order(Part::Timestamp)?,
        updated_order: order(Part::Updated)?,
        header: &table.header.cells,
        columns: &columns,
        into: subsystem,
        stem,
    };
    if table.has_title {
        draft.remark("The lines above the header were left out");
    }
    for (part, remark) in [
        (Part::Id, "No column gives ids (--id), so each is made from its row's content"),
        (
            Part::Updated,
            "No column says when rows changed (--updated), so each shows from its timestamp as it is today",
        ),
        (
            Part::VisibleTo,
            "No column gives audiences (--visible-to), so whoever reads the subsystem sees every row",
        ),
    ] {
        if sheet.column(part).is_none() {
            draft.remark(remark);
        }
    }
    for row in table.rows() {
        match sheet.record(&row, &file.at_line(row.line), draft) {
            Ok(record) => draft.add(record),
            Err(refusal) => draft.problems.error(&refusal.place, refusal.message, refusal.hint),
        }
    }
    Ok(())
}

impl Column {
    /// Its cells in a row, without the empty ones.
    fn values<'r>(&self, row: &'r Row) -> impl Iterator<Item = &'r str> {
        self.cells
            .iter()
            .filter_map(|at| row.cells.get(*at))
            .map(|c| &**c)
            .filter(|c| !c.is_empty())
    }
}

struct Sheet<'a> {
    header: &'a [String],
    columns: &'a [Column],
    created_order: DateOrder,
    updated_order: DateOrder,
    into: Option<&'a str>,
    /// The file's name, which is the subsystem if nothing else gives one.
    stem: &'a str,
}

impl Sheet<'_> {
    fn column(&self, part: Part) -> Option<&Column> {
        self.columns.iter().find(|column| column.part == Some(part))
    }

    fn one<'r>(&self, part: Part, row: &'r Row, at: &Place) -> Result<Option<&'r str>, Refusal> {
        let Some(column) = self.column(part) else { return Ok(None) };
        let mut values = column.values(row);
        let first = values.next();
        if values.any(|other| Some(other) != first) {
            let message = format!("the columns named `{}` disagree", column.header);
            return Err(Refusal::new(at, message, "rename one of them"));
        }
        Ok(first)
    }

    /// Nothing only if there is no such column.
    fn filled<'r>(&self, part: Part, row: &'r Row, at: &Place) -> Result<Option<&'r str>, Refusal> {
        match (self.one(part, row, at)?, self.column(part)) {
            (None, Some(column)) => {
                let hint = "fill it in, or remove the row if it is a total or a note";
                Err(Refusal::new(at, format!("`{}` is empty", column.header), hint))
            }
            (value, _) => Ok(value),
        }
    }

    fn record(&self, row: &Row, at: &Place, draft: &mut Draft<'_>) -> Result<Record, Refusal> {
        self.check_width(row, at)?;
        let mut created = self.filled(Part::Timestamp, row, at)?.unwrap_or_default().to_owned();
        created.extend(self.one(Part::Time, row, at)?.into_iter().flat_map(|time| [" ", time]));
        let created = instant(&created, self.created_order, at, draft)?;
        let updated = self.one(Part::Updated, row, at)?;
        let updated =
            updated.map(|cell| instant(cell, self.updated_order, at, draft)).transpose()?;
        let subsystem = match self.into {
            Some(into) => self.one(Part::Subsystem, row, at)?.unwrap_or(into),
            None => self.filled(Part::Subsystem, row, at)?.unwrap_or(self.stem),
        };
        if subsystem.contains([',', ';', '\n']) {
            let message = format!("`{subsystem}` is not the name of one subsystem");
            return Err(Refusal::new(at, message, "a record belongs to exactly one"));
        }
        let mut record = Record::new(self.id(row, subsystem, at)?, subsystem, created, at);

        let shown = updated.unwrap_or(created);
        if shown > created {
            let caveat = "Rows that changed have no fields until then, since their earlier values \
                          are unknown; --skip that column to show them from the start";
            draft.caveat(caveat, &record.id);
        }
        for column in self.columns {
            let Some(field) = &column.field else { continue };
            let values: Vec<_> = column.values(row).collect();
            match (&values[..], column.cells.len()) {
                ([], _) => {}
                ([one], 1) => record.set(shown, field, *one),
                _ if column.part == Some(Part::Title) => {
                    record.set(shown, field, self.one(Part::Title, row, at)?);
                }
                _ => record.set(shown, field, values),
            }
        }
        if let Some(column) = self.column(Part::VisibleTo) {
            match column.values(row).collect::<Vec<_>>().join(",") {
                cell if cell.is_empty() => draft.caveat(
                    "Rows with an empty audience are seen by whoever reads the subsystem",
                    &record.id,
                ),
                cell => record.set(created, "visible_to", draft.audience(&cell, at)),
            }
        }
        let actors = self.actors(row, draft);
        let kind = self.one(Part::EventType, row, at)?;
        if kind.is_some() || !actors.is_empty() {
            let title = self.one(Part::Title, row, at)?.filter(|_| shown <= created);
            let facts = json!({"title": Value::from(title)});
            record.happen("created", kind.unwrap_or("record_created"), created, actors, facts);
        }
        Ok(record)
    }

    fn check_width(&self, row: &Row, at: &Place) -> Result<(), Refusal> {
        let (cells, headers) = (row.cells.len(), self.header.len());
        let is_long = row.cells.iter().skip(headers).any(|cell| !cell.is_empty());
        // Some programs leave out empty cells at the end, but a lost audience would open the row.
        let audience = self.column(Part::VisibleTo).and_then(|column| column.cells.first());
        if is_long || audience.is_some_and(|audience| *audience >= cells) {
            let message = format!("the row has {cells} cell(s), and the header has {headers}");
            let hint = "put a cell that holds the separator or a line break in quotes, and remove \
                        totals and notes";
            return Err(Refusal::new(at, message, hint));
        }
        Ok(())
    }

    fn id(&self, row: &Row, subsystem: &str, at: &Place) -> Result<String, Refusal> {
        let Some(id) = self.filled(Part::Id, row, at)? else {
            let cells = self.columns.iter().flat_map(|column| column.values(row));
            let digest = blake3::hash(cells.collect::<Vec<_>>().join("\0").as_bytes());
            return Ok(format!("{subsystem}-{}", &digest.to_hex()[..12]));
        };
        if id.contains("E+") && id.replace(',', ".").parse::<f64>().is_ok() {
            let message = format!("the id `{id}` is a number that a spreadsheet has rounded");
            return Err(Refusal::new(at, message, "format the column as text, and export again"));
        }
        Ok(id.to_owned())
    }

    fn actors(&self, row: &Row, draft: &mut Draft<'_>) -> BTreeSet<String> {
        let Some(column) = self.column(Part::Actors) else { return BTreeSet::new() };
        // Under `author`, `Doe, Jane` is one person; under `authors`, two.
        let is_plural = column.header.ends_with(['s', 'S']);
        let marks: &[char] = if is_plural { &[',', ';', '|', '\n'] } else { &[';', '|', '\n'] };
        column.values(row).flat_map(|cell| names(cell, marks)).map(|n| draft.actor(n)).collect()
    }
}

fn instant(
    cell: &str,
    order: DateOrder,
    at: &Place,
    draft: &mut Draft<'_>,
) -> Result<Instant, Refusal> {
    let read = times::read(cell, order, draft.zone.unwrap_or_default()).map_err(|cause| {
        let is_serial = cell.replace(',', ".").parse().is_ok_and(|n: f64| (2e4..8e4).contains(&n));
        let serial = "it looks like a spreadsheet's count of days: format the column as dates";
        Refusal::new(at, cause.to_string(), if is_serial { serial } else { cause.hint() })
    })?;
    // Only a time without an offset depends on the zone.
    if draft.zone.is_none() && times::read(cell, order, Tz::Asia__Tokyo) != Ok(read) {
        draft.remark("Times without an offset were read as UTC; --timezone gives another zone");
    }
    Ok(read)
}
