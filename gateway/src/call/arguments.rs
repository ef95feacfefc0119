//! A call's arguments as they arrive, before any tool has looked at them.

use asof_data::{json::RESERVED_KEY_PREFIX, value};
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
        Arguments::Json(Value::Null) => (json!({}), Ok(())),
        Arguments::Json(json) => (json, Ok(())),
        Arguments::Malformed { text, cause } => {
            (text.into(), invalid(format!("the arguments are not valid JSON: {cause}")))
        }
        Arguments::TooLarge => {
            (Value::Null, Err(Code::TooLarge.because("the arguments are larger than 1 MiB")))
        }
    }
}
