//! An HTTP request as the arguments of a call: `{query, body}`.

use asof_data::{json, value};
use memchr::memmem;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use serde_json::{Map, Value, json};

use super::coding::decoded;
use crate::credentials::header_text;

pub(super) const FORM: &str = "application/x-www-form-urlencoded";

/// What a request's body holds.
pub(super) enum Content {
    Empty,
    Json(Value),
    Form(Value),
    /// The parts of `multipart/form-data`, by name.
    Parts(Value),
    Text(String),
    /// It is not kept, for this reason.
    Omitted(String),
}

impl Content {
    /// `body` is `None` if it was past the limit.
    pub(super) fn of(body: Option<&[u8]>, headers: &HeaderMap) -> Self {
        let body = match decoded(body, headers) {
            Ok(body) if body.is_empty() => return Self::Empty,
            Ok(body) => body,
            Err(cause) => return Self::Omitted(cause),
        };
        let kind = media_type(headers);
        // `curl -d` calls JSON a form.
        let may_be_json =
            kind.ends_with("json") || matches!(body.trim_ascii_start(), [b'{' | b'[', ..]);
        match may_be_json.then(|| json::parse(&body)) {
            Some(Ok(json)) if value::depth(&json) < value::MAX_DEPTH => Self::Json(json),
            None if kind == FORM => Self::Form(parameters(&body).into()),
            _ if kind == "multipart/form-data" => parts(&body, headers)
                .map_or_else(|| Self::Omitted("its parts cannot be read".into()), Self::Parts),
            _ => match String::from_utf8(body.into_owned()) {
                Ok(text) => Self::Text(text),
                Err(other) => Self::Omitted(not_text(other.as_bytes())),
            },
        }
    }

    /// The arguments of a request with this query and this body. What is empty is left out.
    pub(super) fn into_arguments(self, query: &str) -> Map<String, Value> {
        let query = Some(parameters(query.as_bytes())).filter(|query| !query.is_empty());
        let body = match self {
            Self::Empty => None,
            Self::Json(body) | Self::Form(body) | Self::Parts(body) => Some(("body", body)),
            Self::Text(text) => Some(("body", text.into())),
            Self::Omitted(cause) => Some(("omitted", cause.into())),
        };
        let parts = query.map(|query| ("query", query.into())).into_iter().chain(body);
        parts.map(|(name, part)| (name.to_owned(), part)).collect()
    }
}

/// In lower case, without its parameters.
pub(super) fn media_type(headers: &HeaderMap) -> String {
    let written = headers.get(CONTENT_TYPE).map(header_text).unwrap_or_default();
    written.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// By name, a value, or a list of them for a name that is repeated.
pub(super) fn grouped(pairs: impl IntoIterator<Item = (String, Value)>) -> Map<String, Value> {
    let mut all = Map::new();
    for (name, value) in pairs {
        let name = if name.starts_with(json::RESERVED_KEY_PREFIX) {
            name.replace('$', "%24")
        } else {
            name
        };
        match all.entry(name).or_insert(Value::Null) {
            none @ Value::Null => *none = value,
            Value::Array(earlier) => earlier.push(value),
            one => *one = json!([one.take(), value]),
        }
    }
    all
}

fn parameters(encoded: &[u8]) -> Map<String, Value> {
    grouped(form_urlencoded::parse(encoded).map(|(name, value)| (name.into(), value.into())))
}

/// The reverse of [`parameters`]. `None` unless it is an object of plain values and lists of them.
pub(super) fn encoded(parameters: &Value) -> Option<String> {
    let mut encoded = form_urlencoded::Serializer::new(String::new());
    for (name, given) in parameters.as_object()? {
        for one in given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice) {
            encoded.append_pair(name, &value::text(one)?);
        }
    }
    // Not every server reads `+` as a space.
    Some(encoded.finish().replace('+', "%20"))
}

fn not_text(bytes: &[u8]) -> String {
    format!("it is {} bytes that are not text", bytes.len())
}

/// Clients draw the boundary at random, so a replay could match no such body as it was sent.
fn parts(body: &[u8], headers: &HeaderMap) -> Option<Value> {
    let parameter = |text: &str, name: &str| {
        let mut all = text.split([';', '\r']).filter_map(|one| one.trim().split_once('='));
        let (_, value) = all.find(|(found, _)| found.eq_ignore_ascii_case(name))?;
        Some(value.trim_matches('"').to_owned())
    };
    let delimiter =
        format!("--{}", parameter(&header_text(headers.get(CONTENT_TYPE)?), "boundary")?);
    let starts: Vec<_> = memmem::find_iter(body, &delimiter).collect();
    let read = |bounds: &[usize]| {
        let part = body[bounds[0] + delimiter.len()..bounds[1]].strip_suffix(b"\r\n")?;
        let (head, content) = part.split_at(memmem::find(part, b"\r\n\r\n")? + 4);
        let content = str::from_utf8(content)
            .map_or_else(|_| json!({"omitted": not_text(content)}), Value::from);
        Some((parameter(&String::from_utf8_lossy(head), "name")?, content))
    };
    Some(grouped(starts.windows(2).map(read).collect::<Option<Vec<_>>>()?).into())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn arguments(kind: &str, query: &str, body: &[u8]) -> Value {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, kind.parse().unwrap())]);
        Content::of(Some(body), &headers).into_arguments(query).into()
    }

    #[test]
    fn a_body_is_read_by_its_type() {
        let part = "--x\r\nContent-Disposition: form-data; filename=\"f\"; name=\"a\"\r\n\r\n1\r\n--x--\r\n";
        for (kind, body, read) in [
            (FORM, "a=1&a=2+3&b", json!({"a": ["1", "2 3"], "b": ""})),
            (FORM, r#"{"a": 1}"#, json!({"a": 1})),
            ("Application/JSON; charset=utf-8", "7", json!(7)),
            ("application/json", r#"{"a": NaN}"#, json!(r#"{"a": NaN}"#)),
            ("text/plain", "7", json!("7")),
            ("multipart/form-data; boundary=x", part, json!({"a": "1"})),
        ] {
            assert_eq!(arguments(kind, "", body.as_bytes()), json!({"body": read}), "{body}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_request_gives_arguments_that_can_be_read_back(
            kind in "application/json|application/x-www-form-urlencoded|multipart/form-data; boundary=(x|-|)",
            text in r#"(--x|--|\r\n|; name=a|\$serde_json::private::Number|=|&|%|\{|\}|"|:|1|é){0,12}"#,
        ) {
            let arguments = arguments(&kind, &text, text.as_bytes());
            prop_assert_eq!(serde_json::from_str::<Value>(&arguments.to_string()).unwrap(), arguments.clone());
            if let Some(query) = encoded(&arguments["query"]) {
                prop_assert_eq!(&Value::from(parameters(query.as_bytes())), &arguments["query"]);
            }
        }
    }
}
