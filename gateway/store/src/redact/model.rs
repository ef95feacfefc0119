//! Redacts a request to a model, and its reply.

use asof_trace::ModelCall;
use serde_json::Value;

use super::{Redactor, values::Learned};

impl Redactor {
    pub(super) fn model(&mut self, call: &mut ModelCall) {
        for part in [&mut call.request, &mut call.reply] {
            self.named.in_message(part);
        }
        for part in [&mut call.request, &mut call.reply] {
            self.by_value(part);
        }
        call.path = self.text(&call.path);
        call.outage = call.outage.as_deref().map(|cause| self.text(cause));
    }
}

impl Learned {
    /// Most names in a message are its API's or a schema's: `token` is a piece of a word, and `password`
    /// describes an argument. So names count only within texts, a call's input, and what is sent on to
    /// another server.
    fn in_message(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.in_message(item)),
            Value::Object(fields) => {
                let kind = fields.get("type").and_then(Value::as_str);
                let is_call = kind.is_some_and(|kind| kind.ends_with("tool_use"));
                for (name, field) in fields {
                    match name.as_str() {
                        "authorization" | "authorization_token" if field.is_string() => {
                            self.hide(field)
                        }
                        "headers" | "arguments" if field.get("type").is_none() => {
                            self.by_name(field)
                        }
                        "input" if is_call => self.by_name(field),
                        _ => self.in_message(field),
                    }
                }
            }
            text => self.by_name(text),
        }
    }
}
