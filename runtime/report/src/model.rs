//! A request to a model, as the reports show it.

use asof_dialects::{Api, Part};
use asof_trace::{Body, Entry, ModelCall};
use serde_json::Value;

/// What the request tells the model. Empty if it is no conversation.
pub(crate) fn asked(call: &ModelCall) -> Vec<Part<'_>> {
    Api::of(&call.path).and_then(|api| api.asked(&call.request)).unwrap_or_default()
}

pub(crate) fn said(call: &ModelCall) -> Vec<Part<'_>> {
    Api::of(&call.path).and_then(|api| api.said(&call.reply)).unwrap_or_default()
}

/// The parts that follow the model's own last words. Those before them, an earlier entry has shown.
pub(crate) fn newly_asked(call: &ModelCall) -> Vec<Part<'_>> {
    let mut parts = asked(call);
    let is_models = |part: &Part<'_>| {
        matches!(part, Part::Call(_) | Part::Reasoning(_) | Part::Text { role: "assistant", .. })
    };
    parts.split_off(parts.iter().rposition(is_models).map_or(0, |last| last + 1))
}

/// Who says a part, and what.
pub(crate) fn spelled<'a>(part: &'a Part<'_>) -> (&'a str, String) {
    match part {
        Part::Text { role, text } => (role, (*text).into()),
        Part::Reasoning(text) => ("reasoning", (*text).into()),
        Part::Call(call) => ("call", format!("{} {}", call.name, call.arguments)),
        Part::Result { content, .. } => ("result", Part::result_text(content).into()),
        Part::Other(other) => {
            ("other", other.get("type").and_then(Value::as_str).unwrap_or("?").into())
        }
    }
}

pub(crate) fn of_entry(entry: &Entry) -> Option<&ModelCall> {
    if let Body::Model(call) = &entry.body { Some(call) } else { None }
}
