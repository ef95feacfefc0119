//! Jira issues as its REST API gives them. A changelog becomes revisions and events.

mod document;
mod fields;
mod history;
mod pages;
mod people;

use std::{collections::BTreeMap, path::Path};

use asof_policies::{DayEdge, Instant, Tz, folded};
use serde_json::{Value, json};

use self::{
    fields::{FIELDS, SECURITY, Side},
    history::History,
    pages::{Issue, count},
    people::{People, text},
};
use super::{Refusal, draft::Draft, input::place_of, record::Record};

/// The changes that are events too: the field, and the event's type.
const EVENTS: [(&str, &str); 3] = [
    ("status", "ticket_transitioned"),
    ("assignee", "ticket_assigned"),
    ("resolution", "ticket_resolved"),
];

pub(super) fn read(
    source: &Path,
    subsystem: &str,
    audiences: &[(String, String)],
    draft: &mut Draft<'_>,
) -> Result<(), Refusal> {
    let issues = pages::read(source, draft)?;
    let people = People::of(&issues, draft);
    let mut members: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, list) in audiences {
        let list = draft.audience(list, &place_of(source));
        members.entry(folded(name)).or_default().extend(list);
    }
    let site = Site { subsystem, people, members, zone: draft.zone.unwrap_or_default() };
    draft.remark("Project permissions are not in an export, so whoever reads the subsystem sees every project");
    draft.remark("Custom fields, sprints, links, attachments and work logs are left out");
    for issue in issues {
        if let Err(cause) = site.add(&issue, draft) {
            let hint = "export it with `fields=*all&expand=changelog`";
            draft.problems.error(&issue.place, format!("in `{}`, {cause}", issue.key), hint);
        }
    }
    Ok(())
}

struct Site<'a> {
    subsystem: &'a str,
    people: People,
    /// Of each security level, group or project role, by its name in lower case.
    members: BTreeMap<String, Vec<String>>,
    zone: Tz,
}

impl Site<'_> {
    fn add(&self, issue: &Issue, draft: &mut Draft<'_>) -> Result<(), String> {
        let history = History::of(issue, self.zone)?;
        let (key, created) = (&issue.key, history.created);
        match issue.total {
            _ if history.is_complete => {}
            Some(_) => draft.caveat(
                "Issues whose changelog is truncated show a field only from a change that sets \
                 it, or from their last update; add the pages of issue/KEY/changelog",
                key,
            ),
            None => draft.caveat(
                "Issues with no changelog have no fields until their last update; export with \
                 expand=changelog",
                key,
            ),
        }
        let mut record = Record::new(key.clone(), self.subsystem, created, &issue.place);
        let (mut first, mut was_secured) = (json!({}), false);
        for (name, values) in history.fields(&self.people) {
            for (at, value) in values {
                if at <= created {
                    first[name] = value.clone();
                }
                if name == SECURITY {
                    was_secured |= !value.is_null();
                    record.set(at, "visible_to", value.as_str().map(|level| self.audience(level)));
                } else {
                    record.set(at, name, value);
                }
            }
        }
        if was_secured {
            let caveat = "While an issue has a security level, only `auditor` and those whom \
                          --audience gives for that level see it";
            draft.caveat(caveat, key);
        }
        let creator = self.people.actor(&issue.fields["creator"]).or(first["reporter"].as_str());
        record.happen(
            "created",
            "ticket_created",
            created,
            creator,
            json!({"title": first["title"]}),
        );
        self.changes(&history, &mut record, draft);

        let page = &issue.fields["comment"];
        let comments = page["comments"].as_array().map_or(&[][..], Vec::as_slice);
        if count(&page["total"]).is_none_or(|total| total > comments.len() as u64) {
            draft.caveat("Issues whose comments are not all in the export lack the rest", key);
        }
        for (comment, number) in comments.iter().zip(1..) {
            self.comment(comment, number, was_secured, &mut record, draft)?;
        }
        draft.add(record);
        Ok(())
    }

    fn audience(&self, name: &str) -> Vec<String> {
        self.members.get(&folded(name)).cloned().unwrap_or_default()
    }

    fn changes(&self, history: &History<'_>, record: &mut Record, draft: &mut Draft<'_>) {
        let items = history.changes.iter().flat_map(|c| c.items.iter().map(move |item| (c, item)));
        if items.clone().any(|(_, item)| item["field"] == "Key") {
            draft.caveat("Issues that were moved have today's key at all times", &record.id);
        }
        for (name, kind) in EVENTS {
            let Some(field) = FIELDS.iter().find(|field| field.name == name) else { continue };
            let items = items.clone().filter(|(_, item)| field.is_changed_by(item));
            for ((change, item), number) in items.zip(1..) {
                let [from, to] =
                    [Side::From, Side::To].map(|s| field.at(s, item, &Value::Null, &self.people));
                if !to.is_null() {
                    let author = self.people.actor(change.author);
                    let facts = json!({"from": from, "to": to});
                    record.happen(&format!("{name}-{number}"), kind, change.at, author, facts);
                }
            }
        }
    }

    /// Each comment is a field of its own, for a list would be repeated whole in every revision.
    /// A restricted one is a record of its own, and leaves no trace in the issue.
    fn comment(
        &self,
        comment: &Value,
        number: u64,
        was_secured: bool,
        issue: &mut Record,
        draft: &mut Draft<'_>,
    ) -> Result<(), String> {
        let time = |name: &str| {
            instant(&comment[name], self.zone)
                .map_err(|cause| format!("a comment's `{name}` {cause}"))
        };
        let created = time("created")?.max(issue.created);
        let updated = if comment["updated"].is_null() { created } else { time("updated")? };
        let id = count(&comment["id"]).unwrap_or(number);
        let (mark, author) = (format!("comment-{id}"), self.people.actor(&comment["author"]));
        let body = document::plain(&comment["body"], &self.people);
        let name = format!("{}-{mark}", issue.id);
        if updated > created {
            draft.caveat("Edited comments have no text until their last edit", &name);
        }
        let Some(group) = restriction(comment) else {
            let field = format!("comment_{id}");
            issue.set(created, &field, json!({"author": author, "at": created}));
            let whole = json!({"author": author, "at": created, "text": body});
            issue.set(updated.max(created), &field, whole);
            issue.happen(&mark, "ticket_commented", created, author, json!({}));
            return Ok(());
        };
        let caveat = "Restricted comments are records of their own, seen by their authors and by \
                      those whom --audience gives for their group or role";
        draft.caveat(caveat, &format!("{name} ({group})"));
        // The group's members need not be in the issue's security level.
        let mut audience = if was_secured { Vec::new() } else { self.audience(group) };
        audience.extend(author.map(str::to_owned));
        let mut record = Record::new(name, self.subsystem, created, &issue.place);
        record.set(created, "ticket", &*issue.id);
        record.set(created, "author", author);
        record.set(created, "visible_to", audience);
        record.set(updated, "text", body);
        record.happen("created", "ticket_commented", created, author, json!({}));
        draft.add(record);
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
    let is = |value: &Value, word| crate::value::text(value).is_some_and(|text| text == word);
    let is_internal = is(&comment["jsdPublic"], "false")
        || properties
            .any(|p| p["key"] == "sd.public.comment" && is(&p["value"]["internal"], "true"));
    is_internal.then_some("internal")
}

/// The cause of a failure follows the name of the field.
fn instant(value: &Value, zone: Tz) -> Result<Instant, String> {
    let text = crate::value::text(value).ok_or("is missing")?;
    Instant::parse(&text, zone, DayEdge::End).map_err(|cause| format!("is unreadable: {cause}"))
}
