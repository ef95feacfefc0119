//! A call's arguments as they arrive, before any tool has looked at them.

use asof_data::value;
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
    pub(crate) fn parse(body: &[u8]) -> Self {
        if body.trim_ascii().is_empty() {
            return Self::Json(json!({}));
        }
        serde_json::from_slice(body).map_or_else(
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

/// What the trace keeps of the arguments, and whether they can be used.
pub(crate) fn readable(arguments: Arguments) -> (Value, Result<(), Refusal>) {
    let invalid = |message: String| Err(Code::InvalidArguments.because(message));
    match arguments {
        Arguments::Json(json) if value::depth(&json) > value::MAX_DEPTH => (
            Value::Null,
            invalid(format!("the arguments nest deeper than {} levels", value::MAX_DEPTH)),
        ),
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
