//! The fields whose history a changelog gives, and how to read each from a changelog or an issue.

use serde_json::Value;

use super::{
    document::plain,
    people::People,
    scalars::{count, text},
};

/// How Jira represents a field's value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FieldShape {
    Text,
    /// An object with a `name`.
    Named,
    Person,
    Date,
    /// A list that a change gives whole, with spaces between.
    Words,
    /// A list of named objects, which a change adds to or takes from one at a time.
    Set,
}

/// A Jira field that is imported with its history.
pub(super) struct TrackedField {
    /// In an issue's `fields`, and in a Cloud changelog's `fieldId`.
    pub(super) id: &'static str,
    /// In a changelog's `field`.
    logged: &'static str,
    /// In the record.
    pub(super) name: &'static str,
    shape: FieldShape,
}

const fn field(
    id: &'static str,
    logged: &'static str,
    name: &'static str,
    shape: FieldShape,
) -> TrackedField {
    TrackedField { id, logged, name, shape }
}

pub(super) const SECURITY: &str = "security_level";

pub(super) const FIELDS: [TrackedField; 15] = [
    field("summary", "summary", "title", FieldShape::Text),
    field("description", "description", "body", FieldShape::Text),
    field("issuetype", "issuetype", "type", FieldShape::Named),
    field("status", "status", "status", FieldShape::Named),
    field("resolution", "resolution", "resolution", FieldShape::Named),
    field("priority", "priority", "priority", FieldShape::Named),
    field("reporter", "reporter", "reporter", FieldShape::Person),
    field("assignee", "assignee", "assignee", FieldShape::Person),
    field("labels", "labels", "labels", FieldShape::Words),
    field("components", "Component", "components", FieldShape::Set),
    field("versions", "Version", "affects_versions", FieldShape::Set),
    field("fixVersions", "Fix Version", "fix_versions", FieldShape::Set),
    field("duedate", "duedate", "due_date", FieldShape::Date),
    field("environment", "environment", "environment", FieldShape::Text),
    field("security", "security", SECURITY, FieldShape::Named),
];

/// The old or the new value of an item in a changelog.
#[derive(Clone, Copy)]
pub(super) enum ChangeSide {
    From,
    To,
}

impl TrackedField {
    /// Whether a changelog item changes this field, and not a custom field of the same name.
    pub(super) fn is_changed_by(&self, item: &Value) -> bool {
        let is_named = text(&item["field"]).is_some_and(|f| f.eq_ignore_ascii_case(self.logged));
        item["fieldId"] == self.id || (is_named && item["fieldtype"] != "custom")
    }

    /// The value at the time of the export.
    pub(super) fn current(&self, fields: &Value, people: &People) -> Value {
        let value = &fields[self.id];
        match self.shape {
            FieldShape::Text | FieldShape::Date => plain(value, people).into(),
            FieldShape::Person => people.actor(value).into(),
            FieldShape::Named => name(value).into(),
            FieldShape::Words | FieldShape::Set => {
                list(value.as_array().into_iter().flatten().filter_map(name))
            }
        }
    }

    /// The value on one side of a change, given the value on the other.
    pub(super) fn at(
        &self,
        side: ChangeSide,
        item: &Value,
        other: &Value,
        people: &People,
    ) -> Value {
        let [id, shown, opposite] = match side {
            ChangeSide::From => ["from", "fromString", "toString"],
            ChangeSide::To => ["to", "toString", "fromString"],
        }
        .map(|key| &item[key]);
        match self.shape {
            FieldShape::Text => plain(shown, people).into(),
            FieldShape::Named => text(shown).or(text(id)).into(),
            FieldShape::Person => text(id).and_then(|id| people.by_id(id)).or(text(shown)).into(),
            FieldShape::Date => text(id).or(text(shown)).into(),
            FieldShape::Words => list(text(shown).unwrap_or_default().split_whitespace()),
            FieldShape::Set => {
                let kept = other.as_array().into_iter().flatten().filter_map(text);
                list(kept.filter(|name| Some(*name) != text(opposite)).chain(text(shown)))
            }
        }
    }

    /// Whether a change set the status, priority or the like that the issue has now. The names may
    /// differ: an issue has them in its reader's language, and a changelog does not.
    pub(super) fn is_still_set_by(&self, item: &Value, fields: &Value) -> bool {
        let id = count(&fields[self.id]["id"]);
        let is_named = self.shape == FieldShape::Named && self.name != SECURITY;
        is_named && id.is_some() && id == count(&item["to"])
    }

    /// The value before all of `items`, which are in time order and lead to the current value.
    pub(super) fn first(&self, items: &[&Value], fields: &Value, people: &People) -> Value {
        let mut current = fields[self.id].clone();
        // Something added and since renamed has another name in the log, but the same id.
        if let (FieldShape::Set, Some(members)) = (self.shape, current.as_array_mut()) {
            let added =
                |member: &Value| items.iter().any(|item| member.get("id") == Some(&item["to"]));
            members.retain(|member| !added(member));
        }
        let current = self.current(&serde_json::json!({self.id: current}), people);
        items.iter().rfold(current, |after, item| self.at(ChangeSide::From, item, &after, people))
    }
}

/// An id stands in for a missing name, so that a security level is never taken for none.
fn name(value: &Value) -> Option<&str> {
    text(&value["name"]).or(text(value)).or(text(&value["id"]))
}

fn list<'a>(names: impl Iterator<Item = &'a str>) -> Value {
    let names: std::collections::BTreeSet<_> = names.collect();
    if names.is_empty() { Value::Null } else { names.into_iter().collect() }
}
