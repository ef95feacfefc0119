//! An artifact that a story is still writing.

use asof_policies::Instant;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Fields by name: their values, or the templates for them.
pub(crate) type FieldValues = Map<String, Value>;

/// The kinds of record that stories write, one for each subsystem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RecordKind {
    Case,
    Crm,
    Incident,
    Mail,
    Meeting,
    Message,
    Page,
    Pr,
    Ticket,
}

/// The placeholder, subsystem and id prefix of a kind of record.
pub(crate) struct RecordNaming {
    /// The placeholder for the id of a story's record of this kind.
    pub(crate) slot: &'static str,
    pub(crate) subsystem: &'static str,
    prefix: &'static str,
}

impl RecordKind {
    pub(crate) fn naming(self) -> RecordNaming {
        let (slot, subsystem, prefix) = match self {
            Self::Case => ("case", "helpdesk", "CASE"),
            Self::Crm => ("crm", "crm", "CRM"),
            Self::Incident => ("incident", "incidents", "INC"),
            Self::Mail => ("mail", "mail", "MAIL"),
            Self::Meeting => ("meeting", "meetings", "MEET"),
            Self::Message => ("message", "chat", "CHAT"),
            Self::Page => ("page", "wiki", "WIKI"),
            Self::Pr => ("pr", "code", "PR"),
            Self::Ticket => ("ticket", "tickets", "TKT"),
        };
        RecordNaming { slot, subsystem, prefix }
    }

    pub(crate) fn id(self, number: u64) -> String {
        format!("{}-{number}", self.naming().prefix)
    }
}

/// One line of an artifacts file.
#[derive(Serialize)]
pub(crate) struct GeneratedRecord {
    pub(crate) id: String,
    pub(crate) subsystem: &'static str,
    timestamp: Instant,
    #[serde(flatten)]
    fields: FieldValues,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    revisions: Vec<GeneratedRevision>,
}

/// A later change to the fields of a record.
#[derive(Serialize)]
struct GeneratedRevision {
    timestamp: Instant,
    set: FieldValues,
}

impl GeneratedRecord {
    pub(crate) fn new(
        kind: RecordKind,
        id: String,
        timestamp: Instant,
        fields: FieldValues,
    ) -> Self {
        Self { id, subsystem: kind.naming().subsystem, timestamp, fields, revisions: Vec::new() }
    }

    /// Adds a revision that sets the fields in `set`, and appends those in `appended` to lists.
    pub(crate) fn revise(
        &mut self,
        timestamp: Instant,
        mut set: FieldValues,
        appended: FieldValues,
    ) {
        for (name, item) in appended {
            let mut items = self.latest(&name).and_then(Value::as_array).cloned();
            items.get_or_insert_default().push(item);
            set.insert(name, items.into());
        }
        if !set.is_empty() {
            self.revisions.push(GeneratedRevision { timestamp, set });
        }
    }

    fn latest(&self, name: &str) -> Option<&Value> {
        let revised = self.revisions.iter().rev().map(|revision| &revision.set);
        revised.chain([&self.fields]).find_map(|fields| fields.get(name))
    }
}
