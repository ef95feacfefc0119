//! Jira issues as its REST API gives them. A changelog becomes revisions and events.

mod fields;
mod history;
mod issue;
mod pages;
mod people;
mod rich_text;
mod scalars;
mod separate;

use std::{collections::BTreeMap, path::Path};

use asof_data::value;
use asof_formats::jira::{Field, SECURITY};
use asof_policies::{Tz, folded};
use serde_json::{Value, json};

use self::{
    fields::{ChangeSide, TrackedField},
    history::IssueHistory,
    issue::Issue,
    people::People,
    scalars::{count, instant, text},
};
use crate::{error::ImportError, input::place_of, pending::PendingImport, record::ImportedRecord};

/// The changes that are events too: the field, and the event's type.
const EVENTS: [(&str, &str); 3] = [
    ("status", "ticket_transitioned"),
    ("assignee", "ticket_assigned"),
    ("resolution", "ticket_resolved"),
];

pub(crate) fn read(
    source: &Path,
    subsystem: &str,
    audiences: &[(String, String)],
    pending: &mut PendingImport<'_>,
) -> Result<(), ImportError> {
    let issues = pages::read(source, pending)?;
    let people = People::of(&issues, pending);
    let mut members: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, list) in audiences {
        let list = pending.audience(list, &place_of(source));
        members.entry(folded(name)).or_default().extend(list);
    }
    let converter =
        IssueConverter { subsystem, people, members, zone: pending.zone.unwrap_or_default() };
    pending.general_caveat("Project permissions are not in an export, so whoever reads the subsystem sees every project");
    pending.general_caveat("Custom fields, sprints, links, attachments and work logs are left out");
    for issue in issues {
        if let Err(cause) = converter.add(&issue, pending) {
            let hint = "export it with `fields=*all&expand=changelog`";
            pending.problems.error(&issue.place, format!("in `{}`, {cause}", issue.key), hint);
        }
    }
    Ok(())
}

/// Turns the issues of one export into records.
struct IssueConverter<'a> {
    subsystem: &'a str,
    people: People,
    /// Of each security level, group or project role, by its name in lower case.
    members: BTreeMap<String, Vec<String>>,
    zone: Tz,
}

