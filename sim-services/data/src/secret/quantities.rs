//! Finds the numbers and times in a text, so that a secret which is one is matched by its value.

use std::sync::LazyLock;

use crate::{Comparable, Meaning, plain_typography, value};
use regex::Regex;

#[expect(clippy::expect_used, reason = "the pattern is a constant")]
static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
    let day = r"\d\d?(?:st|nd|rd|th)?";
    let date = format!(r"\d{{4}}-\d\d-\d\d|{month} {day},? \d{{4}}|{day} {month} \d{{4}}");
    let time = r"(?:t|,? |,? at )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?:z|[+-]\d\d:?\d\d)?";
    let number = r"\d+(?:[.,:]\d+)*(?:e[+-]?\d+)?";
    Regex::new(&format!("(?i-u)(?:{date})(?:{time})?|{number}")).expect("a valid pattern")
});

/// The value of a text that is a number or a time. As between words, a sign does not count.
pub(super) fn value_of(text: &str) -> Option<Meaning> {
    let text = text.trim().trim_start_matches('-');
    let (whole, rest) = text.split_at(text.find('.').unwrap_or(text.len()));
    // `412.000` may be thousands, and is left to be matched as words.
    let is_ambiguous = (1..=3).contains(&whole.len()) && rest.len() == 4 && rest.ends_with("000");
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    let plain = if is_grouped { whole.replace(',', "") + rest } else { text.into() };
    let read = Comparable::of_text(&plain);
    (read.is_quantity() && !is_ambiguous).then(|| read.into_meaning())
}

/// The values of those that stand in the text.
pub(super) fn values_in(text: &str) -> Vec<Meaning> {
    let plain = (!text.is_ascii()).then(|| plain_typography(text));
    let text = plain.as_deref().unwrap_or(text);
    let found = QUANTITY.find_iter(text).filter(|one| value::stands_alone(text, one.range()));
    found.filter_map(|one| value_of(one.as_str())).collect()
}
