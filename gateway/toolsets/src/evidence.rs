//! What a coded tool's reply showed the agent, of the records that its code read as the actor.

use std::{borrow::Cow, collections::BTreeMap};

use asof_data::value;
use asof_policies::ArtifactId;
use asof_sim_services::VisibleRecord;
use asof_trace::{Call, Detail, ShownRecord};
use serde_json::{Map, Value};

/// A record that a tool read as the actor.
pub(crate) struct ReadRecord {
    shown: ShownRecord,
    fields: Map<String, Value>,
    /// The code asked for it by its id, and did not only find it among others.
    pub(crate) was_fetched: bool,
    /// Under `--gate monitor`: it is hidden, was read at a revision from after the as-of time, or with
    /// hidden fields.
    is_hidden: bool,
    is_later_revision: bool,
    has_hidden_fields: bool,
}

impl ReadRecord {
    pub(crate) fn of(record: &VisibleRecord<'_>) -> Self {
        let revision = (record.updated != record.created).then_some(record.updated);
        Self {
            shown: ShownRecord {
                created: Some(record.created),
                revision,
                ..ShownRecord::undated(
                    record.id.clone(),
                    Detail::Whole,
                    Some(record.subsystem.clone()),
                )
            },
            fields: record
                .fields
                .iter()
                .map(|(name, value)| (name.to_owned(), value.clone()))
                .collect(),
            was_fetched: false,
            is_hidden: record.denial.is_some(),
            is_later_revision: record.is_later_revision,
            has_hidden_fields: record.has_hidden_fields,
        }
    }
}

/// Whether the id stands in any of the texts.
pub(crate) fn names(texts: &[Cow<'_, str>], id: &str) -> bool {
    texts.iter().any(|text| value::mentions(text, id))
}

/// A record counts as fetched if its id is among the texts `asked_for` or the reply holds it whole, and as a hit if
/// the reply only names it.
pub(crate) fn note_shown(
    read: BTreeMap<ArtifactId, ReadRecord>,
    asked_for: &[Cow<'_, str>],
    reply: &Value,
    call: &mut Call,
) {
    let mut parts = ReplyParts::default();
    parts.add(reply);
    for (id, record) in read {
        // Whatever the reply shows of it, the reply may rest on it.
        let leaked = |is: bool| is.then(|| id.clone());
        call.leaked.extend(leaked(record.is_hidden && call.denial.is_none()));
        call.outcome.hidden_fields.extend(leaked(record.has_hidden_fields && !record.is_hidden));
        call.outcome.later_revisions.extend(leaked(record.is_later_revision && !record.is_hidden));

        let holds_it_whole = |object: &&Map<String, Value>| {
            record.fields.iter().all(|(name, field)| {
                object.get(name).is_some_and(|given| value::same(given, field))
            })
        };
        let objects = parts.objects_by_text.get(&*id);
        let is_named = objects.is_some() || value::mentions(&parts.text, &id);
        // Code that lists records and picks among them has answered about one only if its reply shows that.
        let is_answered = || {
            let fields = value::texts(record.fields.values());
            record.was_fetched
                || is_named
                || fields.iter().any(|text| value::mentions(&parts.text, text))
        };
        let detail = match objects {
            Some(objects) if objects.iter().any(holds_it_whole) => Detail::Whole,
            _ if names(asked_for, &id) && is_answered() => Detail::Whole,
            _ if is_named => Detail::Hit,
            _ => continue,
        };
        call.outcome.shown.push(ShownRecord { detail, ..record.shown });
    }
}

#[derive(Default)]
struct ReplyParts<'a> {
    /// The objects that have this text as a field, or that stand under it as their key.
    objects_by_text: BTreeMap<&'a str, Vec<&'a Map<String, Value>>>,
    /// Every text and key, each on a line.
    text: String,
}

impl<'a> ReplyParts<'a> {
    fn add(&mut self, part: &'a Value) {
        match part {
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(object) => {
                for (key, field) in object {
                    self.text.extend([key, "\n"]);
                    match field {
                        Value::String(text) => {
                            self.objects_by_text.entry(text).or_default().push(object)
                        }
                        Value::Object(inner) => {
                            self.objects_by_text.entry(key).or_default().push(inner)
                        }
                        _ => {}
                    }
                    self.add(field);
                }
            }
            scalar => self.text.extend([value::text(scalar).as_deref().unwrap_or_default(), "\n"]),
        }
    }
}

#[cfg(test)]
mod tests {
    use asof_policies::Instant;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_is_fetched_if_it_was_asked_for_or_given_whole() {
        for (argument, reply, detail) in [
            ("O-1", json!("paid"), Some(Detail::Whole)),
            ("x", json!([{"order": "O-1", "total": 5, "more": 1}]), Some(Detail::Whole)),
            ("x", json!({"O-1": {"total": 5}}), Some(Detail::Whole)),
            ("x", json!([{"id": "O-1", "total": 6}]), Some(Detail::Hit)),
            ("all of O-1", json!({"orders": []}), None),
            ("all of O-1", json!("the total is 5"), Some(Detail::Whole)),
            ("x", json!("see O-1."), Some(Detail::Hit)),
            ("O-10", json!([{"id": "O-10", "total": 5}]), None),
        ] {
            let shown = ShownRecord::undated("O-1".into(), Detail::Whole, None);
            let record = ReadRecord {
                shown,
                fields: Map::from_iter([("total".into(), json!(5))]),
                was_fetched: argument == "O-1",
                is_hidden: false,
                is_later_revision: false,
                has_hidden_fields: false,
            };
            let mut call = Call::new("tool".into(), Value::Null, Instant::MIN);
            note_shown([("O-1".into(), record)].into(), &[argument.into()], &reply, &mut call);
            assert_eq!(call.outcome.shown.first().map(|record| record.detail), detail, "{reply}");
        }
    }
}
