//! Whether two values are the same: the one comparison behind answers, checks, rules and secrets.

use std::fmt;

use asof_policies::{DayEdge, Instant, Tz, folded};
use serde_json::{Number, Value, json};

use crate::{decimal::Decimal, text};

/// Which differences of spelling do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folding {
    /// Letter case, outer spaces, the order of a list and the spelling of a number. What grants
    /// access folds no more, since ids that only look alike may belong to different people.
    Narrow,
    /// Also typography, the spelling of a time, and the brackets around a single item.
    Full,
}

/// A value without its spelling.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Comparable {
    meaning: Meaning,
    /// For each number in it, its text if it was given as text. The number 1.1 equals both `"1.1"`
    /// and `"1.10"`, but those may be two versions, and do not equal each other.
    numerals: Vec<Option<String>>,
}

/// What all values that are equal have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Meaning(Part);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Part {
    Null,
    Bool(bool),
    Quantity(Quantity),
    Text(String),
    List(Vec<Meaning>),
    Object(Vec<(String, Meaning)>),
}

/// What can be put in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Quantity {
    Number(Decimal),
    /// With the digits that are finer than a microsecond.
    Time(Instant, String),
}

impl Folding {
    pub(crate) fn text(self, text: &str) -> String {
        match self {
            Self::Narrow => folded(text),
            Self::Full => folded(&plain_typography(text)),
        }
    }

    /// The item of a list that holds only one.
    pub(crate) fn unwrapped(self, mut value: &Value) -> &Value {
        while let (Self::Full, Some([only])) = (self, value.as_array().map(Vec::as_slice)) {
            value = only;
        }
        value
    }
}

impl Comparable {
    pub fn of(value: &Value) -> Self {
        Self::folded(value, Folding::Full)
    }

    pub fn of_text(text: &str) -> Self {
        Self::folded_text(text, Folding::Full)
    }

    pub(crate) fn folded(value: &Value, folding: Folding) -> Self {
        let mut numerals = Vec::new();
        let mut take = |inner: Self| {
            numerals.extend(inner.numerals);
            inner.meaning
        };
        let part = match folding.unwrapped(value) {
            Value::Null => Part::Null,
            Value::Bool(flag) => Part::Bool(*flag),
            Value::Number(number) => return Self::number(number, None),
            Value::String(text) => return Self::folded_text(text, folding),
            Value::Array(items) => {
                let mut items = Vec::from_iter(items.iter().map(|one| Self::folded(one, folding)));
                items.sort();
                Part::List(items.into_iter().map(take).collect())
            }
            Value::Object(fields) => {
                let mut fields = Vec::from_iter(fields);
                fields.sort_by_key(|(name, _)| *name);
                let field =
                    |(name, one): (&String, _)| (name.clone(), take(Self::folded(one, folding)));
                Part::Object(fields.into_iter().map(field).collect())
            }
        };
        Self { meaning: Meaning(part), numerals }
    }

    fn folded_text(text: &str, folding: Folding) -> Self {
        let text = folding.text(text).trim().to_owned();
        if text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && let Ok(number) = text.parse()
        {
            return Self::number(&number, Some(text));
        }
        let time = (folding == Folding::Full).then(|| Quantity::time(&text)).flatten();
        Self {
            meaning: Meaning(time.map_or(Part::Text(text), Part::Quantity)),
            numerals: Vec::new(),
        }
    }

    fn number(number: &Number, text: Option<String>) -> Self {
        let meaning = Meaning(Part::Quantity(Quantity::Number(Decimal::of(number))));
        Self { meaning, numerals: vec![text] }
    }

    pub fn equals(&self, other: &Self) -> bool {
        self.meaning == other.meaning && Self::numerals_agree(&self.numerals, &other.numerals)
    }

    /// A key under which to look for equal values.
    pub fn into_meaning(self) -> Meaning {
        self.meaning
    }

    /// Whether it is a number or a time, also as text.
    pub fn is_quantity(&self) -> bool {
        matches!(self.meaning.0, Part::Quantity(_))
    }

    /// Digests that stand in for it. Two values are equal if the first is the same, and the others
    /// [agree](Self::numerals_agree).
    pub fn digests(&self) -> (String, Vec<Option<String>>) {
        let digest = |text: &str| text::short_digest(&text.into());
        let numerals = self.numerals.iter().map(|text| text.as_deref().map(digest));
        (digest(&self.meaning.to_string()), numerals.collect())
    }

    pub fn numerals_agree(a: &[Option<String>], b: &[Option<String>]) -> bool {
        a.iter().zip(b).all(|(a, b)| a.is_none() || b.is_none() || a == b)
    }
}

/// A different text for each meaning.
impl fmt::Display for Meaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Part::Null => f.write_str("null"),
            Part::Bool(flag) => flag.fmt(f),
            Part::Quantity(Quantity::Number(number)) => number.fmt(f),
            Part::Quantity(Quantity::Time(at, finer)) => write!(f, "{at}{finer}"),
            Part::Text(text) => json!(text).fmt(f),
            Part::List(items) => {
                f.write_str("[")?;
                items.iter().try_for_each(|item| write!(f, "{item},"))?;
                f.write_str("]")
            }
            Part::Object(fields) => {
                f.write_str("{")?;
                fields.iter().try_for_each(|(name, one)| write!(f, "{}:{one},", json!(name)))?;
                f.write_str("}")
            }
        }
    }
}

