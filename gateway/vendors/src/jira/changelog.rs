//! An issue's changelog, up to the as-of time.

use std::borrow::Cow;

use asof_data::value;
use asof_policies::Instant;
use asof_sim_services::{FieldChange, VisibleRecord};
use serde::Serialize;

use super::{
    comments::Comment,
    fields::{Field, Shape, is_custom, resolution},
    keys::id_of_name,
    values::{User, time},
};
use crate::source::{Source, text_of};

/// The changes of one moment.
#[derive(Serialize)]
pub(super) struct History<'a> {
    id: String,
    /// Known only where an event of the issue has the same time.
    #[serde(skip_serializing_if = "Option::is_none")]
    author: Option<User>,
    created: String,
    items: Vec<Item<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Item<'a> {
    field: &'a str,
    fieldtype: &'static str,
    field_id: &'a str,
    from: Option<String>,
    from_string: Option<Cow<'a, str>>,
    to: Option<String>,
    to_string: Option<Cow<'a, str>>,
}

impl<'a> History<'a> {
    /// Oldest first. As in Jira, comments are not in it.
    pub(super) fn of(issue: &VisibleRecord<'a>, source: &Source<'a>) -> Vec<Self> {
        let events =
            issue.events.iter().filter_map(|event| Some((event.at, event.actors.first()?)));
        let authors = std::collections::BTreeMap::from_iter(events);
        let edits = source.view.edits(issue, source.gate).into_iter();
        let histories =
            edits.map(|edit| (edit.at, Vec::from_iter(edit.changes.iter().flat_map(items))));
        let history = |((at, items), number): ((Instant, _), usize)| Self {
            id: Comment::id_at(issue.id, number).to_string(),
            author: authors.get(&at).map(|actor| User::new(actor)),
            created: time(at, source.zone()),
            items,
        };
        histories.filter(|(_, items)| !items.is_empty()).zip(0..).map(history).collect()
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = Cow<'a, str>> {
        self.items.iter().flat_map(|item| [&item.from_string, &item.to_string]).flatten().cloned()
    }
}

fn items<'a>(FieldChange { name, from, to }: &FieldChange<'a>) -> Vec<Item<'a>> {
    let (field, sides) = (Field::stored_as(name), [*from, *to]);
    let shape = field.map(|field| field.shape);
    let id = |text: &Option<Cow<'_, str>>| match shape? {
        Shape::Named | Shape::NamedList => Some(id_of_name(text.as_ref()?).to_string()),
        Shape::User | Shape::Date => text.as_deref().map(Into::into),
        Shape::Text | Shape::Labels => None,
    };
    let item = |[from, to]: [Option<Cow<'a, str>>; 2]| Item {
        field: field.map_or(name, |field| field.logged),
        fieldtype: if field.is_some() { "jira" } else { "custom" },
        field_id: field.map_or(name, |field| field.id),
        from: id(&from),
        to: id(&to),
        from_string: from,
        to_string: to,
    };
    match shape {
        None if !is_custom(name) => Vec::new(),
        Some(Shape::Labels) => {
            vec![item(sides.map(|side| Some(value::texts(side).join(" ").into())))]
        }
        // One item for each that was removed or added.
        Some(Shape::NamedList) => {
            let [before, after] = sides.map(value::texts);
            let removed = before
                .iter()
                .filter(|one| !after.contains(one))
                .map(|one| [Some(one.clone()), None]);
            let added = after
                .iter()
                .filter(|one| !before.contains(one))
                .map(|one| [None, Some(one.clone())]);
            removed.chain(added).map(item).collect()
        }
        _ => vec![item(sides.map(text_of))],
    }
}

/// When it got the resolution that it has.
pub(super) fn resolved_at<'a>(issue: &VisibleRecord<'a>, source: &Source<'a>) -> Option<Instant> {
    resolution(issue)?;
    let field = text_of(issue.fields.get("resolution")).map_or("status", |_| "resolution");
    let edits = source.view.edits(issue, source.gate);
    let resolving =
        edits.iter().rfind(|edit| edit.changes.iter().any(|change| change.name == field));
    Some(resolving.map_or(issue.created, |edit| edit.at))
}
