//! Writing YAML in which text stays text.

use serde::Serialize;
use serde_json::{Value, json};

use crate::text::inert;

/// Some readers take these for values, even as keys.
const RESERVED: [&str; 12] =
    ["null", "true", "false", "yes", "no", "on", "off", "y", "n", "nan", "inf", "infinity"];

/// Escapes the characters that JSON lets through, but that YAML forbids or a terminal obeys.
pub fn escaped(json: &str) -> String {
    let escape = |c: char| {
        let alone = c.to_string();
        let is_safe = inert(&alone) == alone && !matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}');
        if is_safe { alone } else { format!("\\u{:04x}", u32::from(c)) }
    };
    json.chars().map(escape).collect()
}

/// A value as JSON, which is also YAML, so that its text cannot add structure.
pub fn quoted(value: impl Serialize) -> String {
    escaped(&json!(value).to_string())
}

/// In quotes, unless YAML can only take it for this text.
pub fn scalar(text: &str) -> String {
    let is_bare = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_bare { text.to_owned() } else { quoted(text) }
}

/// A value on one line, with bare keys where they can be.
pub fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(fields) => {
            let fields =
                fields.iter().map(|(name, value)| format!("{}: {}", scalar(name), flow(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
        other => quoted(other),
    }
}
