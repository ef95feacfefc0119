//! A table as a subsystem, and a row as the record `TABLE/KEY`.

use asof_data::{Action, Lazy, Matchers, did_you_mean};
use asof_policies::{ArtifactId, Instant, Subsystem};
use serde_json::{Map, Value};

use crate::{
    Artifact,
    artifact::{Revision, Secrets},
    source::{Node, Place},
};

/// What a world knows of a table.
#[derive(Clone, Debug, Default)]
pub struct TableShape {
    /// Without those that are ignored.
    pub columns: Vec<(String, ColumnKind)>,
    /// Empty if the table has no primary key.
    pub key: Vec<String>,
    /// The columns whose values are secrets of their rows.
    pub secrets: Vec<String>,
}

/// What a column's type says of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    Boolean,
    Number,
    Bytes,
    Other,
}

/// A row as a run's copy of a database holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub id: ArtifactId,
    pub table: Subsystem,
    /// Without the columns that are `NULL`. `None` if the row is gone.
    pub fields: Option<Map<String, Value>>,
}

/// A committed write to a row that the run's copy does not hold yet.
#[derive(Clone, Debug)]
pub struct RowWrite {
    pub id: ArtifactId,
    pub table: Subsystem,
    pub action: Action,
    pub fields: Map<String, Value>,
}

impl TableShape {
    /// A row as a record that has been there since `created`.
    pub fn record(
        &self,
        (id, table): (ArtifactId, Subsystem),
        created: Instant,
        fields: &Map<String, Value>,
        place: Place,
    ) -> Artifact {
        let secrets: Value =
            self.secrets.iter().filter_map(|name| fields.get(name).cloned()).collect();
        let (set, secrets) = (Lazy::new(fields), Secrets::of(Some(&secrets)));
        Artifact {
            id,
            subsystem: table,
            created,
            deleted: None,
            revisions: vec![Revision { at: created, set, visible_to: None, secrets }],
            place,
            homed: Vec::new(),
            referenced_by: None,
        }
    }

    /// Reports each of the names that is no column of the table.
    pub fn check_columns<'n>(
        &self,
        table: &str,
        names: impl IntoIterator<Item = &'n String>,
        at: Node<'_>,
    ) {
        for (message, hint) in names.into_iter().filter_map(|name| self.lacks(table, name)) {
            at.error(message, hint);
        }
    }

    /// A message and a hint, if there is no such column.
    pub fn lacks(&self, table: &str, name: &str) -> Option<(String, String)> {
        let names = || self.columns.iter().map(|(name, _)| name);
        names().all(|column| column != name).then(|| {
            let message = format!("the table `{table}` has no column `{name}`, or it is ignored");
            (message, did_you_mean(name, names()))
        })
    }

    /// The same for the first of the matchers that no row could meet. `true` never equals `1`.
    pub fn refuses(&self, table: &str, matchers: &Matchers) -> Option<(String, String)> {
        matchers.iter().find_map(|(name, matcher)| {
            let Some((_, kind)) = self.columns.iter().find(|(column, _)| column == name) else {
                return self.lacks(table, name);
            };
            let (holds, hint) = match kind {
                ColumnKind::Boolean if matcher.literals().any(Value::is_number) => {
                    ("booleans", "write true or false")
                }
                ColumnKind::Number if matcher.literals().any(Value::is_boolean) => {
                    ("numbers", "write 1 or 0")
                }
                _ => return None,
            };
            Some((format!("the column `{name}` of `{table}` holds {holds}"), hint.into()))
        })
    }
}

impl Artifact {
    /// Says since when a row has been there.
    pub fn date(&mut self, created: Instant) {
        self.created = created;
        self.revisions.iter_mut().for_each(|revision| revision.at = created);
    }
}