impl IssueConverter<'_> {
    fn add(&self, issue: &Issue, pending: &mut PendingImport<'_>) -> Result<(), String> {
        let history = IssueHistory::of(issue, self.zone)?;
        let (key, created) = (&issue.key, history.created);
        match issue.total {
            _ if history.is_complete => {}
            Some(_) => pending.caveat(
                "Issues whose changelog is truncated show a field only from a change that sets \
                 it, or from their last update; add the pages of issue/KEY/changelog",
                key,
            ),
            None => pending.caveat(
                "Issues with no changelog have no fields until their last update; export with \
                 expand=changelog",
                key,
            ),
        }
        let mut record = ImportedRecord::new(key.clone(), self.subsystem, created, &issue.place);
        let (mut first, mut was_secured) = (json!({}), false);
        for (name, values) in history.fields(&self.people) {
            for (at, value) in values {
                if at <= created {
                    first[name] = value.clone();
                }
                if name == SECURITY.stored {
                    was_secured |= !value.is_null();
                    record.set(at, name, value.as_str().map(|level| self.audience(level)));
                } else {
                    record.set(at, name, value);
                }
            }
        }
        if was_secured {
            let caveat = "While an issue has a security level, only `auditor` and those whom \
                          --audience gives for that level see it";
            pending.caveat(caveat, key);
        }
        let creator = self.people.actor(&issue.fields["creator"]).or(first["reporter"].as_str());
        record.add_event(
            "created",
            "ticket_created",
            created,
            creator,
            json!({"title": first["title"]}),
        );
        self.changes(&history, &mut record, pending);

        let page = &issue.fields["comment"];
        let comments = page["comments"].as_array().map_or(&[][..], Vec::as_slice);
        if count(&page["total"]).is_none_or(|total| total > comments.len() as u64) {
            pending.caveat("Issues whose comments are not all in the export lack the rest; add the pages of issue/KEY/comment", key);
        }
        for (comment, number) in comments.iter().zip(1..) {
            self.comment(comment, number, was_secured, &mut record, pending)?;
        }
        pending.add(record);
        Ok(())
    }

    fn audience(&self, name: &str) -> Vec<String> {
        self.members.get(&folded(name)).cloned().unwrap_or_default()
    }

    /// Adds an event for each change of a field in [`EVENTS`].
    fn changes(
        &self,
        history: &IssueHistory<'_>,
        record: &mut ImportedRecord,
        pending: &mut PendingImport<'_>,
    ) {
        let items = history.changes.iter().flat_map(|c| c.items.iter().map(move |item| (c, item)));
        if items.clone().any(|(_, item)| item["field"] == "Key") {
            pending.caveat("Issues that were moved have today's key at all times", &record.id);
        }
        for (name, kind) in EVENTS {
            let Some(field) = Field::by_id(name).map(TrackedField) else { continue };
            let items = items.clone().filter(|(_, item)| field.is_changed_by(item));
            for ((change, item), number) in items.zip(1..) {
                let [from, to] = [ChangeSide::From, ChangeSide::To]
                    .map(|s| field.at(s, item, &Value::Null, &self.people));
                if !to.is_null() {
                    let author = self.people.actor(change.author);
                    let facts = json!({"from": from, "to": to});
                    record.add_event(&format!("{name}-{number}"), kind, change.at, author, facts);
                }
            }
        }
    }

    /// Adds a comment as a field of its own, because a list would be repeated in every revision. A
    /// restricted comment becomes a separate record, which the issue does not mention.
    fn comment(
        &self,
        comment: &Value,
        number: u64,
        was_secured: bool,
        issue: &mut ImportedRecord,
        pending: &mut PendingImport<'_>,
    ) -> Result<(), String> {
        let time = |name: &str| {
            instant(&comment[name], self.zone)
                .map_err(|cause| format!("a comment's `{name}` {cause}"))
        };
        let created = time("created")?.max(issue.created);
        let updated = if comment["updated"].is_null() { created } else { time("updated")? };
        let id = count(&comment["id"]).unwrap_or(number);
        let (mark, author) = (format!("comment-{id}"), self.people.actor(&comment["author"]));
        let body = rich_text::plain(&comment["body"], &self.people);
        let name = format!("{}-{mark}", issue.id);
        if updated > created {
            pending.caveat("Edited comments have no text until their last edit", &name);
        }
        let Some(group) = restriction(comment) else {
            let field = format!("comment_{id}");
            issue.set(created, &field, json!({"author": author, "at": created}));
            let whole = json!({"author": author, "at": created, "text": body});
            issue.set(updated.max(created), &field, whole);
            issue.add_event(&mark, "ticket_commented", created, author, json!({}));
            return Ok(());
        };
        let caveat = "Restricted comments are records of their own, seen by their authors and by \
                      those whom --audience gives for their group or role";
        pending.caveat(caveat, &format!("{name} ({group})"));
        // The group's members need not be in the issue's security level.
        let mut audience = if was_secured { Vec::new() } else { self.audience(group) };
        audience.extend(author.map(str::to_owned));
        let mut record = ImportedRecord::new(name, self.subsystem, created, &issue.place);
        record.set(created, "ticket", &*issue.id);
        record.set(created, "author", author);
        record.set(created, "visible_to", audience);
        record.set(updated, "text", body);
        record.add_event("created", "ticket_commented", created, author, json!({}));
        pending.add(record);
        Ok(())
    }
}

/// The group or project role that a comment is for, or `internal` for a service desk's own note.
fn restriction(comment: &Value) -> Option<&str> {
    let visibility = &comment["visibility"];
    if !visibility.is_null() {
        return text(&visibility["value"]).or(text(&visibility["identifier"])).or(Some("unknown"));
    }
    let mut properties = comment["properties"].as_array().into_iter().flatten();
    let is = |value: &Value, word| value::text(value).is_some_and(|text| text == word);
    let is_internal = is(&comment["jsdPublic"], "false")
        || properties
            .any(|p| p["key"] == "sd.public.comment" && is(&p["value"]["internal"], "true"));
    is_internal.then_some("internal")
}
