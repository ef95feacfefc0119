//! Which column means what.

use std::collections::{BTreeMap, BTreeSet};

use unicode_normalization::UnicodeNormalization;

use super::{super::Refusal, DateOrder};
use crate::{
    source::{Place, did_you_mean, listed},
    write::is_reserved,
};

/// The headers that the user chose. Where none is given, the usual names are looked for.
#[derive(Debug, Default)]
pub struct Columns {
    pub id: Option<String>,
    pub timestamp: Option<String>,
    pub time: Option<String>,
    pub updated: Option<String>,
    pub title: Option<String>,
    pub subsystem: Option<String>,
    pub visible_to: Option<String>,
    pub actors: Option<String>,
    pub event_type: Option<String>,
    pub skip: Vec<String>,
    pub date_order: Option<DateOrder>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Id,
    Timestamp,
    Time,
    Updated,
    Title,
    Subsystem,
    VisibleTo,
    Actors,
    EventType,
}

/// Each part's flag, and its usual headers. A header spelled like the flag beats the others.
const PARTS: [(Part, &str, &str); 9] = [
    (Part::Id, "id", "key issuekey ticketid recordid artifactid messageid"),
    (
        Part::Timestamp,
        "timestamp",
        "created createdat createdon createddate datecreated creationdate datetime date sentat",
    ),
    (Part::Time, "time", ""),
    (Part::Updated, "updated", "updatedat updatedon lastupdated modified modifiedat lastmodified"),
    (Part::Title, "title", "subject summary"),
    (Part::Subsystem, "subsystem", "artifacttype"),
    (Part::VisibleTo, "visible-to", "audience"),
    (Part::Actors, "actors", "actor author sender reporter createdby"),
    (Part::EventType, "event-type", "event"),
];

/// The cells under one header, which a file may repeat.
pub(super) struct Column {
    pub(super) header: String,
    pub(super) cells: Vec<usize>,
    pub(super) part: Option<Part>,
    /// The field that it fills, if any.
    pub(super) field: Option<String>,
}

impl Columns {
    fn chosen(&self, part: Part) -> Option<&String> {
        match part {
            Part::Id => &self.id,
            Part::Timestamp => &self.timestamp,
            Part::Time => &self.time,
            Part::Updated => &self.updated,
            Part::Title => &self.title,
            Part::Subsystem => &self.subsystem,
            Part::VisibleTo => &self.visible_to,
            Part::Actors => &self.actors,
            Part::EventType => &self.event_type,
        }
        .as_ref()
    }

    /// How many parts a line would name, were it the header.
    pub(super) fn score(&self, cells: &[String]) -> usize {
        let keys: Vec<_> = cells.iter().map(|cell| key(cell)).collect();
        let is_named = |(part, flag, usual): &&(Part, &str, &str)| {
            let own = key(self.chosen(*part).map_or(*flag, String::as_str));
            keys.iter().any(|key| *key == own || usual.split_whitespace().any(|name| name == key))
        };
        PARTS.iter().filter(is_named).count()
    }

