//! A literal or a pattern that a field's value is held against.

use std::{cmp::Ordering, collections::BTreeMap, fmt};

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Comparable, Folding, comparable::Quantity, did_you_mean, value, words};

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
    folding: Folding,
    /// All must hold.
    tests: Vec<Test>,
}

#[derive(Clone, Debug)]
enum Test {
    OneOf(Vec<(Value, Comparable)>),
    Contains(Phrase),
    NotContains(Phrase),
    Matches(Regex),
    /// Folded words in sequence, so that `T-1` is not in `T-10`.
    Words(Vec<String>),
    /// The value's order against the bound must be one of these.
    Compare(Quantity, &'static [Ordering]),
    Not(Matcher),
    Every(Matcher),
}

/// A text to look for, folded as the values will be.
#[derive(Clone, Debug)]
struct Phrase(String, Folding);

impl Phrase {
    fn new(text: &str, folding: Folding) -> Self {
        // Whoever looks for nothing but spaces means those very spaces.
        let folding = if folding.text(text).trim().is_empty() { Folding::Narrow } else { folding };
        Self(folding.text(text), folding)
    }
}

/// Matchers by the name of the field they test.
pub type Matchers = BTreeMap<String, Matcher>;

impl Matcher {
    /// A missing field is tested as `null`.
    pub fn holds(&self, actual: Option<&Value>) -> bool {
        let actual = actual.unwrap_or(&Value::Null);
        let texts = value::texts([actual]);
        let contains = |Phrase(part, folding): &Phrase| {
            texts.iter().any(|text| folding.text(text).contains(part))
        };
        self.tests.iter().all(|test| match test {
            Test::OneOf(options) => {
                let actual = Comparable::folded(actual, self.folding);
                options.iter().any(|(_, option)| option.equals(&actual))
            }
            Test::Contains(part) => contains(part),
            Test::NotContains(part) => !contains(part),
            Test::Matches(pattern) => texts.iter().any(|text| pattern.is_match(text)),
            Test::Words(wanted) => {
                texts.iter().any(|text| words(text).windows(wanted.len()).any(|run| run == wanted))
            }
            Test::Compare(bound, allowed) => Quantity::of(actual, self.folding)
                .and_then(|actual| actual.compare(bound))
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
        let options = self.tests.iter().flat_map(|test| match test {
            Test::OneOf(options) => options.as_slice(),
            _ => &[],
        });
        options.map(|(written, _)| written)
    }

    /// Words that stand, in sequence, in every value that holds. Only a literal of plain text has
    /// them: numbers and times have many spellings, and words are folded alike only in ASCII.
    pub fn required_words(&self) -> Option<Vec<String>> {
        let is_plain = |text: &&str| text.is_ascii() && !Comparable::of_text(text).is_quantity();
        Some(words(self.written.as_str().filter(is_plain)?)).filter(|words| !words.is_empty())
    }

    /// Whether it holds a number against a bound.
    pub fn compares_numbers(&self) -> bool {
        self.tests.iter().any(|test| matches!(test, Test::Compare(Quantity::Number(_), _)))
    }

    /// A value that holds, where one is written out.
    pub fn literal(&self) -> Option<&Value> {
        self.literals().find(|option| self.holds(Some(option)))
    }
}

impl TryFrom<Value> for Matcher {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        Self::new(written, Folding::Full)
    }
}

impl Matcher {
    pub fn new(written: Value, folding: Folding) -> Result<Self, String> {
        let one_of = |options: &[Value]| {
            let read = |option: &Value| (option.clone(), Comparable::folded(option, folding));
            Test::OneOf(options.iter().map(read).collect())
        };
        let Some(operators) = written.as_object().filter(|_| Self::is_operators(&written)) else {
            if holds_operator(&written) {
                return Err(
                    "a matcher stands for a whole field, and cannot be inside its value".into()
                );
            }
            return Ok(Self {
                tests: vec![one_of(std::slice::from_ref(&written))],
                written,
                folding,
            });
        };
        let mut tests = Vec::new();
        for (operator, operand) in operators {
            let texts = value::texts([operand]);
            let phrases = texts.iter().map(|text| Phrase::new(text, folding));
            match (operator.as_str(), operand) {
                ("$one_of", options) if holds_operator(options) => {
                    return Err("`$one_of` takes literal values, and no matchers".into());
                }
                ("$not", _) => tests.push(Test::Not(Self::new(operand.clone(), folding)?)),
                ("$every", _) => tests.push(Test::Every(Self::new(operand.clone(), folding)?)),
                (name @ ("$gt" | "$gte" | "$lt" | "$lte"), _) => {
                    let bound = Quantity::of(operand, folding).ok_or_else(|| {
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
                    tests.push(one_of(options));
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
                ("$contains", _) => tests.extend(phrases.map(Test::Contains)),
                ("$not_contains", _) => tests.extend(phrases.map(Test::NotContains)),
                _ => {
                    for pattern in &texts {
                        let compiled = Regex::new(pattern)
                            .map_err(|cause| format!("`{pattern}` is not a pattern: {cause}"))?;
                        tests.push(Test::Matches(compiled));
                    }
                }
            }
        }
        Ok(Self { written, folding, tests })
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
mod tests;
