//! Decides from the header what each column is used for.

use std::collections::{BTreeMap, BTreeSet};

use asof_data::{did_you_mean, listed};
use asof_sim_services::is_reserved;
use unicode_normalization::UnicodeNormalization;

use super::{
    last_changed::is_last_changed,
    table::{CsvRow, CsvTable},
    times::{self, DateOrder},
};
use crate::error::ImportError;

/// The columns that the user named with flags. For the rest, the usual headers are looked for.
#[derive(Debug, Default)]
pub struct ColumnOptions {
    pub named: BTreeMap<ColumnPurpose, String>,
    pub facts: Vec<String>,
    pub skip: Vec<String>,
    pub date_order: Option<DateOrder>,
}

/// A meaning that a column can have, beyond filling a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColumnPurpose {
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

/// Each purpose's flag, and its usual headers. A header spelled like the flag takes precedence.
const PURPOSES: [(ColumnPurpose, &str, &str); 9] = [
    (ColumnPurpose::Id, "id", "key issuekey ticketid recordid artifactid messageid"),
    (
        ColumnPurpose::Timestamp,
        "timestamp",
        "created createdat createdon createddate datecreated creationdate datetime date sentat",
    ),
    (ColumnPurpose::Time, "time", ""),
    (
        ColumnPurpose::Updated,
        "updated",
        "updatedat updatedon lastupdated modified modifiedat lastmodified",
    ),
    (ColumnPurpose::Title, "title", "subject summary"),
    (ColumnPurpose::Subsystem, "subsystem", "artifacttype"),
    (ColumnPurpose::VisibleTo, "visible-to", "audience"),
    (ColumnPurpose::Actors, "actors", "actor author sender reporter createdby"),
    (ColumnPurpose::EventType, "event-type", "event"),
];

/// Vendors' headers for the time of creation, tried after the usual ones.
const VENDORS_CREATED: &str =
    "syscreatedon createdtime createdate hscreatedate createddatetime datetimeopened";
/// ServiceNow's header for it, which may as well head a flag or a count.
const OPENED: [&str; 3] = ["openedat", "opened", "openeddate"];
/// Vendors' headers for an id. Such a column is taken only if no two rows share a value.
const VENDORS_ID: [&str; 4] = ["incidentnumber", "ticketnumber", "casenumber", "sysid"];
/// Salesforce's, Dynamics' and HubSpot's own records of a change, which stand beside the one that people see.
const SYSTEM_UPDATED: [&str; 3] = ["systemmodstamp", "donotmodifymodifiedon", "hslastmodifieddate"];

/// The cells under one header, which a file may repeat.
#[derive(Default)]
pub(super) struct Column {
    pub(super) header: String,
    pub(super) cells: Vec<usize>,
    pub(super) purpose: Option<ColumnPurpose>,
    /// The field that it fills, if any.
    pub(super) field: Option<String>,
    /// The fact that it gives to the row's event, if any.
    pub(super) fact: Option<String>,
}

impl Column {
    /// Its cells in a row, without the empty ones.
    pub(super) fn values<'r>(&self, row: &'r CsvRow) -> impl Iterator<Item = &'r str> {
        self.cells.iter().filter_map(|at| Some(&**row.cells.get(*at)?)).filter(|c| !c.is_empty())
    }
}

impl ColumnOptions {
    /// How many purposes these cells would name if they were the header.
    pub(super) fn score(&self, cells: &[String]) -> usize {
        let keys: Vec<_> = cells.iter().map(|cell| key(cell)).collect();
        let is_named = |(purpose, flag, usual): &&(ColumnPurpose, &str, &str)| {
            let own = key(self.named.get(purpose).map_or(*flag, String::as_str));
            keys.iter().any(|key| *key == own || usual.split_whitespace().any(|name| name == key))
        };
        let is_vendors =
            |key: &String| VENDORS_CREATED.split_whitespace().chain(OPENED).any(|name| name == key);
        PURPOSES.iter().filter(is_named).count() + usize::from(keys.iter().any(is_vendors))
    }