    pub(super) fn resolve(&self, header: &[String], at: &Place) -> Result<Vec<Column>, Refusal> {
        let mut columns: Vec<Column> = Vec::new();
        let mut positions: BTreeMap<String, usize> = BTreeMap::new();
        for (cell, header) in header.iter().enumerate() {
            let name = Some(field_name(header)).filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| format!("column_{}", cell + 1));
            let position = *positions.entry(name.clone()).or_insert(columns.len());
            match columns.get_mut(position) {
                Some(column) => column.cells.push(cell),
                None => {
                    let header = if header.is_empty() { name.clone() } else { header.clone() };
                    columns.push(Column {
                        header,
                        cells: vec![cell],
                        part: None,
                        field: Some(name),
                    });
                }
            }
        }
        let headers: Vec<_> = columns.iter().map(|column| column.header.clone()).collect();
        let find = |flag: &str, name: &str| {
            let exact = headers.iter().position(|header| header == name);
            exact.or_else(|| headers.iter().position(|h| key(h) == key(name))).ok_or_else(|| {
                let into =
                    if flag == "subsystem" { "for one subsystem, use --into; else " } else { "" };
                let hint = format!("{into}{}", did_you_mean(name, &headers));
                Refusal::new(at, format!("--{flag} names `{name}`, which is not a column"), hint)
            })
        };
        for name in &self.skip {
            columns[find("skip", name)?].field = None;
        }
        for (part, flag, _) in PARTS {
            let Some(name) = self.chosen(part) else { continue };
            if columns[find(flag, name)?].part.replace(part).is_some() {
                let message = format!("two flags name the column `{name}`");
                return Err(Refusal::new(at, message, "give each part its own column"));
            }
        }
        for (part, flag, usual) in PARTS.into_iter().filter(|(p, ..)| self.chosen(*p).is_none()) {
            recognise(&mut columns, part, flag, usual, at)?;
        }
        if !columns.iter().any(|column| column.part == Some(Part::Timestamp)) {
            let hint = format!("name it with --timestamp; the columns are {}", listed(&headers));
            return Err(Refusal::new(at, "no column says when each record was created", hint));
        }
        name_fields(&mut columns);
        // A record must not depend on the order of the columns, or it would clash with itself.
        columns.sort_by_key(|column| {
            (column.part != Some(Part::Title), column.field.clone(), column.part)
        });
        Ok(columns)
    }
}

fn recognise(
    columns: &mut [Column],
    part: Part,
    flag: &str,
    usual: &str,
    at: &Place,
) -> Result<(), Refusal> {
    // Beside anything but a `date`, a `time` could be a duration.
    let is_date = |c: &Column| c.part == Some(Part::Timestamp) && key(&c.header) == "date";
    if part == Part::Time && !columns.iter().any(is_date) {
        return Ok(());
    }
    let free = |names: &str| -> Vec<usize> {
        let is_named = |c: &Column| names.split_whitespace().any(|name| name == key(&c.header));
        let is_free = |c: &Column| c.part.is_none() && c.field.is_some();
        (0..columns.len()).filter(|at| is_free(&columns[*at]) && is_named(&columns[*at])).collect()
    };
    let last_resort = if part == Part::Timestamp { "time" } else { "" };
    let found = [&*key(flag), usual, last_resort].map(free);
    match found.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
        None => {}
        Some([only]) => columns[*only].part = Some(part),
        Some(several) => {
            let headers = listed(several.iter().map(|at| &columns[*at].header));
            let message = format!("any of the columns {headers} could be the {flag}");
            return Err(Refusal::new(at, message, format!("choose one with --{flag}")));
        }
    }
    Ok(())
}

/// A column that has the name of one of the harness's own fields is moved out of its way.
fn name_fields(columns: &mut [Column]) {
    let has_title = columns.iter().any(|column| column.part == Some(Part::Title));
    let mut taken: BTreeSet<_> = columns.iter().filter_map(|column| column.field.clone()).collect();
    for column in columns {
        column.field = match (column.part, column.field.take()) {
            (Some(Part::Title), _) => Some("title".into()),
            (None | Some(Part::Actors), Some(mut name)) => {
                // Secrets keep their meaning: under another name, agents would be shown them.
                if (is_reserved(&name) && name != "secrets") || (has_title && name == "title") {
                    while !taken.insert(name.clone()) {
                        name.insert_str(0, "csv_");
                    }
                }
                Some(name)
            }
            _ => None,
        };
    }
}

/// What is left of a header when letter case, spaces and punctuation do not count.
fn key(header: &str) -> String {
    let key: String = field_name(header).chars().filter(|c| *c != '_').collect();
    if key.is_empty() { header.to_owned() } else { key }
}

/// `Due Date`, `dueDate` and `DUE-DATE` are all `due_date`.
pub(super) fn field_name(header: &str) -> String {
    let mut spaced = String::new();
    for c in header.nfc() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    let spaced = spaced.to_lowercase();
    let words = spaced.split(|c: char| c.is_whitespace() || c.is_ascii_punctuation());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}
