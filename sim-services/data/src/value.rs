//! Users' own JSON values, read as text.

use std::{borrow::Cow, ops::Range};

use serde_json::{Map, Value};

use crate::{Comparable, number};

/// Records and arguments may nest this deep. A trace entry wraps them, and must still parse.
pub const MAX_DEPTH: usize = 32;

/// A string, number or boolean as text.
pub fn text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(Cow::Borrowed(text)),
        Value::Number(_) | Value::Bool(_) => Some(Cow::Owned(value.to_string())),
        _ => None,
    }
}

/// A program and its arguments: a list of words, and not an empty one.
pub fn command(value: &Value) -> Option<Vec<String>> {
    let words = value.as_array().filter(|words| !words.is_empty())?;
    words.iter().map(|word| Some(text(word)?.into())).collect()
}

/// Every string, number and boolean inside the values, at any depth. Keys are left out.
pub fn texts<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<Cow<'a, str>> {
    spelled_texts(values, Spelling::Written)
}

/// How a number is turned into text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    Written,
    /// As in a generated task: see [`number::canonical`].
    Canonical,
    /// Both of those, and without the `+` of an exponent, so that a search for any finds it.
    Every,
}

/// As [`texts`], with numbers in that spelling.
pub fn spelled_texts<'a>(
    values: impl IntoIterator<Item = &'a Value>,
    spelling: Spelling,
) -> Vec<Cow<'a, str>> {
    fn gather<'a>(value: &'a Value, spelling: Spelling, into: &mut Vec<Cow<'a, str>>) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| gather(item, spelling, into)),
            Value::Object(fields) => fields.values().for_each(|one| gather(one, spelling, into)),
            Value::Number(number) if spelling != Spelling::Written => {
                let written = number.as_str();
                let canonical = number::respelling(number).map(|other| other.to_string().into());
                if spelling == Spelling::Every || canonical.is_none() {
                    into.push(written.into());
                }
                if spelling == Spelling::Every && written.contains('+') {
                    into.push(written.replace('+', "").into());
                }
                into.extend(canonical);
            }
            scalar => into.extend(text(scalar)),
        }
    }
    let mut found = Vec::new();
    values.into_iter().for_each(|value| gather(value, spelling, &mut found));
    found
}

/// Every string, number, boolean and key inside the fields, at any depth.
pub fn texts_and_keys(fields: &Map<String, Value>) -> Vec<Cow<'_, str>> {
    let (mut found, mut left) = (texts(fields.values()), Vec::from_iter(fields.values()));
    found.extend(fields.keys().map(Cow::from));
    while let Some(value) = left.pop() {
        match value {
            Value::Array(items) => left.extend(items),
            Value::Object(inner) => {
                found.extend(inner.keys().map(Cow::from));
                left.extend(inner.values());
            }
            _ => {}
        }
    }
    found
}

/// What comes before and after the first step of `*` in a JSON pointer.
pub fn split_at_star(pointer: &str) -> Option<(&str, &str)> {
    let mut splits =
        pointer.match_indices("/*").map(|(at, _)| (&pointer[..at], &pointer[at + 2..]));
    splits.find(|(_, rest)| rest.is_empty() || rest.starts_with('/'))
}

pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The JSON pointer to the field `name` of what `pointer` leads to.
pub fn pointer_to_field(pointer: &str, name: &str) -> String {
    format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"))
}

/// Has `change` edit every string inside the value. Keys are left out.
pub fn edit_strings(value: &mut Value, change: &impl Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| edit_strings(field, change)),
        _ => {}
    }
}

/// Whether the parser gave up at its own limit on nesting, which lies beyond [`MAX_DEPTH`].
pub fn is_too_deep(cause: &serde_json::Error) -> bool {
    cause.to_string().starts_with("recursion limit exceeded")
}

/// Equality as a person would judge it: see [`Comparable`].
pub fn alike(a: &Value, b: &Value) -> bool {
    Comparable::of(a).equals(&Comparable::of(b))
}

/// Equality in all but the spelling of a number.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => number::equal(a, b),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, x)| b.get(key).is_some_and(|y| same(x, y)))
        }
        _ => a == b,
    }
}

/// Whether `text` holds `id` whole, so that `ESC-10` is not found in `ESC-101`.
pub fn mentions(text: &str, id: &str) -> bool {
    !id.is_empty() && text.match_indices(id).any(|(at, _)| stands_alone(text, at..at + id.len()))
}

/// Whether that part of the text is no piece of a longer id, such as `ESC-101` or `v2.4`.
pub fn stands_alone(text: &str, part: Range<usize>) -> bool {
    let after = &text[part.end..];
    let has_decimals =
        after.strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    !(text[..part.start].ends_with(char::is_alphanumeric)
        || after.starts_with(char::is_alphanumeric)
        || has_decimals)
}
