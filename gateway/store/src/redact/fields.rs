//! Finds secrets by the name of their field, or by a pointer to it.

use asof_data::value::split_at_star;
use serde_json::{Map, Value};

use super::{
    names::{
        ends_in_token, is_credential, is_plain_value, is_secret_parameter, may_name_credential,
    },
    scan::without_credentials,
    values::{Learned, MAX_JSON_LAYERS},
};

impl Learned {
    /// Hides what stands under a credential's name, at any depth.
    pub(super) fn by_name(&mut self, value: &mut Value) {
        self.within(value, 0);
    }

    /// Hides the values of a query's or a form's secret parameters.
    pub(super) fn by_parameter(&mut self, parameters: &mut Value) {
        for (name, value) in parameters.as_object_mut().into_iter().flatten() {
            if is_secret_parameter(name)
                && !value.as_str().is_some_and(|text| is_plain_value(name, text))
            {
                self.hide(value);
            }
        }
    }

    /// Hides what is named like a credential in a text that is not JSON.
    pub(super) fn by_name_in_text(&mut self, text: &mut String) {
        if let Some((kept, found)) = without_credentials(text) {
            found.iter().for_each(|one| self.learn_written(one));
            *text = kept;
        }
    }

    fn among(&mut self, fields: &mut Map<String, Value>, layer: usize) {
        // Headers and variables are also sent as `{"name": "Authorization", "value": …}`.
        let label = ["name", "key"].iter().find_map(|label| fields.get(*label)?.as_str());
        let is_labelled = label.is_some_and(is_credential);
        for (name, value) in fields {
            match value {
                Value::Null | Value::Bool(_) => {}
                Value::Number(_) if ends_in_token(name) => {}
                Value::String(text) if is_plain_value(name, text) => {}
                _ if is_credential(name) || (is_labelled && name == "value") => self.hide(value),
                _ => self.within(value, layer),
            }
        }
    }

    fn within(&mut self, value: &mut Value, layer: usize) {
        match value {
            Value::Object(fields) => self.among(fields, layer),
            Value::Array(items) => items.iter_mut().for_each(|item| self.within(item, layer)),
            Value::String(text) if may_name_credential(text) => {
                // Clients send objects as JSON in a string, and servers do too.
                let is_read = layer < MAX_JSON_LAYERS
                    && text.trim_start().starts_with(['{', '['])
                    && inside(text, |json| self.within(json, layer + 1));
                if !is_read {
                    self.by_name_in_text(text);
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
pub(super) fn inside(text: &mut String, step: impl FnOnce(&mut Value)) -> bool {
    let Ok(sent) = asof_data::json::parse::<Value>(&*text) else { return false };
    let mut redacted = sent.clone();
    step(&mut redacted);
    if redacted != sent {
        *text = redacted.to_string() + &text[text.trim_end().len()..];
    }
    true
}
