//! An artifact that a story is still writing.

use asof_policies::Instant;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(super) type Fields = Map<String, Value>;

/// There is one for each subsystem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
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

pub(super) struct Naming {
    /// The placeholder for the id of a story's record of this kind.
    pub(super) slot: &'static str,
    pub(super) subsystem: &'static str,
    prefix: &'static str,
}

impl Kind {
    pub(super) fn naming(self) -> Naming {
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
        Naming { slot, subsystem, prefix }
    }

    pub(super) fn id(self, number: u64) -> String {
        format!("{}-{number}", self.naming().prefix)
    }
}

#[derive(Serialize)]
pub(super) struct Record {
    pub(super) id: String,
    pub(super) subsystem: &'static str,
    timestamp: Instant,
    #[serde(flatten)]
    fields: Fields,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    revisions: Vec<Revision>,
}

#[derive(Serialize)]
struct Revision {
    timestamp: Instant,
    set: Fields,
}

impl Record {
    pub(super) fn new(kind: Kind, id: String, timestamp: Instant, fields: Fields) -> Self {
        Self { id, subsystem: kind.naming().subsystem, timestamp, fields, revisions: Vec::new() }
    }

    pub(super) fn revise(&mut self, timestamp: Instant, mut set: Fields, appended: Fields) {
        for (name, item) in appended {
            let mut items = self.latest(&name).and_then(Value::as_array).cloned();
            items.get_or_insert_default().push(item);
            set.insert(name, items.into());
        }
        if !set.is_empty() {
            self.revisions.push(Revision { timestamp, set });
        }
    }

    fn latest(&self, name: &str) -> Option<&Value> {
        let revised = self.revisions.iter().rev().map(|revision| &revision.set);
        revised.chain([&self.fields]).find_map(|fields| fields.get(name))
    }
}
