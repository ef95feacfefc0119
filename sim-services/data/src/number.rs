//! JSON numbers, which keep the digits that they were written with.
//!
//! `==` on a [`Value`] therefore compares spellings: [`equal`] and [`normalized`] compare values.
//! Digests and generated tasks use the [`canonical`] spelling. Nothing here changes a number's value.

use std::io;

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::{Number, Serializer, Value, ser::Formatter};

use crate::decimal::Decimal;

/// Whether two numbers have exactly the same value, as `2`, `2.0` and `0.2e1` do.
pub fn equal(a: &Number, b: &Number) -> bool {
    a == b || Decimal::of(a) == Decimal::of(b)
}

/// Reads a number as JSON spells it, or with the very same value from `+5`, `.5` or `5.`.
pub fn parse(text: &str) -> Option<Number> {
    text.parse().ok().or_else(|| Decimal::parse(text)?.to_string().parse().ok())
}

/// Whether the number has no fraction, however it is spelled.
pub fn is_whole(number: &Number) -> bool {
    Decimal::of(number).is_whole()
}

/// The value with one spelling for all numbers that are [`equal`], to compare or to hash it.
pub fn normalized(value: &Value) -> Value {
    respelled(value, &|number| Decimal::of(number).to_string().parse().ok())
}

/// The value with each number as a 64-bit integer or float prints it, where that has the very same
/// value: `1.10` becomes `1.1`. Stored digests rest on this spelling. Other numbers stay as they are.
pub fn canonical(value: &Value) -> Value {
    respelled(value, &respelling)
}

/// The [`canonical`] number, unless that is the number as it stands.
pub(crate) fn respelling(number: &Number) -> Option<Number> {
    let is_integer = number.is_u64() || (number.is_i64() && number.as_str() != "-0");
    if is_integer {
        return None;
    }
    Number::from_f64(number.as_f64()?).filter(|float| float != number && equal(float, number))
}

/// Writes compact JSON with [`canonical`] numbers.
pub fn write_canonical(writer: impl io::Write, content: &impl Serialize) -> serde_json::Result<()> {
    content.serialize(&mut Serializer::with_formatter(writer, Canonical))
}

/// Reads an `Option<f64>` within a flattened or untagged type. Serde buffers such a type's fields,
/// and only a [`Number`] can read a float back from that buffer.
pub fn buffered_float<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    let float = |number: Number| number.as_f64().ok_or_else(|| Error::custom("number too large"));
    Option::<Number>::deserialize(from)?.map(float).transpose()
}

/// `respell` gives `None` for a number that stays.
fn respelled(value: &Value, respell: &dyn Fn(&Number) -> Option<Number>) -> Value {
    match value {
        Value::Number(number) => respell(number).unwrap_or_else(|| number.clone()).into(),
        Value::Array(items) => items.iter().map(|item| respelled(item, respell)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), respelled(field, respell))).collect()
        }
        other => other.clone(),
    }
}

/// The compact format, with each number [`canonical`].
struct Canonical;

impl Formatter for Canonical {
    fn write_number_str<W: ?Sized + io::Write>(
        &mut self,
        to: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let respelled = text.parse().ok().as_ref().and_then(respelling);
        to.write_all(respelled.as_ref().map_or(text, Number::as_str).as_bytes())
    }

    /// The text of a [`Lazy`](crate::Lazy), which is not parsed for this.
    fn write_raw_fragment<W: ?Sized + io::Write>(
        &mut self,
        to: &mut W,
        mut json: &str,
    ) -> io::Result<()> {
        while let Some(start) = json.bytes().position(|b| matches!(b, b'"' | b'-' | b'0'..=b'9')) {
            let (before, rest) = json.split_at(start);
            to.write_all(before.as_bytes())?;
            let length = if rest.starts_with('"') {
                let length = string_length(rest.as_bytes());
                to.write_all(&rest.as_bytes()[..length])?;
                length
            } else {
                let length = rest.find([',', ']', '}']).unwrap_or(rest.len());
                self.write_number_str(to, &rest[..length])?;
                length
            };
            json = &rest[length..];
        }
        to.write_all(json.as_bytes())
    }
}

/// The length of the JSON string that `json` starts with, quotes included.
fn string_length(json: &[u8]) -> usize {
    let mut escaped = 0;
    let mut marks = memchr::memchr2_iter(b'"', b'\\', json);
    let closing = marks.find(|&at| {
        let is_unescaped = at != escaped;
        if is_unescaped && json[at] == b'\\' {
            escaped = at + 1;
        }
        is_unescaped && json[at] == b'"'
    });
    closing.map_or(json.len(), |at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Lazy;

    fn parsed(text: &str) -> Value {
        text.parse().unwrap()
    }

    #[test]
    fn numbers_are_equal_exactly_when_their_values_are() {
        let groups: [&[&str]; 9] = [
            &["2", "2.0", "0.2e1", "200E-2"],
            &["-2", "-2.00"],
            &["20", "2e1"],
            &["0", "-0", "0.000", "0e99999999999999999999"],
            &["1e400", "10e399"],
            &["1e-400"],
            &["12345678901234567890123", "1.2345678901234567890123e22"],
            &["12345678901234567890124"],
            &["1e99999999999999999999"],
        ];
        let all = || (0..).zip(groups).flat_map(|(at, group)| group.iter().map(move |n| (at, *n)));
        for ((group, a), (other, b)) in all().flat_map(|a| all().map(move |b| (a, b))) {
            assert_eq!(equal(&a.parse().unwrap(), &b.parse().unwrap()), group == other, "{a} {b}");
            assert_eq!(normalized(&parsed(a)) == normalized(&parsed(b)), group == other, "{a} {b}");
        }
    }

    #[test]
    fn wholeness_does_not_depend_on_a_float() {
        for (text, whole) in [("2.0", true), ("1e400", true), ("1.00000000000000000001", false)] {
            assert_eq!(is_whole(&text.parse().unwrap()), whole, "{text}");
        }
    }

    #[test]
    fn the_canonical_spelling_is_exact_and_the_same_for_a_tree_and_for_its_text() {
        let value = parsed(
            r#"{"1.10":[1.10,1e3,-0,-7,18446744073709551615,12345678901234567890123,1e400],
                "a\\":"é\"1.10","b":true,"c":2.50,"d":[0.10000000000000000001,1e-400]}"#,
        );
        let expected = concat!(
            r#"{"1.10":[1.1,1000.0,-0.0,-7,18446744073709551615,12345678901234567890123,1e+400],"#,
            r#""a\\":"é\"1.10","b":true,"c":2.5,"d":[0.10000000000000000001,1e-400]}"#
        );
        let (mut of_tree, mut of_text) = (Vec::new(), Vec::new());
        write_canonical(&mut of_tree, &value).unwrap();
        write_canonical(&mut of_text, &Lazy::<Value>::new(&value)).unwrap();
        assert_eq!(canonical(&value).to_string(), expected);
        assert_eq!([of_tree, of_text].map(|json| String::from_utf8(json).unwrap()), [expected; 2]);
    }
}
