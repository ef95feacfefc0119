//! A literal or a pattern that a field's value is held against.

use std::{cmp::Ordering, collections::BTreeMap, fmt};

use asof_policies::{DayEdge, Instant, Tz, folded};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{did_you_mean, value, words};

const OPERATORS: [&str; 11] = [
    "$contains",
    "$not_contains",
    "$word",
    "$matches",
    "$one_of",
    "$gt",
    "$gte",
    "$lt",
    "$lte",
    "$not",
    "$every",
];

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
    /// Folded words in sequence, so that `T-1` is not in `T-10`.
    Words(Vec<String>),
    /// The value's order against the bound must be one of these.
    Compare(Bound, &'static [Ordering]),
    Not(Matcher),
    Every(Matcher),
}

/// What can be put in order.
#[derive(Clone, Copy, Debug)]
enum Bound {
    Number(f64),
    Time(Instant),
}

impl Bound {
    /// A number or a time, also as text. A time without an offset is UTC, and a date is its first moment.
    fn of(value: &Value) -> Option<Self> {
        let text = value::text(value)?;
        // `1e400` is a number, larger than any other. `inf` and `nan` are words.
        let number =
            text.trim().parse().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()));
        number
            .map(Self::Number)
            .or_else(|| Instant::parse(&text, Tz::UTC, DayEdge::Start).ok().map(Self::Time))
    }

    fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.partial_cmp(&b),
            (Self::Time(a), Self::Time(b)) => Some(a.cmp(&b)),
            _ => None,
        }
    }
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
            Test::OneOf(options) => options.iter().any(|option| value::equivalent(option, actual)),
            Test::Contains(part) => contains(part),
            Test::NotContains(part) => !contains(part),
            Test::Matches(pattern) => texts.iter().any(|text| pattern.is_match(text)),
            Test::Words(wanted) => {
                texts.iter().any(|text| words(text).windows(wanted.len()).any(|run| run == wanted))
            }
            Test::Compare(bound, allowed) => Bound::of(actual)
                .and_then(|actual| actual.compare(*bound))
                .is_some_and(|order| allowed.contains(&order)),
            Test::Not(inner) => !inner.holds(Some(actual)),
            Test::Every(inner) => match actual {
                Value::Null => true,
                Value::Array(items) => items.iter().all(|item| inner.holds(Some(item))),
                one => inner.holds(Some(one)),
            },
        })
    }

    /// Like [`Self::holds`], but a literal or a comparison may also hold of one item of a list.
    pub fn holds_within(&self, actual: &Value) -> bool {
        let is_of_one = |test: &Test| matches!(test, Test::OneOf(_) | Test::Compare(..));
        let items = actual.as_array().filter(|_| self.tests.iter().all(is_of_one));
        [actual].into_iter().chain(items.into_iter().flatten()).any(|one| self.holds(Some(one)))
    }

    /// Whether the value is a map of operators, and not a literal.
    pub fn is_operators(written: &Value) -> bool {
        written.as_object().is_some_and(|map| map.keys().any(|key| key.starts_with('$')))
    }

    /// The values that are written out as holding.
    pub fn literals(&self) -> impl Iterator<Item = &Value> {
        self.tests.iter().flat_map(|test| match test {
            Test::OneOf(options) => options.as_slice(),
            _ => &[],
        })
    }

    /// Words that stand, in sequence, in every value that holds. Only a literal of plain text has
    /// them: a number has many spellings, and names and words are folded alike only in ASCII.
    pub fn required_words(&self) -> Option<Vec<String>> {
        let is_plain = |text: &&str| text.is_ascii() && text.trim().parse::<f64>().is_err();
        Some(words(self.written.as_str().filter(is_plain)?)).filter(|words| !words.is_empty())
    }

    /// Whether it holds a number against a bound.
    pub fn compares_numbers(&self) -> bool {
        self.tests.iter().any(|test| matches!(test, Test::Compare(Bound::Number(_), _)))
    }

    /// A value that holds, where one is written out.
    pub fn literal(&self) -> Option<&Value> {
        self.literals().find(|option| self.holds(Some(option)))
    }
}

impl TryFrom<Value> for Matcher {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let Some(operators) = written.as_object().filter(|_| Self::is_operators(&written)) else {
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
                ("$one_of", options) if holds_operator(options) => {
                    return Err("`$one_of` takes literal values, and no matchers".into());
                }
                ("$not", _) => tests.push(Test::Not(operand.clone().try_into()?)),
                ("$every", _) => tests.push(Test::Every(operand.clone().try_into()?)),
                (name @ ("$gt" | "$gte" | "$lt" | "$lte"), _) => {
                    let bound = Bound::of(operand).ok_or_else(|| {
                        format!("`{name}` needs a number or a time, not {operand}")
                    })?;
                    tests.push(Test::Compare(
                        bound,
                        match name {
                            "$gt" => &[Ordering::Greater],
                            "$gte" => &[Ordering::Greater, Ordering::Equal],
                            "$lt" => &[Ordering::Less],
                            _ => &[Ordering::Less, Ordering::Equal],
                        },
                    ));
                }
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
                ("$word", _) if texts.iter().any(|text| words(text).is_empty()) => {
                    return Err("`$word` needs letters or digits".into());
                }
                ("$word", _) => tests.extend(texts.iter().map(|text| Test::Words(words(text)))),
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
            (json!({"$one_of": [3, "three"]}), json!("Three"), true),
            (json!(4), json!("4"), true),
            (json!(["4.50"]), json!([4.5]), true),
            (json!(4), json!("004"), false),
            (json!("4"), json!("4.0"), false),
            (json!({"$gt": 10, "$lte": 20}), json!("20"), true),
            (json!({"$gt": 10}), json!(10), false),
            (json!({"$gte": 10}), json!(10.0), true),
            (json!({"$lt": 10}), json!(null), false),
            (json!({"$lt": 10}), json!("few"), false),
            (json!({"$gt": 10}), json!("1e400"), true),
            (json!({"$gt": 10}), json!("infinity"), false),
            (json!({"$lt": "2026-03-02"}), json!("2026-03-02T00:30:00+01:00"), true),
            (json!({"$not": "Done"}), json!("done"), false),
            (json!({"$not": {"$contains": "a"}}), json!("xyz"), true),
            (json!({"$every": {"$matches": "@ours$"}}), json!(["a@ours", "b@theirs"]), false),
            (json!({"$every": {"$gt": 0}}), json!([1, 2]), true),
            (json!({"$word": "T-1"}), json!("see T-10"), false),
            (json!({"$word": "T-1"}), json!("see (t-1)."), true),
        ] {
            let parsed = Matcher::try_from(matcher.clone()).unwrap();
            assert_eq!(parsed.holds(Some(&actual)), holds, "{matcher} on {actual}");
        }
    }

    #[test]
    fn a_matcher_that_could_never_work_is_refused() {
        for written in [
            json!({"$gt": "many"}),
            json!({"$word": "?!"}),
            json!({"$one_of": [{"$gt": 1}]}),
            json!({"$not": {"$nope": 1}}),
        ] {
            assert!(Matcher::try_from(written.clone()).is_err(), "{written}");
        }
    }

    #[test]
    fn a_misspelt_matcher_is_not_taken_for_a_literal() {
        let cause = Matcher::try_from(json!({"$contain": "x"})).unwrap_err();
        assert!(cause.contains("did you mean `$contains`?"), "{cause}");
    }
}
