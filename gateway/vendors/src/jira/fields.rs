//! What a record gives Jira's fields.

use std::{borrow::Cow, sync::LazyLock};

use asof_formats::jira::{FIELDS, Field, Shape};
use asof_sim_services::VisibleRecord;
use asof_trace::{Code, Refusal};
use serde_json::Value;

use super::values::Category;
use crate::source::{Source, text_of};

/// The system fields that follow from the rest of a record: the id, the label, the type and the clause.
pub(super) const DERIVED: [[&str; 4]; 6] = [
    ["project", "Project", "project", "project"],
    ["creator", "Creator", "user", "creator"],
    ["created", "Created", "datetime", "created"],
    ["updated", "Updated", "datetime", "updated"],
    ["resolutiondate", "Resolved", "datetime", "resolved"],
    ["comment", "Comment", "comments-page", "comment"],
];

/// What an issue has in a system field.
pub(super) fn value_of<'a>(field: &Field, issue: &VisibleRecord<'a>) -> Option<&'a Value> {
    match field.shape {
        // A world's own records may call a text by Jira's name for it.
        Shape::Text => issue.fields.get(field.stored).or_else(|| issue.fields.get(field.id)),
        _ if field.id == "resolution" => resolution(issue),
        _ => issue.fields.get(field.stored),
    }
}

/// Who created it, which a later change of the reporter leaves as it is.
pub(super) fn creator<'a>(issue: &VisibleRecord<'a>, source: &Source<'a>) -> Option<Cow<'a, str>> {
    if ["creator", "reporter"].iter().any(|name| source.view.hides(source.subsystem, name)) {
        return text_of(issue.fields.get("creator"));
    }
    let by_event = || {
        let event = issue.events.iter().find(|event| &*event.kind == "ticket_created")?;
        Some(event.actors.first()?.to_string().into())
    };
    let first_reporter = || {
        let edits = source.view.edits(issue, source.gate);
        let first = edits.iter().flat_map(|edit| &edit.changes).find(|one| one.name == "reporter");
        text_of(first.and_then(|change| change.from).or(issue.fields.get("reporter")))
    };
    text_of(issue.fields.get("creator")).or_else(by_event).or_else(first_reporter)
}

/// That of its status. A status with a name of the site's own is done if the issue is resolved.
pub(super) fn category(issue: &VisibleRecord<'_>) -> Option<Category> {
    Some(match Category::of(&text_of(issue.fields.get("status"))?) {
        Category::UNKNOWN if text_of(issue.fields.get("resolution")).is_some() => Category::DONE,
        category => category,
    })
}

/// Jira's workflows resolve an issue as they close it, so a closed one with none stored has `Done`.
pub(super) fn resolution<'a>(issue: &VisibleRecord<'a>) -> Option<&'a Value> {
    static DONE: LazyLock<Value> = LazyLock::new(|| "Done".into());
    let stored = issue.fields.get("resolution").filter(|one| text_of(Some(one)).is_some());
    stored.or_else(|| {
        let status = text_of(issue.fields.get("status"))?;
        (Category::of(&status) == Category::DONE).then(|| &*DONE)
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
