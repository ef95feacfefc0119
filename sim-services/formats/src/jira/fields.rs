//! Jira's system fields, and the fields of a record that hold them.

/// How Jira writes a field's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Text,
    /// An object with a `name` and an `id`.
    Named,
    /// A change adds or takes away one at a time.
    NamedList,
    User,
    /// A change gives them all, with spaces between.
    Labels,
    Date,
}

/// A system field that a record stores.
#[derive(Debug)]
pub struct Field {
    pub id: &'static str,
    pub label: &'static str,
    /// In the record.
    pub stored: &'static str,
    /// In a changelog.
    pub logged: &'static str,
    /// In JQL.
    pub clauses: &'static [&'static str],
    pub shape: Shape,
}

const fn field(
    [id, label, stored, logged]: [&'static str; 4],
    clauses: &'static [&'static str],
    shape: Shape,
) -> Field {
    Field { id, label, stored, logged, clauses, shape }
}

pub static FIELDS: [Field; 14] = [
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

/// An issue's security level. A record holds it as its audience.
pub static SECURITY: Field =
    field(["security", "Security Level", "visible_to", "security"], &[], Shape::Named);

impl Field {
    pub fn by_id(id: &str) -> Option<&'static Self> {
        FIELDS.iter().find(|field| field.id == id)
    }

    /// A world's own records may call a text by Jira's name for it.
    pub fn stored_as(name: &str) -> Option<&'static Self> {
        FIELDS
            .iter()
            .find(|field| field.stored == name || (field.shape == Shape::Text && field.id == name))
    }

    /// Whether version 3 of the API has it as a [document](super::document).
    pub fn is_document(&self) -> bool {
        self.shape == Shape::Text && self.id != "summary"
    }
}
