//! Jira's system fields, and the fields of a record that hold them.

use std::sync::LazyLock;

use asof_sim_services::VisibleRecord;
use asof_trace::{Code, Refusal};
use serde_json::Value;

use super::values::Category;
use crate::source::text_of;

/// How Jira writes a field's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Text,
    /// An object with a `name` and an `id`.
    Named,
    NamedList,
    User,
    Labels,
    Date,
}

/// A system field that a record stores.
#[derive(Debug)]
pub(super) struct Field {
    pub(super) id: &'static str,
    pub(super) label: &'static str,
    /// In the record.
    pub(super) stored: &'static str,
    /// In a changelog.
    pub(super) logged: &'static str,
    /// In JQL.
    pub(super) clauses: &'static [&'static str],
    pub(super) shape: Shape,
}

const fn field(
    [id, label, stored, logged]: [&'static str; 4],
    clauses: &'static [&'static str],
    shape: Shape,
) -> Field {
    Field { id, label, stored, logged, clauses, shape }
}

pub(super) static FIELDS: [Field; 14] = [
    field(["summary", "Summary", "title", "summary"], &["summary"], Shape::Text),
    field(["description", "Description", "body", "description"], &["description"], Shape::Text),
    field(["issuetype", "Issue Type", "type", "issuetype"], &["issuetype", "type"], Shape::Named),
    field(["status", "Status", "status", "status"], &["status"], Shape::Named),
    field(["priority", "Priority", "priority", "priority"], &["priority"], Shape::Named),
    field(["resolution", "Resolution", "resolution", "resolution"], &["resolution"], Shape::Named),
    field(["assignee", "Assignee", "assignee", "assignee"], &["assignee"], Shape::User),
    field(["reporter", "Reporter", "reporter", "reporter"], &["reporter"], Shape::User),
    field(["labels", "Labels", "labels", "labels"], &["labels"], Shape::Labels),
    field(
        ["components", "Component/s", "components", "Component"],
        &["component"],
        Shape::NamedList,
    ),
    field(
        ["versions", "Affects Version/s", "affects_versions", "Version"],
        &["affectedVersion"],
        Shape::NamedList,
    ),
    field(
        ["fixVersions", "Fix Version/s", "fix_versions", "Fix Version"],
        &["fixVersion"],
        Shape::NamedList,
    ),
    field(["duedate", "Due Date", "due_date", "duedate"], &["due", "duedate"], Shape::Date),
    field(
        ["environment", "Environment", "environment", "environment"],
        &["environment"],
        Shape::Text,
    ),
];

/// The system fields that follow from the rest of a record: the id, the label, the type and the clause.
pub(super) const DERIVED: [[&str; 4]; 6] = [
    ["project", "Project", "project", "project"],
    ["creator", "Creator", "user", "creator"],
    ["created", "Created", "datetime", "created"],
    ["updated", "Updated", "datetime", "updated"],
    ["resolutiondate", "Resolved", "datetime", "resolved"],
    ["comment", "Comment", "comments-page", "comment"],
];

impl Field {
    pub(super) fn by_id(id: &str) -> Option<&'static Self> {
        FIELDS.iter().find(|field| field.id == id)
    }

    pub(super) fn stored_as(name: &str) -> Option<&'static Self> {
        FIELDS
            .iter()
            .find(|field| field.stored == name || (field.shape == Shape::Text && field.id == name))
    }

    pub(super) fn of<'a>(&self, record: &VisibleRecord<'a>) -> Option<&'a Value> {
        match self.shape {
            // A world's own records may call a text by Jira's name for it.
            Shape::Text => record.fields.get(self.stored).or_else(|| record.fields.get(self.id)),
            _ if self.id == "resolution" => resolution(record),
            _ => record.fields.get(self.stored),
        }
    }
}

/// Jira's workflows resolve an issue as they close it, so a closed one with none stored has `Done`.
pub(super) fn resolution<'a>(issue: &VisibleRecord<'a>) -> Option<&'a Value> {
    static DONE: LazyLock<Value> = LazyLock::new(|| "Done".into());
    let stored = issue.fields.get("resolution").filter(|one| text_of(Some(one)).is_some());
    stored.or_else(|| {
        let status = text_of(issue.fields.get("status"))?;
        (Category::of(&status).key == "done").then(|| &*DONE)
    })
}

/// Whether a record's field is none that Jira has, and is shown under its own name.
pub(super) fn is_custom(name: &str) -> bool {
    let is_comment = name == "comments" || imported_comment_id(name).is_some();
    !is_comment
        && FIELDS.iter().all(|field| field.stored != name && field.id != name)
        && DERIVED.iter().all(|[id, ..]| *id != name)
}

/// An import keeps a comment in a field such as `comment_10042`.
pub(super) fn imported_comment_id(field: &str) -> Option<u64> {
    field.strip_prefix("comment_")?.parse().ok()
}

/// A refusal that Jira gives under `errors`, by the field that it is about.
pub(super) fn error(field: &str, message: impl AsRef<str>) -> Refusal {
    Code::InvalidArguments.because(format!("fields.{field}: {}", message.as_ref()))
}

/// The reverse of [`error`].
pub(super) fn of_error(message: &str) -> Option<(&str, &str)> {
    message.strip_prefix("fields.")?.split_once(": ")
}
