//! A route such as `GET /orders/{id}`: which requests it fits, and the path of one that it describes.

use std::collections::BTreeSet;

use asof_data::value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Map, Value};

/// All but what means nothing special in a segment of a path.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b':')
    .remove(b'@')
    .remove(b',');

const METHODS: [Method; 7] = [
    Method::GET,
    Method::HEAD,
    Method::POST,
    Method::PUT,
    Method::PATCH,
    Method::DELETE,
    Method::OPTIONS,
];

/// A method, and a path with parameters.
#[derive(Clone, Debug)]
pub struct Route {
    pub method: Method,
    segments: Vec<Segment>,
}

/// What stands between two slashes of a route.
#[derive(Clone, Debug)]
enum Segment {
    /// As it is written, so perhaps encoded.
    Literal(String),
    /// `{name}`, perhaps with text around it, as in `{id}.json`.
    Parameter { before: String, name: String, after: String },
    /// `{*name}`, which takes the rest of the path.
    Rest(String),
}

impl Route {
    /// An error says what is wrong with the text.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let [method, path] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("it is not a method and a path");
        };
        let method = METHODS.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(method));
        let method = method.ok_or("its method is not one of HTTP's")?;
        let rest = path.strip_prefix('/').ok_or("its path does not start with `/`")?;
        if path.contains(['?', '#']) {
            return Err("it has a query, and routes differ only by method and path");
        } else if has_dot_segment(path) {
            return Err("its path has `.` or `..`");
        }
        let segments = rest.split('/').map(Segment::parse).collect::<Result<Vec<_>, _>>()?;
        if segments.iter().rev().skip(1).any(|segment| matches!(segment, Segment::Rest(_))) {
            return Err("`{*name}` can only be its last segment");
        }
        let (route, mut names) = (Self { method, segments }, BTreeSet::new());
        let is_distinct = route.parameters().all(|name| names.insert(name.to_owned()));
        is_distinct.then_some(route).ok_or("two of its parameters have the same name")
    }

    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().filter_map(|segment| match segment {
            Segment::Literal(_) => None,
            Segment::Parameter { name, .. } | Segment::Rest(name) => Some(name.as_str()),
        })
    }

    /// The values of its parameters, if it fits the request.
    pub fn fit(&self, method: &str, path: &str) -> Option<Map<String, Value>> {
        (self.method == method).then_some(())?;
        let (mut given, mut found) = (segments(path).into_iter(), Map::new());
        for segment in &self.segments {
            let next = given.next()?;
            let (name, value) = match segment {
                Segment::Literal(text) if decoded(text) == next => continue,
                Segment::Literal(_) => return None,
                Segment::Parameter { before, name, after } => {
                    (name, next.strip_prefix(before)?.strip_suffix(after)?.to_owned())
                }
                Segment::Rest(name) => {
                    (name, given.by_ref().fold(next, |all, one| all + "/" + &one))
                }
            };
            found.insert(name.clone(), Some(value).filter(|value| !value.is_empty())?.into());
        }
        given.next().is_none().then_some(found)
    }

    /// Of two routes that fit a request, the greater one is meant: the first to have more fixed text.
    pub fn specificity(&self) -> Vec<usize> {
        let of = |segment: &Segment| match segment {
            Segment::Literal(_) => usize::MAX,
            Segment::Parameter { before, after, .. } => 1 + before.len() + after.len(),
            Segment::Rest(_) => 0,
        };
        self.segments.iter().map(of).collect()
    }

    /// Whether the two differ only in the names of their parameters.
    pub fn is_like(&self, other: &Self) -> bool {
        let shape = |route: &Self| (route.method.clone(), route.written(|_| Some("0".into())));
        shape(self) == shape(other) && self.specificity() == other.specificity()
    }

    /// The path with these values, encoded. `None` if one is missing, or the path would lead elsewhere.
    pub fn path(&self, parameters: &Value) -> Option<String> {
        let given = |name: &str| Some(value::text(&parameters[name])?.into_owned());
        self.written(|name| given(name).filter(|text| !text.is_empty()))
            .filter(|path| !has_dot_segment(path))
    }

    fn written(&self, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
        let encoded = |text: &str| format!("/{}", utf8_percent_encode(text, ENCODED));
        let write = |segment: &Segment| match segment {
            Segment::Literal(text) => Some(format!("/{text}")),
            Segment::Parameter { before, name, after } => {
                Some(encoded(&format!("{before}{}{after}", value_of(name)?)))
            }
            Segment::Rest(name) => Some(value_of(name)?.split('/').map(encoded).collect()),
        };
        self.segments.iter().map(write).collect()
    }
}

