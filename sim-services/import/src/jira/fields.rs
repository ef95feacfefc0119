//! The fields whose history a changelog gives, and how to read each from a changelog or an issue.

use asof_formats::jira::{FIELDS, Field, SECURITY, Shape};
use serde_json::Value;

use super::{
    people::People,
    rich_text::plain,
    scalars::{count, text},
};

/// A Jira field that is imported with its history.
#[derive(Clone, Copy)]
pub(super) struct TrackedField(pub(super) &'static Field);

/// The old or the new value of an item in a changelog.
#[derive(Clone, Copy)]
pub(super) enum ChangeSide {
    From,
    To,
}

impl TrackedField {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        FIELDS.iter().chain([&SECURITY]).map(Self)
    }

    pub(super) fn is_security(self) -> bool {
        self.0.id == SECURITY.id
    }

    /// Whether a changelog item changes this field, and not a custom field of the same name.
    pub(super) fn is_changed_by(self, item: &Value) -> bool {
        let is_named = text(&item["field"]).is_some_and(|f| f.eq_ignore_ascii_case(self.0.logged));
        item["fieldId"] == self.0.id || (is_named && item["fieldtype"] != "custom")
    }

    /// The value at the time of the export.
    pub(super) fn current(self, fields: &Value, people: &People) -> Value {
        let value = &fields[self.0.id];
        match self.0.shape {
            Shape::Text | Shape::Date => plain(value, people).into(),
            Shape::User => people.actor(value).into(),
            Shape::Named => name(value).into(),
            Shape::Labels | Shape::NamedList => {
                list(value.as_array().into_iter().flatten().filter_map(name))
            }
        }
    }

    /// The value on one side of a change, given the value on the other.
    pub(super) fn at(
        self,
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
        match self.0.shape {
            Shape::Text => plain(shown, people).into(),
            Shape::Named => text(shown).or(text(id)).into(),
            Shape::User => text(id).and_then(|id| people.by_id(id)).or(text(shown)).into(),
            Shape::Date => text(id).or(text(shown)).into(),
            Shape::Labels => list(text(shown).unwrap_or_default().split_whitespace()),
            Shape::NamedList => {
                let kept = other.as_array().into_iter().flatten().filter_map(text);
                list(kept.filter(|name| Some(*name) != text(opposite)).chain(text(shown)))
            }
        }
    }

    /// Whether a change set the status, priority or the like that the issue has now. The names may
    /// differ: an issue has them in its reader's language, and a changelog does not.
    pub(super) fn is_still_set_by(self, item: &Value, fields: &Value) -> bool {
        let id = count(&fields[self.0.id]["id"]);
        let is_named = self.0.shape == Shape::Named && !self.is_security();
        is_named && id.is_some() && id == count(&item["to"])
    }

    /// The value before all of `items`, which are in time order and lead to the current value.
    pub(super) fn first(self, items: &[&Value], fields: &Value, people: &People) -> Value {
        let mut current = fields[self.0.id].clone();
        // Something added and since renamed has another name in the log, but the same id.
        if let (Shape::NamedList, Some(members)) = (self.0.shape, current.as_array_mut()) {
            let added =
                |member: &Value| items.iter().any(|item| member.get("id") == Some(&item["to"]));
            members.retain(|member| !added(member));
        }
        let current = self.current(&serde_json::json!({self.0.id: current}), people);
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
