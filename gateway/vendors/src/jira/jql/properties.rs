//! Seeded properties of the JQL parser.

use asof_policies::{Instant, Tz};
use asof_trace::Code;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::{
    dates::Calendar,
    syntax::{Expression, MAX_BYTES, MAX_DEPTH, Operand, Operator, parse},
};

const TOKENS: [&str; 30] = [
    "a", "é", "AND", "or", "NOT", "!", "(", ")", ",", "=", "!=", "~", "!~", "<", ">=", "IN", "is",
    "EMPTY", "null", "\"", "'", "\\", "ORDER", "BY", "desc", "f()", "was", " ", "&&", "-1d",
];

fn config() -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0);
    }
    config
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// An expression, and one way to write it.
fn expression() -> impl Strategy<Value = (Expression, String)> {
    let clause = (".{0,8}", prop::collection::vec(".{0,8}", 1..4)).prop_map(|(field, values)| {
        let listed = values.iter().map(|value| quote(value)).collect::<Vec<_>>().join(" ,");
        let text = format!("{} in({listed})", quote(&field));
        let operands = values.into_iter().map(Operand::Text).collect();
        (Expression::Clause { field, operator: Operator::Equal, operands }, text)
    });
    clause.prop_recursive(4, 24, 3, |inner| {
        let parts = (prop::collection::vec(inner.clone(), 2..4), any::<bool>()).prop_map(
            |(parts, is_and)| {
                let (parts, texts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
                match is_and {
                    true => (Expression::And(parts), format!("({})", texts.join(" AND "))),
                    false => (Expression::Or(parts), format!("({})", texts.join(" or "))),
                }
            },
        );
        prop_oneof![
            parts,
            inner.prop_map(|(inner, text)| (Expression::Not(inner.into()), format!("NOT {text}")))
        ]
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn what_is_written_is_read_back((expression, text) in expression()) {
        prop_assert_eq!(parse(&text).unwrap().filter, Some(expression));
    }

    #[test]
    fn any_tokens_give_a_query_or_a_short_refusal(
        tokens in prop::collection::vec(prop::sample::select(&TOKENS[..]), 0..12),
        gap in " ?",
        noise in ".{0,3}",
    ) {
        if let Err(refusal) = parse(&(tokens.join(&gap) + &noise)) {
            prop_assert!([Code::InvalidArguments, Code::Unsupported].contains(&refusal.code));
            prop_assert!(refusal.message.len() < 300);
        }
    }

    #[test]
    fn any_date_is_in_range_or_refused(text in "[-+]?[0-9]{0,20}[wdhmMyé]? ?[0-9]{0,3}[wdh]?", now in any::<i64>()) {
        let calendar = Calendar { now: Instant::from_micros(now), zone: Tz::Pacific__Apia };
        for time in [calendar.literal(&text), calendar.function("endOfYear", std::slice::from_ref(&text))] {
            prop_assert!(time.is_none_or(|time| (Instant::MIN..=Instant::MAX).contains(&time)));
        }
    }
}

#[test]
fn and_binds_more_tightly_than_or() {
    let bracketed = parse("a = 1 OR (NOT (b = 2) AND c = 3) ORDER BY d").unwrap();
    assert_eq!(parse("a=1 or b!=2 && c in (3) order by d").unwrap(), bracketed);
}

#[test]
fn limits_and_mistakes_are_named() {
    let nested = |depth| format!("{}a = 1{}", "(".repeat(depth), ")".repeat(depth));
    assert!(parse(&nested(MAX_DEPTH)).is_ok());
    for (text, cause) in [
        (nested(MAX_DEPTH + 1), "nests deeper than 32"),
        ("NOT ".repeat(8000), "nests deeper than 32"),
        ("a".repeat(MAX_BYTES + 1), "longer than"),
        ("status = In Progress".into(), "Did not expect 'In'. (character 10)"),
        ("status = Open AND".into(), "ends too early"),
        ("status was Open".into(), "`WAS` is not supported"),
    ] {
        let message = parse(&text).unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }
}
