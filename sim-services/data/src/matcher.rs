//! A literal or a pattern that a field's value is held against.

use std::{collections::BTreeMap, fmt};

use asof_policies::folded;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{did_you_mean, value};

const OPERATORS: [&str; 4] = ["$contains", "$not_contains", "$matches", "$one_of"];

/// A test of one field: a literal, or operators such as `$contains`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Matcher {
    written: Value,
    /// All must hold.
    tests: Vec<Test>,
}

#[derive(Clone, Debug)]
enum Test {
    OneOf(Vec<Value>),
    /// Folded.
    Contains(String),
    NotContains(String),
    Matches(Regex),
}

/// Matchers by the name of the field they test.
pub type Matchers = BTreeMap<String, Matcher>;

impl Matcher {
    /// A missing field is tested as `null`.
    pub fn holds(&self, actual: Option<&Value>) -> bool {
        let actual = actual.unwrap_or(&Value::Null);
        let texts = value::texts([actual]);
        let contains = |part: &str| texts.iter().any(|text| folded(text).contains(part));
        self.tests.iter().all(|test| match test {
            Test::OneOf(options) => options.iter().any(|option| value::alike(option, actual)),
            Test::Contains(part) => contains(part),
            Test::NotContains(part) => !contains(part),
            Test::Matches(pattern) => texts.iter().any(|text| pattern.is_match(text)),
        })
    }

    /// A value that holds, where one is written out.
    pub fn literal(&self) -> Option<&Value> {
        self.tests.iter().find_map(|test| match test {
            Test::OneOf(options) => options.first(),
            _ => None,
        })
    }
}

impl TryFrom<Value> for Matcher {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let operators =
            written.as_object().filter(|map| map.keys().any(|key| key.starts_with('$')));
        let Some(operators) = operators else {
            if holds_operator(&written) {
                return Err(
                    "a matcher stands for a whole field, and cannot be inside its value".into()
                );
            }
            return Ok(Self { tests: vec![Test::OneOf(vec![written.clone()])], written });
        };
        let mut tests = Vec::new();
        for (operator, operand) in operators {
            let texts = value::texts([operand]);
            let lowered = texts.iter().map(|text| folded(text));
            match (operator.as_str(), operand) {
                ("$one_of", Value::Array(options)) if !options.is_empty() => {
                    tests.push(Test::OneOf(options.clone()));
                }
                ("$one_of", _) => return Err("`$one_of` needs a list of values".into()),
                (name, _) if !OPERATORS.contains(&name) => {
                    return Err(format!(
                        "unknown matcher `{name}`: {}",
                        did_you_mean(name, OPERATORS)
                    ));
                }
                _ if operand.is_object() || texts.is_empty() || texts.contains(&"".into()) => {
                    return Err(format!("`{operator}` needs some text"));
                }
                ("$contains", _) => tests.extend(lowered.map(Test::Contains)),
                ("$not_contains", _) => tests.extend(lowered.map(Test::NotContains)),
                _ => {
                    for pattern in &texts {
                        let compiled = Regex::new(pattern)
                            .map_err(|cause| format!("`{pattern}` is not a pattern: {cause}"))?;
                        tests.push(Test::Matches(compiled));
                    }
                }
            }
        }
        Ok(Self { written, tests })
    }
}

fn holds_operator(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields
            .iter()
            .any(|(key, inner)| OPERATORS.contains(&key.as_str()) || holds_operator(inner)),
        Value::Array(items) => items.iter().any(holds_operator),
        _ => false,
    }
}

impl From<Matcher> for Value {
    fn from(matcher: Matcher) -> Self {
        matcher.written
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn matchers_hold_where_a_person_would_say_so() {
        for (matcher, actual, holds) in [
            (json!("Done"), json!(" done"), true),
            (json!("Done"), json!("Not Done"), false),
            (json!("Νίκος"), json!("ΝΊΚΟΣ"), true),
            (json!({"$contains": "οσ"}), json!("ΟΔΟΣ"), true),
            (json!({"$contains": "café"}), json!("Cafe\u{301}"), true),
            (json!(3), json!(3.0), true),
            (json!(true), json!("true"), false),
            (json!(["a", "b"]), json!(["b", "a"]), true),
            (json!(["a", "a"]), json!(["b", "a"]), false),
            (json!({"$contains": "esc-7"}), json!([{"text": "see ESC-7"}]), true),
            (json!({"$contains": ["a", "z"]}), json!("abc"), false),
            (json!({"$contains": "a", "$not_contains": "c"}), json!("abc"), false),
            (json!({"$not_contains": "a"}), json!(null), true),
            (json!({"$matches": "^v\\d+$"}), json!("v12"), true),
            (json!({"$matches": "^v\\d+$"}), json!("v12a"), false),
            (json!({"$one_of": [1, 2]}), json!(2), true),
        ] {
            let parsed = Matcher::try_from(matcher.clone()).unwrap();
            assert_eq!(parsed.holds(Some(&actual)), holds, "{matcher} on {actual}");
        }
    }

    #[test]
    fn a_misspelt_matcher_is_not_taken_for_a_literal() {
        let cause = Matcher::try_from(json!({"$contain": "x"})).unwrap_err();
        assert!(cause.contains("did you mean `$contains`?"), "{cause}");
    }
}
