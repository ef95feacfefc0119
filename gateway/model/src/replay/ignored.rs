//! The values in a request that may differ from one run to the next.

use std::ops::Range;

use asof_trace::ModelCall;
use regex::Regex;
use serde_json::{Value, json};

const UUID: &str = r"(?i-u)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{12}[47][0-9a-f]{3}[89ab][0-9a-f]{15}\b";
/// A date with or without its time, a time of day, or Unix time in seconds or milliseconds.
const TIME: &str = r"(?-u)\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?|\b\d\d:\d\d:\d\d(?:\.\d+)?|\b[12]\d{9}(?:\d{3}|\.\d+)?\b";
/// Stands in a key for each ignored value.
pub(super) const MASK: &str = "\u{2026}";

/// The patterns of `model.ignore`, and the usual ones.
pub(crate) struct Ignored(std::sync::LazyLock<Patterns, Box<dyn FnOnce() -> Patterns + Send>>);

type Patterns = Vec<(Kind, Regex)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// It may differ only where each lies within its own run.
    Time,
    Other,
}

/// A request with its ignored values taken out.
pub(crate) struct Masked {
    pub(crate) key: Value,
    /// In the order in which they stood.
    pub(super) values: Vec<(Kind, String)>,
}

impl Ignored {
    /// An empty list ignores nothing. Any other adds to UUIDs and times.
    pub(crate) fn new(patterns: Option<Vec<Regex>>) -> Self {
        Self(std::sync::LazyLock::new(Box::new(|| {
            let is_exact = patterns.as_ref().is_some_and(Vec::is_empty);
            let usual = [(Kind::Other, UUID), (Kind::Time, TIME)].into_iter().filter(|_| !is_exact);
            let usual = usual.filter_map(|(kind, pattern)| Some((kind, Regex::new(pattern).ok()?)));
            patterns
                .into_iter()
                .flatten()
                .map(|pattern| (Kind::Other, pattern))
                .chain(usual)
                .collect()
        })))
    }

    pub(crate) fn masked(&self, call: &ModelCall) -> Masked {
        let ModelCall { provider, method, path, by_user, request, .. } = call;
        let mut key = json!({"asker": by_user, "provider": provider, "method": method, "path": path, "request": request});
        key["request"].sort_all_objects();
        // A stream may hold one thought in several encryptions, and only its last is kept.
        let input = key.pointer_mut("/request/input").and_then(Value::as_array_mut);
        let is_thought = |item: &&mut Value| item["type"] == "reasoning" && item["id"].is_string();
        for thought in input.into_iter().flatten().filter(is_thought) {
            thought.get_mut("encrypted_content").into_iter().for_each(|one| *one = MASK.into());
        }
        let mut values = Vec::new();
        self.mask(&mut key, &mut values);
        Masked { key, values }
    }

    fn mask(&self, json: &mut Value, values: &mut Vec<(Kind, String)>) {
        match json {
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask(item, values)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask(field, values)),
            Value::String(text) => {
                let (mut kept, mut done) = (String::new(), 0);
                for (kind, Range { start, end }) in self.find(text) {
                    if start >= done {
                        kept.extend([&text[done..start], MASK]);
                        values.push((kind, text[start..end].to_owned()));
                        done = end;
                    }
                }
                if done > 0 {
                    *text = kept + &text[done..];
                }
            }
            _ => {}
        }
    }

    /// By their starts. Of two that start together, the earlier pattern's comes first.
    fn find(&self, text: &str) -> Vec<(Kind, Range<usize>)> {
        let each = self
            .0
            .iter()
            .flat_map(|(kind, pattern)| pattern.find_iter(text).map(|one| (*kind, one.range())));
        let mut found = Vec::from_iter(each.filter(|(_, range)| !range.is_empty()));
        found.sort_by_key(|(_, range)| range.start);
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(patterns: Option<&[&str]>, text: &str) -> Vec<String> {
        let patterns = patterns.map(|all| all.iter().map(|one| Regex::new(one).unwrap()).collect());
        let call = ModelCall { request: json!({"input": text}), ..ModelCall::default() };
        Ignored::new(patterns).masked(&call).values.into_iter().map(|(_, value)| value).collect()
    }

    #[test]
    fn ids_and_times_are_found_in_their_usual_spellings() {
        let spellings = [
            "0b9d6e1c-58f4-4c1e-9d53-2f0a6a1b7c11",
            "0b9d6e1c58f44c1e9d532f0a6a1b7c11",
            "2026-03-02T09:30:01.250+01:00",
            "2026-03-02 09:30:01.250123",
            "2026-03-02",
            "09:30:01",
            "1772443801.25",
            "1772443801250",
        ];
        assert_eq!(values(None, &format!("order 1042: {}.", spellings.join("; "))), spellings);
    }

    #[test]
    fn a_thought_is_known_by_its_id_however_it_is_encrypted() {
        let key = |id: Option<&str>, encrypted: &str| {
            let thought = json!({"type": "reasoning", "id": id, "encrypted_content": encrypted});
            let call = ModelCall { request: json!({"input": [thought]}), ..ModelCall::default() };
            Ignored::new(None).masked(&call).key
        };
        assert_eq!(key(Some("rs_1"), "a"), key(Some("rs_1"), "b"));
        assert_ne!(key(Some("rs_1"), "a"), key(Some("rs_2"), "a"));
        assert_ne!(key(None, "a"), key(None, "b"));
    }

    #[test]
    fn a_list_adds_to_the_usual_patterns_and_an_empty_one_ignores_nothing() {
        assert_eq!(values(Some(&[r"req-\d+"]), "req-7 on 2026-03-02"), ["req-7", "2026-03-02"]);
        assert_eq!(values(Some(&[]), "req-7 on 2026-03-02"), [""; 0]);
    }
}
