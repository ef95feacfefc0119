//! Text with `{placeholders}`.
//!
//! A template is filled in one pass, so braces in a value stay text.

use std::sync::LazyLock;

use asof_data::value;
use regex::{Captures, Regex};
use serde_json::{Map, Value};

#[expect(clippy::expect_used, reason = "the pattern is a constant")]
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([\w.\[\]-]+)\}").expect("a valid pattern"));

pub fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.find_iter(template).map(|found| found.as_str().trim_matches(['{', '}']))
}

/// A placeholder with no value becomes empty.
pub fn fill_text(template: &str, lookup: &dyn Fn(&str) -> Option<Value>) -> String {
    let text = |name: &Captures<'_>| value::texts(&lookup(&name[1])).join(", ");
    PLACEHOLDER.replace_all(template, text).into_owned()
}

/// A string that is one placeholder keeps its value's type, and is left out if it has no value.
pub fn fill(template: &Value, lookup: &dyn Fn(&str) -> Option<Value>) -> Option<Value> {
    match template {
        Value::String(text) => match placeholders(text).next() {
            Some(name) if name.len() + 2 == text.len() => lookup(name),
            _ => Some(fill_text(text, lookup).into()),
        },
        Value::Array(items) => Some(items.iter().filter_map(|item| fill(item, lookup)).collect()),
        Value::Object(fields) => Some(fill_fields(fields, lookup).into()),
        literal => Some(literal.clone()),
    }
}

pub fn fill_fields(
    templates: &Map<String, Value>,
    lookup: &dyn Fn(&str) -> Option<Value>,
) -> Map<String, Value> {
    let filled = |(name, template): (&String, _)| Some((name.clone(), fill(template, lookup)?));
    templates.iter().filter_map(filled).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_keep_their_type_and_are_never_filled_again() {
        let values = json!({"n": 3, "text": "{n}", "to": ["a", "b"]});
        let template = json!({"a": "{n}", "b": "say {text} to {to}", "c": "{missing}", "d": "{ }"});
        let filled = fill(&template, &|name| values.get(name).cloned());
        assert_eq!(filled, Some(json!({"a": 3, "b": "say {n} to a, b", "d": "{ }"})));
    }
}
