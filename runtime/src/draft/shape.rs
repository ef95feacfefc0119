//! Guesses where the records are in a tool's replies, and which fields hold a record's id, time and
//! audience.

use std::collections::{BTreeSet, VecDeque};

use asof_data::value;
use asof_policies::{DayEdge, Instant, Tz};
use serde_json::Value;

/// Field names to look for, the likeliest first. The time of the last change comes before the time
/// of creation, because it withholds more at the horizon.
const ID_FIELDS: [&str; 9] =
    ["key", "id", "identifier", "uuid", "number", "sha", "hash", "path", "name"];
const TIME_FIELDS: [&str; 6] = ["updated", "modified", "timestamp", "created", "date", "time"];
const AUDIENCE_FIELDS: [&str; 4] = ["visible", "watchers", "participants", "recipients"];
const PAGING_FIELDS: [&str; 5] = ["next", "cursor", "has_more", "hasmore", "islast"];
const MAX_FIELD_DEPTH: usize = 3;

/// JSON pointers to the records in a tool's replies and to their fields, and the ids found there.
pub(super) struct ReplyShape {
    pub(super) records: String,
    pub(super) is_single: bool,
    pub(super) id: String,
    pub(super) timestamp: Option<String>,
    pub(super) visible_to: Option<String>,
    /// The fields beside a list that lead to its next page.
    pub(super) keep: BTreeSet<String>,
    pub(super) ids: BTreeSet<String>,
}

impl ReplyShape {
    pub(super) fn of(payloads: &[Value]) -> Option<Self> {
        let (records, first) = payloads
            .iter()
            .flat_map(nested_values)
            .find(|(_, part)| id_of(first_record(part)).is_some())?;
        let id = id_of(first_record(first))?;
        let found = payloads.iter().filter_map(|payload| payload.pointer(&records));
        let all: Vec<_> = found
            .flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice))
            .collect();
        // A field must be in every record, since the gate withholds a record that lacks it.
        let in_all = |names: &[&str], holds: &dyn Fn(&Value) -> bool| {
            let fields = nested_values(first_record(first));
            let named = names.iter().flat_map(|name| {
                fields.iter().filter(move |(pointer, _)| last_segment(pointer).contains(name))
            });
            named
                .map(|(pointer, _)| pointer.clone())
                .find(|pointer| all.iter().all(|one| one.pointer(pointer).is_some_and(holds)))
        };
        let is_time = |field: &Value| {
            field.as_str().is_some_and(|text| Instant::parse(text, Tz::UTC, DayEdge::End).is_ok())
        };
        let leads_on = |(pointer, field): &(String, &Value)| {
            first.is_array()
                && !records.is_empty()
                && !(field.is_array() || field.is_object() || records.starts_with(pointer))
                && PAGING_FIELDS.iter().any(|name| last_segment(pointer).contains(name))
        };
        let paging = payloads.iter().flat_map(nested_values).filter(leads_on);
        Some(Self {
            keep: paging.map(|(pointer, _)| pointer).collect(),
            is_single: !first.is_array(),
            timestamp: in_all(&TIME_FIELDS, &is_time),
            visible_to: in_all(&AUDIENCE_FIELDS, &Value::is_array),
            ids: all
                .iter()
                .filter_map(|one| value::text(one.pointer(&id)?))
                .map(Into::into)
                .collect(),
            records,
            id,
        })
    }
}

/// The first argument that is, or lists only, values that are `wanted`.
pub(super) fn pointer_to(arguments: &Value, wanted: &dyn Fn(&str) -> bool) -> Option<String> {
    let fits = |part: &Value| {
        let texts = value::texts([part]);
        !first_record(part).is_object()
            && !texts.is_empty()
            && texts.iter().all(|text| wanted(text))
    };
    nested_values(arguments).into_iter().find(|(_, part)| fits(part)).map(|(pointer, _)| pointer)
}

/// Like [`pointer_to`], but looks inside the items of a list of objects.
pub(super) fn pointer_in_list(arguments: &Value, wanted: &dyn Fn(&str) -> bool) -> Option<String> {
    nested_values(arguments)
        .into_iter()
        .find_map(|(list, part)| Some(format!("{list}/*{}", pointer_to(part.get(0)?, wanted)?)))
}

fn first_record(part: &Value) -> &Value {
    part.get(0).unwrap_or(part)
}

fn id_of(record: &Value) -> Option<String> {
    let fields =
        record.as_object()?.iter().filter(|(_, field)| field.is_string() || field.is_number());
    let named = |id: &&str| fields.clone().find(|(name, _)| name.eq_ignore_ascii_case(id));
    ID_FIELDS.iter().find_map(named).map(|(name, _)| format!("/{name}"))
}

fn last_segment(pointer: &str) -> String {
    pointer.rsplit('/').next().unwrap_or_default().to_lowercase()
}

/// The value and its fields, each with its pointer, the shallowest first.
fn nested_values(value: &Value) -> Vec<(String, &Value)> {
    let (mut found, mut queue) = (Vec::new(), VecDeque::from([(String::new(), value, 0)]));
    while let Some((pointer, part, depth)) = queue.pop_front() {
        let fields = part.as_object().filter(|_| depth < MAX_FIELD_DEPTH);
        for (name, field) in fields.into_iter().flatten() {
            queue.push_back((value::pointer_to_field(&pointer, name), field, depth + 1));
        }
        found.push((pointer, part));
    }
    found
}
