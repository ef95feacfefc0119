//! An issue's changelog, up to the as-of time.

use std::borrow::Cow;

use asof_data::{Event, value};
use asof_formats::jira::{Field, Shape};
use asof_policies::{Instant, folded};
use asof_sim_services::{FieldChange, NEW_ID_PREFIX, VisibleRecord};
use serde::Serialize;

use super::{
    comments::Comment,
    fields::{is_custom, resolution},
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
        let mut histories = Vec::from_iter(
            edits.map(|edit| (edit.at, Vec::from_iter(edit.changes.iter().flat_map(items)))),
        );
        let written = histories.last_mut().filter(|(at, _)| *at == issue.updated);
        let steps = steps_of_run(issue, written.map_or(&mut Vec::new(), |(_, items)| items));
        histories.extend(steps);
        histories.sort_by_key(|(at, _)| *at);
        let history = |((at, items), number): ((Instant, _), usize)| Self {
            id: Comment::id_at(issue.id, number).to_string(),
            author: authors.get(&at).map(|actor| User::new(actor)),
            created: time(at, source.zone()),
            items,
        };
        histories.into_iter().filter(|(_, items)| !items.is_empty()).zip(0..).map(history).collect()
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = Cow<'a, str>> {
        self.items.iter().flat_map(|item| [&item.from_string, &item.to_string]).flatten().cloned()
    }
}

impl<'a> Item<'a> {
    fn new(name: &'a str, [from, to]: [Option<Cow<'a, str>>; 2]) -> Self {
        let field = Field::stored_as(name);
        let id = |text: &Option<Cow<'_, str>>| match field?.shape {
            Shape::Named | Shape::NamedList => Some(id_of_name(text.as_ref()?).to_string()),
            Shape::User | Shape::Date => text.as_deref().map(Into::into),
            Shape::Text | Shape::Labels => None,
        };
        Self {
            field: field.map_or(name, |field| field.logged),
            fieldtype: if field.is_some() { "jira" } else { "custom" },
            field_id: field.map_or(name, |field| field.id),
            from: id(&from),
            to: id(&to),
            from_string: from,
            to_string: to,
        }
    }
}

/// Each transition and assignment of the run, from their events. They are taken out of `written`,
/// which has only where the run's writes began and ended.
fn steps_of_run<'a>(
    issue: &VisibleRecord<'a>,
    written: &mut Vec<Item<'a>>,
) -> Vec<(Instant, Vec<Item<'a>>)> {
    let mut steps = Vec::new();
    for (kind, name) in [("ticket_transitioned", "status"), ("ticket_assigned", "assignee")] {
        let events =
            issue.events.iter().filter(|e| &*e.kind == kind && e.id.starts_with(NEW_ID_PREFIX));
        let mut values = Vec::from_iter(events.filter_map(|event| {
            Some((event.at, Some(Cow::Owned(text_of(event.facts.get(name))?.into_owned()))))
        }));
        if values.is_empty() {
            continue;
        }
        let current = text_of(issue.fields.get(name));
        let mut from = match written.iter().position(|item| item.field_id == name) {
            Some(place) => written.remove(place).from_string,
            // No state of a new issue is kept but its last.
            None => current.clone().filter(|_| issue.events.iter().all(|e| !is_created_by_run(e))),
        };
        values.push((issue.updated, current));
        for (at, to) in values {
            if from.as_deref().map(folded) != to.as_deref().map(folded) {
                steps.push((at, vec![Item::new(name, [from, to.clone()])]));
            }
            from = to;
        }
    }
    steps
}

fn is_created_by_run(event: &Event) -> bool {
    &*event.kind == "ticket_created" && event.id.starts_with(NEW_ID_PREFIX)
}

fn items<'a>(FieldChange { name, from, to }: &FieldChange<'a>) -> Vec<Item<'a>> {
    let (shape, sides) = (Field::stored_as(name).map(|field| field.shape), [*from, *to]);
    let item = |sides| Item::new(name, sides);
    match shape {
        None if !is_custom(name) => Vec::new(),
        Some(Shape::Labels) => {
            vec![item(sides.map(|side| Some(value::texts(side).join(" ").into())))]
        }
        // One item for each that was removed or added.
        Some(Shape::NamedList) => {
            let [before, after] = sides.map(value::texts);
            let only = |side: &[Cow<'a, str>], other: &[_]| {
                Vec::from_iter(side.iter().filter(|one| !other.contains(*one)).cloned())
            };
            let removed = only(&before, &after).into_iter().map(|one| [Some(one), None]);
            let added = only(&after, &before).into_iter().map(|one| [None, Some(one)]);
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
