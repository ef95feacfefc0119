//! Finds secrets by the name of their field, or by a pointer to it.

use asof_data::value::split_at_star;
use serde_json::{Map, Value};

use super::values::{Learned, MAX_JSON_LAYERS, REDACTED};

const ENDINGS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "privatekey",
    "secretkey",
    "authorization",
    "cookie",
    "credentials",
];
/// These end like credentials, but only mark a place or a request.
const EXCEPTIONS: [&str; 5] =
    ["pagetoken", "nexttoken", "continuationtoken", "synctoken", "progresstoken"];

/// Whether an argument, header or variable of this name holds a credential.
pub fn is_credential(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let letters = letters.to_ascii_lowercase();
    let ends = |ending: &&str| letters.ends_with(ending);
    ENDINGS.iter().any(ends) && !EXCEPTIONS.iter().any(ends)
}

impl Learned {
    /// Hides what stands under a credential's name, at any depth.
    pub(super) fn by_name(&mut self, value: &mut Value) {
        self.within(value, 0);
    }

    fn among(&mut self, fields: &mut Map<String, Value>, layer: usize) {
        // Headers and variables are also sent as `{"name": "Authorization", "value": …}`.
        let label = ["name", "key"].iter().find_map(|label| fields.get(*label)?.as_str());
        let is_labelled = label.is_some_and(is_credential);
        for (name, value) in fields {
            match value {
                Value::Null | Value::Bool(_) => {}
                _ if is_credential(name) || (is_labelled && name == "value") => self.hide(value),
                _ => self.within(value, layer),
            }
        }
    }

    fn within(&mut self, value: &mut Value, layer: usize) {
        match value {
            Value::Object(fields) => self.among(fields, layer),
            Value::Array(items) => items.iter_mut().for_each(|item| self.within(item, layer)),
            // Clients send objects as JSON in a string, and sometimes cut short.
            Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
                let is_read =
                    layer < MAX_JSON_LAYERS && inside(text, |json| self.within(json, layer + 1));
                let is_data =
                    text.trim_start_matches(['[', ' ', '\t', '\r', '\n']).starts_with('{');
                if !is_read && is_data && text.split(['"', '\'']).any(is_credential) {
                    *value = REDACTED.into();
                }
            }
            _ => {}
        }
    }

    /// Hides what the pointers lead to in an MCP result: in its structured content, and in each text
    /// that is JSON.
    pub(super) fn by_pointer_in_result(&mut self, result: &mut Value, pointers: &[String]) {
        if let Some(content) = result.get_mut("structuredContent") {
            self.by_pointer(content, pointers);
        }
        for list in ["content", "contents"] {
            for item in result.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
                let at = if item.get("resource").is_some() { "/resource/text" } else { "/text" };
                if let Some(Value::String(text)) = item.pointer_mut(at) {
                    inside(text, |json| self.by_pointer(json, pointers));
                }
            }
        }
    }

    pub(super) fn by_pointer(&mut self, value: &mut Value, pointers: &[String]) {
        pointers.iter().for_each(|pointer| self.follow(value, pointer));
    }

    /// A step of `*` stands for every item or field.
    fn follow(&mut self, value: &mut Value, pointer: &str) {
        let Some((parent, rest)) = split_at_star(pointer) else {
            return value.pointer_mut(pointer).into_iter().for_each(|found| self.hide(found));
        };
        match value.pointer_mut(parent) {
            Some(Value::Array(items)) => items.iter_mut().for_each(|item| self.follow(item, rest)),
            Some(Value::Object(fields)) => {
                fields.values_mut().for_each(|field| self.follow(field, rest))
            }
            _ => {}
        }
    }
}

/// Applies `step` to the JSON in a text, and says if it is JSON. It is rewritten only if redacted.
fn inside(text: &mut String, step: impl FnOnce(&mut Value)) -> bool {
    let Ok(sent) = asof_data::json::parse::<Value>(&*text) else { return false };
    let mut redacted = sent.clone();
    step(&mut redacted);
    if redacted != sent {
        *text = redacted.to_string();
    }
    true
}