impl Segment {
    fn parse(text: &str) -> Result<Self, &'static str> {
        if !text.contains(['{', '}']) {
            return Ok(Self::Literal(text.to_owned()));
        }
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
        };
        let parts = text.split_once('{').and_then(|(a, rest)| Some((a, rest.split_once('}')?)));
        match parts.filter(|(before, (_, after))| !format!("{before}{after}").contains(['{', '}']))
        {
            Some((before, (name, after))) if is_name(name) => Ok(Self::Parameter {
                before: decoded(before),
                name: name.into(),
                after: decoded(after),
            }),
            Some(("", (name, ""))) if name.strip_prefix('*').is_some_and(is_name) => {
                Ok(Self::Rest(name[1..].into()))
            }
            _ => Err("a segment may have one parameter, written `{name}` or `{*name}`"),
        }
    }
}

/// The segments of a path, decoded.
pub fn segments(path: &str) -> Vec<String> {
    path.split('/').skip(1).map(decoded).collect()
}

pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Whether some server would read a `.` or a `..` in the path. Servers variously decode it twice, take
/// `\` for `/`, and drop what follows a `;`.
pub fn has_dot_segment(path: &str) -> bool {
    let is_dots = |segment: &str| matches!(segment.split(';').next(), Some("." | ".."));
    decoded(&decoded(path)).split(['/', '\\']).any(is_dots)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_route_fits_its_method_and_each_segment() {
        for (route, request, found) in [
            ("get /orders", "GET /orders", Some(json!({}))),
            ("GET /orders", "GET /%6Frders", Some(json!({}))),
            ("GET /orders", "POST /orders", None),
            ("GET /orders", "GET /orders/", None),
            ("GET /orders/{id}", "GET /orders/a%2Fb%20c", Some(json!({"id": "a/b c"}))),
            ("GET /orders/{id}", "GET /orders/", None),
            ("GET /orders/{id}", "GET /orders/1/notes", None),
            ("GET /orders/{id}.json", "GET /orders/1.5.json", Some(json!({"id": "1.5"}))),
            ("GET /files/{*name}", "GET /files/a/b.txt", Some(json!({"name": "a/b.txt"}))),
            ("GET /files/{*name}", "GET /files", None),
        ] {
            let (method, path) = request.split_once(' ').unwrap();
            let fit = Route::parse(route).unwrap().fit(method, path);
            assert_eq!(fit.map(Value::from), found, "{route} and {request}");
        }
    }

    #[test]
    fn what_is_no_route_is_refused() {
        let paths = ["orders", "/a?b=1", "/a/../b", "/{a}{b}", "/{a}/{a}", "/{*a}/b", "/{}", "/a}"];
        for text in paths.map(|path| format!("GET {path}")).iter().chain(&["/a".into()]) {
            assert!(Route::parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_value_comes_back_from_its_path_and_no_url_reads_that_path_otherwise(
            id in r"(\.|/|\\|%2e|%|;|\?|#|a|é| |\t){1,5}",
            rest in r"(\.|/|\\|%2E|\?|b){1,5}",
        ) {
            let route = Route::parse("GET /base/{id}/{*rest}").unwrap();
            let given = json!({"id": id, "rest": rest});
            if let Some(path) = route.path(&given) {
                prop_assert_eq!(route.fit("GET", &path).map(Value::from), Some(given));
                let url = reqwest::Url::parse(&format!("http://localhost{path}")).unwrap();
                prop_assert_eq!(url.path(), path);
            }
        }
    }
}
