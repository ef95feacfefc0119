//! A call's arguments as they arrive, before any tool has looked at them.

use asof_data::{
    json::{MAX_VALUES, RESERVED_KEY_PREFIX, has_too_many_values},
    value,
};
use asof_trace::{Code, Refusal};
use serde_json::{Value, json};

pub(crate) const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// How much is kept of a name, or of a body that is not JSON.
const KEPT_BYTES: usize = 2048;

/// A call's arguments, as the transport got them.
#[derive(Debug)]
pub enum Arguments {
    Json(Value),
    Malformed { text: String, cause: String },
    TooLarge,
}

impl Arguments {
    /// From a body that should be JSON. An empty one is an empty object.
    pub fn parse(body: &[u8]) -> Self {
        if body.trim_ascii().is_empty() {
            return Self::Json(json!({}));
        } else if has_too_many_values(body) {
            return Self::TooLarge;
        }
        asof_data::json::parse(body).map_or_else(
            |cause| Self::Malformed {
                text: clipped(&String::from_utf8_lossy(body)),
                cause: match value::is_too_deep(&cause) {
                    true => format!("they nest deeper than {} levels", value::MAX_DEPTH),
                    false => cause.to_string(),
                },
            },
            Self::Json,
        )
    }
}

pub(crate) fn clipped(text: &str) -> String {
    text[..text.floor_char_boundary(KEPT_BYTES)].to_owned()
}

fn has_reserved_key(json: &Value) -> bool {
    match json {
        Value::Array(items) => items.iter().any(has_reserved_key),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, field)| key.starts_with(RESERVED_KEY_PREFIX) || has_reserved_key(field)),
        _ => false,
    }
}

/// At most how many values the strings hold as JSON, which tools and the redactor go on to parse.
fn values_in_strings(json: &Value) -> usize {
    match json {
        Value::String(text) if text.trim_start().starts_with(['[', '{']) => {
            text.bytes().filter(|byte| b"[{,:".contains(byte)).count()
        }
        Value::Array(items) => items.iter().map(values_in_strings).sum(),
        Value::Object(fields) => fields.values().map(values_in_strings).sum(),
        _ => 0,
    }
}

pub(crate) fn too_large() -> Refusal {
    Code::TooLarge.because(format!(
        "the arguments are larger than 1 MiB, or hold more than {MAX_VALUES} values"
    ))
}

/// What the trace keeps of the arguments, and whether they can be used.
pub(crate) fn readable(arguments: Arguments) -> (Value, Result<(), Refusal>) {
    let invalid = |message: String| Err(Code::InvalidArguments.because(message));
    match arguments {
        Arguments::Json(json) if value::depth(&json) > value::MAX_DEPTH => (
            Value::Null,
            invalid(format!("the arguments nest deeper than {} levels", value::MAX_DEPTH)),
        ),
        Arguments::Json(json) if has_reserved_key(&json) => {
            (Value::Null, invalid(format!("a key cannot start with `{RESERVED_KEY_PREFIX}`")))
        }
        Arguments::Json(json) if values_in_strings(&json) > MAX_VALUES => {
            (Value::Null, Err(too_large()))
        }
        Arguments::Json(Value::Null) => (json!({}), Ok(())),
        Arguments::Json(json) => (json, Ok(())),
        Arguments::Malformed { text, cause } => {
            (text.into(), invalid(format!("the arguments are not valid JSON: {cause}")))
        }
        Arguments::TooLarge => (Value::Null, Err(too_large())),
    }
}
