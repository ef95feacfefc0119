//! An HTTP request, read into its parts.

use asof_data::{json, value};
use asof_gateway::route;
use asof_store::REDACTED;
use asof_trace::Call;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    body::RequestBody,
    coding::decoded,
    multipart::{Part, parts},
};
use crate::credentials::header_text;

pub(super) const FORM: &str = "application/x-www-form-urlencoded";

/// A request as it was sent, or as a store holds it.
#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: String,
    /// Encoded.
    pub(crate) path: String,
    pub(crate) arguments: HttpArguments,
    pub(super) format: Format,
    /// A hash of the bytes that `arguments` cannot hold, such as a binary upload.
    pub(super) digest: Option<String>,
}

/// The `arguments` of a call that is an HTTP request. What is empty is left out.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct HttpArguments {
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) query: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) body: Option<Value>,
    /// Why there is no `body`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) omitted: Option<String>,
    /// The file name of each part of a multipart body that has one.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) files: Map<String, Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(super) headers: Map<String, Value>,
}

/// How a body was read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Json,
    Form,
    Multipart,
    /// As text, or not at all.
    Other,
}

impl Request {
    /// `path` and `query` are encoded.
    pub(crate) fn read(
        method: &str,
        path: &str,
        query: &str,
        headers: &HeaderMap,
        body: &RequestBody,
    ) -> Self {
        let named = headers.iter().filter(|(name, _)| **name != CONTENT_LENGTH);
        let named =
            grouped(named.map(|(name, value)| (name.to_string(), header_text(value).into())));
        let mut arguments = HttpArguments {
            query: parameters(query.as_bytes()),
            headers: named,
            ..HttpArguments::default()
        };
        let mut unread = Vec::new();
        let (bytes, hash): (_, &dyn Fn() -> _) = match body {
            RequestBody::Whole(bytes) => (Some(&bytes[..]), &|| blake3::hash(bytes)),
            RequestBody::Large(hasher) => (None, &|| hasher.lock().finalize()),
        };
        let read = decoded(bytes, headers)
            .and_then(|body| arguments.read_content(&body, headers, &mut unread));
        let format = read.unwrap_or_else(|cause| {
            arguments.omitted = Some(cause);
            unread.push(hash());
            Format::Other
        });
        let lossy = [path, query].into_iter().filter(|text| is_lossy(text));
        unread.extend(lossy.map(|text| blake3::hash(text.as_bytes())));
        let digest = (!unread.is_empty()).then(|| unread.iter().map(ToString::to_string).collect());
        Self { method: method.into(), path: path.into(), arguments, format, digest }
    }

    /// The `tool` of its call.
    pub(super) fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    /// The request of a recorded call.
    pub(crate) fn stored(call: &Call) -> Self {
        let (method, path) = call.tool.split_once(' ').unwrap_or_default();
        let fingerprints = call.live().and_then(|live| live.fingerprints.as_ref());
        let has_digest =
            fingerprints.is_some_and(|all| all.keys().any(|at| at.starts_with("/uploads/digest")));
        Self {
            method: method.into(),
            path: path.into(),
            arguments: HttpArguments::deserialize(&call.arguments).unwrap_or_default(),
            format: Format::Other,
            digest: has_digest.then(|| REDACTED.into()),
        }
    }
}

impl HttpArguments {
    /// Adds to `unread` the hash of whatever it leaves out. An error says why the content is not kept.
    fn read_content(
        &mut self,
        body: &[u8],
        headers: &HeaderMap,
        unread: &mut Vec<blake3::Hash>,
    ) -> Result<Format, String> {
        let kind = media_type(headers);
        // `curl -d` calls JSON a form.
        let may_be_json =
            kind.ends_with("json") || matches!(body.trim_ascii_start(), [b'{' | b'[', ..]);
        let is_markup = body.trim_ascii_start().starts_with(b"<");
        let (content, format) = match may_be_json.then(|| json::parse(body)) {
            _ if body.is_empty() => return Ok(Format::Other),
            Some(Ok(json)) if value::depth(&json) < value::MAX_DEPTH => (json, Format::Json),
            None if kind == FORM && !is_markup => {
                unread.extend(is_lossy(&String::from_utf8_lossy(body)).then(|| blake3::hash(body)));
                (parameters(body).into(), Format::Form)
            }
            _ if kind == "multipart/form-data" => {
                let content_type = headers.get(CONTENT_TYPE).map(header_text).unwrap_or_default();
                let parts = parts(body, &content_type).ok_or("its parts cannot be read")?;
                let named = |part: &Part| Some((part.name.clone(), part.file_name.clone()?.into()));
                self.files = grouped(parts.iter().filter_map(named));
                let contents = parts.into_iter().map(|Part { name, content, .. }| {
                    match str::from_utf8(&content) {
                        Ok(text) => (name, text.into()),
                        Err(_) => {
                            unread.push(blake3::hash(&content));
                            (name, json!({"omitted": not_text(&content)}))
                        }
                    }
                });
                (grouped(contents).into(), Format::Multipart)
            }
            _ => (str::from_utf8(body).map_err(|_| not_text(body))?.into(), Format::Other),
        };
        self.body = Some(content);
        Ok(format)
    }
}

/// Whether decoding it loses bytes that are not UTF-8.
fn is_lossy(encoded: &str) -> bool {
    route::decoded(encoded).contains(char::REPLACEMENT_CHARACTER)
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

pub(crate) fn parameters(encoded: &[u8]) -> Map<String, Value> {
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

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn arguments(kind: &str, query: &str, body: &[u8]) -> Value {
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, kind.parse().unwrap())]);
        let body = RequestBody::Whole(body.to_vec().into());
        let read = Request::read("POST", "/", query, &headers, &body).arguments;
        json!(HttpArguments { headers: Map::new(), ..read })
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
            assert_eq!(arguments(kind, "", body.as_bytes())["body"], read, "{body}");
        }
        let quoted = "--x\r\nContent-Disposition: form-data; name=\"a;b\"; filename=\"f\"\r\n\r\n1--x2\r\n--x--";
        assert_eq!(
            arguments("multipart/form-data; boundary=\"x\"", "", quoted.as_bytes()),
            json!({"body": {"a;b": "1--x2"}, "files": {"a;b": "f"}})
        );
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