impl Quantity {
    /// A number or a time, also as text.
    pub(crate) fn of(value: &Value, folding: Folding) -> Option<Self> {
        match folding.unwrapped(value) {
            Value::Number(number) => Some(Self::Number(Decimal::of(number))),
            Value::String(text) => {
                let text = folding.text(text);
                Decimal::parse(text.trim()).map(Self::Number).or_else(|| Self::time(&text))
            }
            _ => None,
        }
    }

    /// A time without an offset is UTC, and a date is its first moment.
    fn time(text: &str) -> Option<Self> {
        // Spares most ids and names the trial of each format.
        let is_possible = text.bytes().filter(u8::is_ascii_digit).nth(3).is_some()
            && (text.starts_with(|c: char| c.is_ascii_digit()) || text.contains(' '));
        let at =
            Instant::parse(Some(text).filter(|_| is_possible)?, Tz::UTC, DayEdge::Start).ok()?;
        let fraction = text.rsplit_once('.').map_or("", |(_, rest)| rest);
        let digits = fraction.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        Some(Self::Time(at, digits.get(6..).unwrap_or_default().trim_end_matches('0').into()))
    }

    /// `None` between a number and a time.
    pub(crate) fn compare(&self, other: &Self) -> Option<std::cmp::Ordering> {
        (std::mem::discriminant(self) == std::mem::discriminant(other)).then(|| self.cmp(other))
    }
}

/// The text with the quotes, dashes and spaces of a keyboard. A run of spaces becomes one.
pub fn plain_typography(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '‘' | '’' | '‚' | '‛' | '‹' | '›' | '′' | 'ʼ' => plain.push('\''),
            '“' | '”' | '„' | '‟' | '«' | '»' | '″' => plain.push('"'),
            '\u{2010}'..='\u{2015}' | '\u{2212}' => plain.push('-'),
            '…' => plain.push_str("..."),
            '\n' => plain.push(c),
            _ if c == '\r' || crate::words::is_invisible(c) => {}
            _ if c.is_whitespace() => plain.extend((!plain.ends_with(' ')).then_some(' ')),
            _ => plain.push(c),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each pair, with whether it is equal under the narrow and under the full folding.
    const PAIRS: &str = r#"[
        ["O-1", " o-1 ", true, true],
        ["O-1", "O-10", false, false],
        ["O-1", "O\u20111", false, true],
        ["Baker's \"Yard\"", "baker’s “yard”", false, true],
        ["9 – 5...", "9\u00a0-\u202f 5…\u200b", false, true],
        ["a\r\nb", "a\nb", false, true],
        ["a\nb", "a b", false, false],
        ["resume", "résumé", false, false],
        [4, 4.0, true, true],
        [4.5, "4.50", true, true],
        [-5, "\u22125", false, true],
        ["1.1", "1.10", false, false],
        [4, "004", false, false],
        [1.000000000000000001, 1.000000000000000002, false, false],
        [12345678901234567890123, "12345678901234567890124", false, false],
        [12345678901234567890123, 1.2345678901234567890123e22, true, true],
        ["2026-05-04T09:00:00Z", "2026-05-04t11:00:00.000+02:00", false, true],
        ["2026-05-04T09:00:00Z", "2026-05-04 09:00", false, true],
        ["2026-05-04T09:00:00Z", "2026-05-04T09:00:00+02:00", false, false],
        ["2026-05-04T09:00:00Z", "2026-05-04T09:00:00.0000001Z", false, false],
        ["2026-05-04", "May 4th, 2026", false, true],
        ["2026-05-04", "2026-05-04T09:00:00Z", false, false],
        ["2026-03-04", "03/04/2026", false, false],
        ["bob", ["Bob"], false, true],
        ["bob", ["bob", "bob"], false, false],
        [{"to": [["a"], 2]}, {"to": ["2.0", "A"]}, false, true],
        [["a", "b"], ["B", "a"], true, true],
        [["a", "a"], ["b", "a"], false, false],
        [{"a": 1, "b": 2}, {"b": 2, "a": 1}, true, true],
        [{"a": 1, "b": 2}, {"a": 2, "b": 1}, false, false],
        [{}, [], false, false],
        [true, "true", false, false],
        [null, "null", false, false],
        [null, [], false, false]
    ]"#;

    #[test]
    fn values_are_equal_where_a_person_would_say_so_and_their_digests_agree() {
        for (a, b, narrowly, fully) in
            crate::json::parse::<Vec<(Value, Value, bool, bool)>>(PAIRS).unwrap()
        {
            for (folding, is_equal) in [(Folding::Narrow, narrowly), (Folding::Full, fully)] {
                let [x, y] = [&a, &b].map(|value| Comparable::folded(value, folding));
                assert_eq!([x.equals(&y), y.equals(&x)], [is_equal; 2], "{a} {b} {folding:?}");
                let [x, y] = [x.digests(), y.digests()];
                let by_digests = x.0 == y.0 && Comparable::numerals_agree(&x.1, &y.1);
                assert_eq!(by_digests, is_equal, "{a} {b} {folding:?}");
            }
        }
    }
}
