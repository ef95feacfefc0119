//! Guesses where a tool's replies keep their records, and a record its id, time and audience.

use std::collections::{BTreeSet, VecDeque};

use asof_gateway::payloads;
use asof_policies::{DayEdge, Instant, Tz};
use asof_sim_services::value;
use serde_json::Value;

/// Each list has the likeliest first. The time of the last change is the safer one for a horizon.
const IDS: [&str; 9] = ["key", "id", "identifier", "uuid", "number", "sha", "hash", "path", "name"];
const TIMES: [&str; 6] = ["updated", "modified", "timestamp", "created", "date", "time"];
const AUDIENCES: [&str; 4] = ["visible", "watchers", "participants", "recipients"];
const DEEPEST: usize = 3;

pub(super) struct Shape {
    pub(super) records: String,
    pub(super) is_single: bool,
    pub(super) id: String,
    pub(super) timestamp: Option<String>,
    pub(super) visible_to: Option<String>,
    pub(super) ids: BTreeSet<String>,
}

impl Shape {
    pub(super) fn of(replies: &[&Value]) -> Option<Self> {
        let payloads: Vec<_> = replies.iter().flat_map(|reply| payloads(reply)).collect();
        let (records, first) = payloads
            .iter()
            .flat_map(parts)
            .find(|(_, part)| id_of(first_record(part)).is_some())?;
        let id = id_of(first_record(first))?;
        let found = payloads.iter().filter_map(|payload| payload.pointer(&records));
        let all: Vec<_> = found
            .flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice))
            .collect();
        // A pointer that misses in one record would withhold it.
        let in_all = |names: &[&str], holds: &dyn Fn(&Value) -> bool| {
            let fields = parts(first_record(first));
            let named = names.iter().flat_map(|name| {
                fields.iter().filter(move |(pointer, _)| last_step(pointer).contains(name))
            });
            named
                .map(|(pointer, _)| pointer.clone())
                .find(|pointer| all.iter().all(|one| one.pointer(pointer).is_some_and(holds)))
        };
        let is_time = |field: &Value| {
            field.as_str().is_some_and(|text| Instant::parse(text, Tz::UTC, DayEdge::End).is_ok())
        };
        Some(Self {
            is_single: !first.is_array(),
            timestamp: in_all(&TIMES, &is_time),
            visible_to: in_all(&AUDIENCES, &Value::is_array),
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
    parts(arguments).into_iter().find(|(_, part)| fits(part)).map(|(pointer, _)| pointer)
}

/// The same, within the items of a list of objects.
pub(super) fn pointer_in_list(arguments: &Value, wanted: &dyn Fn(&str) -> bool) -> Option<String> {
    parts(arguments)
        .into_iter()
        .find_map(|(list, part)| Some(format!("{list}/*{}", pointer_to(part.get(0)?, wanted)?)))
}

fn first_record(part: &Value) -> &Value {
    part.get(0).unwrap_or(part)
}

fn id_of(record: &Value) -> Option<String> {
    let fields = || {
        record
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, field)| field.is_string() || field.is_number())
    };
    IDS.iter()
        .find_map(|id| fields().find(|(name, _)| name.eq_ignore_ascii_case(id)))
        .map(|(name, _)| format!("/{name}"))
}

fn last_step(pointer: &str) -> String {
    pointer.rsplit('/').next().unwrap_or_default().to_lowercase()
}

/// The value and its fields, each with its pointer, the shallowest first.
fn parts(value: &Value) -> Vec<(String, &Value)> {
    let (mut found, mut queue) = (Vec::new(), VecDeque::from([(String::new(), value, 0)]));
    while let Some((pointer, part, depth)) = queue.pop_front() {
        for (name, field) in part.as_object().filter(|_| depth < DEEPEST).into_iter().flatten() {
            queue.push_back((
                format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")),
                field,
                depth + 1,
            ));
        }
        found.push((pointer, part));
    }
    found
}
