//! YAML on one line, in which text stays text.

use asof_data::text;
use serde_json::{Value, json};

/// Some readers take these for values, even as keys.
const RESERVED: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

pub(super) fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(fields) => {
            let fields =
                fields.iter().map(|(name, value)| format!("{}: {}", key(name), flow(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(", "))
        }
        other => escaped(&other.to_string()),
    }
}

fn key(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !RESERVED.iter().any(|word| name.eq_ignore_ascii_case(word));
    if is_plain { name.to_owned() } else { flow(&json!(name)) }
}

/// JSON lets through characters that YAML forbids, or that a terminal obeys.
pub(super) fn escaped(json: &str) -> String {
    let escape = |c: char| {
        let alone = c.to_string();
        let is_safe =
            text::inert(&alone) == alone && !matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}');
        if is_safe { alone } else { format!("\\u{:04x}", u32::from(c)) }
    };
    json.chars().map(escape).collect()
}
