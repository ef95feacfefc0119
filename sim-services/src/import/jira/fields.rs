//! The fields whose past a changelog can tell, and how each is spelled there and in an issue.

use serde_json::Value;

use super::{
    document::plain,
    people::{People, text},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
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

pub(super) struct Field {
    /// In an issue's `fields`, and in a Cloud changelog's `fieldId`.
    pub(super) id: &'static str,
    /// In a changelog's `field`.
    logged: &'static str,
    /// In the record.
    pub(super) name: &'static str,
    shape: Shape,
}

const fn field(id: &'static str, logged: &'static str, name: &'static str, shape: Shape) -> Field {
    Field { id, logged, name, shape }
}

pub(super) const SECURITY: &str = "security_level";

pub(super) const FIELDS: [Field; 15] = [
    field("summary", "summary", "title", Shape::Text),
    field("description", "description", "body", Shape::Text),
    field("issuetype", "issuetype", "type", Shape::Named),
    field("status", "status", "status", Shape::Named),
    field("resolution", "resolution", "resolution", Shape::Named),
    field("priority", "priority", "priority", Shape::Named),
    field("reporter", "reporter", "reporter", Shape::Person),
    field("assignee", "assignee", "assignee", Shape::Person),
    field("labels", "labels", "labels", Shape::Words),
    field("components", "Component", "components", Shape::Set),
    field("versions", "Version", "affects_versions", Shape::Set),
    field("fixVersions", "Fix Version", "fix_versions", Shape::Set),
    field("duedate", "duedate", "due_date", Shape::Date),
    field("environment", "environment", "environment", Shape::Text),
    field("security", "security", SECURITY, Shape::Named),
];

/// One side of an item in a changelog.
#[derive(Clone, Copy)]
pub(super) enum Side {
    From,
    To,
}

impl Field {
    /// A custom field may have any name, that of one of these too.
    pub(super) fn is_changed_by(&self, item: &Value) -> bool {
        let is_named = text(&item["field"]).is_some_and(|f| f.eq_ignore_ascii_case(self.logged));
        item["fieldId"] == self.id || (is_named && item["fieldtype"] != "custom")
    }

    pub(super) fn today(&self, fields: &Value, people: &People) -> Value {
        let value = &fields[self.id];
        match self.shape {
            Shape::Text | Shape::Date => plain(value, people).into(),
            Shape::Person => people.actor(value).into(),
            Shape::Named => name(value).into(),
            Shape::Words | Shape::Set => {
                list(value.as_array().into_iter().flatten().filter_map(name))
            }
        }
    }

    /// The value on one side of a change, given the value on the other.
    pub(super) fn at(&self, side: Side, item: &Value, other: &Value, people: &People) -> Value {
        let [id, shown, opposite] = match side {
            Side::From => ["from", "fromString", "toString"],
            Side::To => ["to", "toString", "fromString"],
        }
        .map(|key| &item[key]);
        match self.shape {
            Shape::Text => plain(shown, people).into(),
            Shape::Named => text(shown).or(text(id)).into(),
            Shape::Person => text(id).and_then(|id| people.by_id(id)).or(text(shown)).into(),
            Shape::Date => text(id).or(text(shown)).into(),
            Shape::Words => list(text(shown).unwrap_or_default().split_whitespace()),
            Shape::Set => {
                let kept = other.as_array().into_iter().flatten().filter_map(text);
                list(kept.filter(|name| Some(*name) != text(opposite)).chain(text(shown)))
            }
        }
    }

    /// The value before all of `items`, which are in time order and end in today's.
    pub(super) fn first(&self, items: &[&Value], fields: &Value, people: &People) -> Value {
        let mut today = fields[self.id].clone();
        // Something added and since renamed has another name in the log, but the same id.
        if let (Shape::Set, Some(members)) = (self.shape, today.as_array_mut()) {
            let added =
                |member: &Value| items.iter().any(|item| member.get("id") == Some(&item["to"]));
            members.retain(|member| !added(member));
        }
        let today = self.today(&serde_json::json!({self.id: today}), people);
        items.iter().rfold(today, |after, item| self.at(Side::From, item, &after, people))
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