    /// Gives each column of the header its purpose and its field.
    pub(super) fn resolve(&self, table: &CsvTable) -> Result<Vec<Column>, ImportError> {
        let at = &table.header;
        let mut columns: Vec<Column> = Vec::new();
        let mut positions: BTreeMap<String, usize> = BTreeMap::new();
        for (cell, header) in table.header.cells.iter().enumerate() {
            let name = Some(field_name(header)).filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| format!("column_{}", cell + 1));
            let position = *positions.entry(name.clone()).or_insert(columns.len());
            if position == columns.len() {
                let header = if header.is_empty() { name.clone() } else { header.clone() };
                columns.push(Column { header, field: Some(name), ..Column::default() });
            }
            columns[position].cells.push(cell);
        }
        let headers: Vec<_> = columns.iter().map(|column| column.header.clone()).collect();
        let find = |flag: &str, name: &str| {
            let exact = headers.iter().position(|header| header == name);
            exact.or_else(|| headers.iter().position(|h| key(h) == key(name))).ok_or_else(|| {
                let into =
                    if flag == "subsystem" { "for one subsystem, use --into; else " } else { "" };
                let hint = format!("{into}{}", did_you_mean(name, &headers));
                at.error(format!("--{flag} names `{name}`, which is not a column"), hint)
            })
        };
        for name in &self.skip {
            columns[find("skip", name)?].field = None;
        }
        for (purpose, flag, _) in PURPOSES {
            let Some(name) = self.named.get(&purpose) else { continue };
            if columns[find(flag, name)?].purpose.replace(purpose).is_some() {
                let message = format!("two flags name the column `{name}`");
                return Err(at.error(message, "give each part its own column"));
            }
        }
        for unnamed in PURPOSES.into_iter().filter(|(one, ..)| !self.named.contains_key(one)) {
            recognise(&mut columns, unnamed, table)?;
        }
        if !columns.iter().any(|column| column.purpose == Some(ColumnPurpose::Timestamp)) {
            let hint = format!("name it with --timestamp; the columns are {}", listed(&headers));
            return Err(at.error("no column says when each record was created", hint));
        }
        name_fields(&mut columns);
        let title = columns.iter().position(|column| column.purpose == Some(ColumnPurpose::Title));
        let facts = self.facts.iter().map(|name| find("fact", name)).chain(title.map(Ok));
        for position in facts {
            name_fact(&mut columns[position?], at)?;
        }
        // A record must not depend on the order of the columns, or it would clash with itself.
        columns.sort_by_key(|column| {
            (column.purpose != Some(ColumnPurpose::Title), column.field.clone(), column.purpose)
        });
        Ok(columns)
    }
}

/// Gives `purpose` to the one unused column that has a usual header for it, if there is one.
fn recognise(
    columns: &mut [Column],
    (purpose, flag, usual): (ColumnPurpose, &str, &str),
    table: &CsvTable,
) -> Result<(), ImportError> {
    let holds_times = |c: &Column| table.rows().any(|row| c.values(&row).any(times::is_time));
    let is_unique = |c: &Column| {
        let mut seen = BTreeSet::new();
        table.rows().all(|row| c.values(&row).next().is_some_and(|id| seen.insert(id.to_owned())))
    };
    // Beside anything but a `date`, a `time` could be a duration.
    let is_date =
        |c: &Column| c.purpose == Some(ColumnPurpose::Timestamp) && key(&c.header) == "date";
    if purpose == ColumnPurpose::Time && !columns.iter().any(is_date) {
        return Ok(());
    }
    let free = |fits: &dyn Fn(&str, &Column) -> bool| -> Vec<usize> {
        let is_free =
            |c: &Column| c.purpose.is_none() && c.field.is_some() && fits(&key(&c.header), c);
        (0..columns.len()).filter(|at| is_free(&columns[*at])).collect()
    };
    let named = |names: &str| free(&|key, _| names.split_whitespace().any(|name| name == key));
    let mut found = vec![named(&key(flag)), named(usual)];
    match purpose {
        ColumnPurpose::Id => {
            let is_servicenow = columns.iter().map(|c| key(&c.header)).any(|key| {
                OPENED.contains(&&*key) || ["shortdescription", "syscreatedon"].contains(&&*key)
            });
            let names = is_servicenow.then_some("number").into_iter().chain(VENDORS_ID);
            found.extend(names.map(|name| free(&|key, c| key == name && is_unique(c))));
        }
        ColumnPurpose::Timestamp => {
            found.extend(["time", VENDORS_CREATED].map(named));
            found.push(free(&|key, c| OPENED.contains(&key) && holds_times(c)));
        }
        // `Last update` may as well head a note, so the cells decide.
        ColumnPurpose::Updated => found.extend([
            free(&|key, c| {
                is_last_changed(key) && !SYSTEM_UPDATED.contains(&key) && holds_times(c)
            }),
            free(&|key, c| SYSTEM_UPDATED.contains(&key) && holds_times(c)),
        ]),
        _ => {}
    }
    match found.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
        None => {}
        Some([only]) => columns[*only].purpose = Some(purpose),
        Some(several) => {
            let headers = listed(several.iter().map(|at| &columns[*at].header));
            let message = format!("any of the columns {headers} could be the {flag}");
            return Err(table.header.error(message, format!("choose one with --{flag}")));
        }
    }
    Ok(())
}

/// Names the field that each column fills. A reserved name gets the prefix `csv_`.
fn name_fields(columns: &mut [Column]) {
    let has_title = columns.iter().any(|column| column.purpose == Some(ColumnPurpose::Title));
    let mut taken: BTreeSet<_> = columns.iter().filter_map(|column| column.field.clone()).collect();
    for column in columns {
        column.field = match (column.purpose, column.field.take()) {
            (Some(ColumnPurpose::Title), _) => Some("title".into()),
            (None | Some(ColumnPurpose::Actors), Some(mut name)) => {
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

/// A fact has its field's name, so that a role's `hide` covers both.
fn name_fact(column: &mut Column, at: &CsvRow) -> Result<(), ImportError> {
    let name = column.field.clone().unwrap_or_else(|| field_name(&column.header));
    if name == "secrets" {
        let message = format!("--fact names `{}`, which agents must not be shown", column.header);
        return Err(at.error(message, "leave that flag out"));
    }
    column.fact = Some(name);
    Ok(())
}

/// A header without letter case, spaces and punctuation, for comparing.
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
