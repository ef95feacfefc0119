//! Seeded properties of durations, templates and matchers, and what this crate's other properties
//! share. `PROPTEST_CASES` sets how many cases each one tries.

use std::time::Duration;

use asof_data::typed::parse_duration;
use asof_data::{Matcher, value};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::template;

mod yaml;

pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() }
}

/// Up to `most` pieces that match the pattern, with now and then any character between them.
pub(crate) fn debris(pattern: &str, most: usize) -> impl Strategy<Value = String> + use<> {
    let piece = proptest::string::string_regex(pattern).unwrap();
    let piece = prop_oneof![12 => piece, 1 => any::<char>().prop_map(String::from)];
    vec(piece, 0..=most).prop_map(|pieces| pieces.concat())
}

pub(crate) fn values(
    keys: impl Strategy<Value = String> + Clone + 'static,
    texts: impl Strategy<Value = String> + 'static,
) -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        4 => texts.prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => select(vec![json!(null), json!(true), json!(0), json!(2.5), json!(u64::MAX)]),
    ];
    scalar.prop_recursive(4, 16, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((keys.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn one_of(names: &[&str]) -> impl Strategy<Value = String> + Clone + use<> {
    select(names.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>())
}

/// The value as another person might have written it.
fn respelled(value: &Value) -> Value {
    match value {
        Value::String(text) => format!(" {}", text.to_uppercase()).into(),
        Value::Array(items) => items.iter().rev().map(respelled).collect(),
        Value::Object(fields) => {
            fields.iter().rev().map(|(k, v)| (k.clone(), respelled(v))).collect()
        }
        other => other.clone(),
    }
}

const UNITS: [(&str, u64); 7] = [
    ("ms", 1),
    ("s", 1000),
    ("S", 1000),
    ("m", 60_000),
    ("M", 60_000),
    (" min", 60_000),
    (" Hours", 3_600_000),
];
const PATTERNS: &str = r"[a-c()\[\]{}|*+?^$.\\]|\\[dbpP]|\{9{1,6}\}|\(\?[ix]\)";

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_is_a_duration_beyond_a_year(
        text in debris("([0-9]{1,3}|9{9,21}|1844674407370955161[56]|1000000000)(\\.[0-9]{0,22})? ?(ns|us|µs|ms|s|m|h|d|w|y)?|[-+,]", 4),
    ) {
        let read = parse_duration(&text).unwrap_or_default();
        prop_assert!(read <= Duration::from_secs(365 * 86_400));
    }

    #[test]
    fn a_duration_is_the_sum_of_its_parts(parts in vec((0..2000_u64, select(&UNITS[..])), 1..4)) {
        let text: Vec<_> = parts.iter().map(|(n, (unit, _))| format!("{n}{unit}")).collect();
        let sum = parts.iter().map(|(n, (_, millis))| n * millis).sum();
        prop_assert_eq!(parse_duration(&text.join(" ")), Ok(Duration::from_millis(sum)));
    }

    #[test]
    fn a_template_filled_with_its_own_placeholders_is_unchanged(text in debris(r"[{}$\\. a1é\[\]-]|\{[a-c.é]{1,3}\}", 10)) {
        let own = |name: &str| Some(format!("{{{name}}}").into());
        prop_assert_eq!(template::fill(&json!(text), &own), Some(json!(text)));
        let named: usize = template::placeholders(&text).map(|name| name.len() + 2).sum();
        prop_assert_eq!(template::fill_text(&text, &|_| None).len(), text.len() - named);
    }

    #[test]
    fn a_matcher_is_refused_or_means_the_same_once_stored(
        written in values(one_of(&["$contains", "$not_contains", "$matches", "$one_of", "$", "a"]), debris(PATTERNS, 4)),
        actual in values(one_of(&["a", "b"]), debris("[a-c]", 4)),
    ) {
        if let Ok(matcher) = Matcher::try_from(written) {
            let stored: Matcher = serde_json::from_str(&json!(matcher).to_string()).unwrap();
            prop_assert_eq!(stored.holds(Some(&actual)), matcher.holds(Some(&actual)));
            prop_assert!(matcher.literal().is_none_or(|literal| value::alike(literal, literal)));
        }
    }

    #[test]
    fn a_literal_holds_however_it_is_spelled(literal in values(one_of(&["a", "b"]), "[a-cé ]{0,3}|[οδσ]{1,3}ς")) {
        let matcher = Matcher::try_from(literal.clone()).unwrap();
        prop_assert!(matcher.holds(Some(&respelled(&literal))));
        let (alone, twice) = (json!([literal]), json!([literal, literal]));
        prop_assert!(matcher.holds(Some(&alone)) && !matcher.holds(Some(&twice)));
    }

    #[test]
    fn a_text_contains_its_parts_in_either_case([before, part, after] in ["[aéοδσ ]{0,3}", "[aéοδσ]{1,3}", "[aéοδσ ]{0,3}"]) {
        let whole = json!(format!("{before}{part}{after}").to_uppercase());
        let holds = |operator: &str| Matcher::try_from(json!({operator: part})).unwrap().holds(Some(&whole));
        prop_assert!(holds("$contains") && !holds("$not_contains"));
    }
}
