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
        (json!({"$contains": "can't refund"}), json!("I can’t\u{a0}refund it"), true),
        (json!({"$not_contains": "can’t"}), json!("I can't"), false),
        (json!({"$not_contains": "  "}), json!("a b"), true),
        (json!({"$matches": "can't"}), json!("can’t"), false),
        (json!({"$word": "O'Brien"}), json!("ask OʼBrien"), true),
        (json!({"$not": "bob"}), json!(["bob"]), false),
        (json!({"$not": "bob"}), json!(["bob", "eve"]), true),
        (json!({"$one_of": ["2026-05-04T09:00Z"]}), json!("2026-05-04T11:00:00+02:00"), true),
        (json!({"$gt": 10}), json!([11]), true),
        (json!({"$lt": 0}), json!("\u{2212}3"), true),
        (json!({"$lte": 10_u64.pow(18)}), json!(10_u64.pow(18) + 1), false),
        (json!({"$gt": "0.1"}), json!("0.10000000000000000001"), true),
        (json!({"$gt": 0}), json!("1e-400"), true),
        (json!({"$gt": 0}), json!("2026-05-04"), false),
        (json!({"$lte": "2026-05-04T09:00Z"}), json!("2026-05-04T09:00:00.0000001Z"), false),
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

#[test]
fn a_narrow_matcher_folds_no_typography_at_any_depth() {
    for written in
        [json!("a-1"), json!({"$every": {"$one_of": ["a-1"]}}), json!({"$contains": "a-"})]
    {
        let matcher = Matcher::new(written, Folding::Narrow).unwrap();
        assert!(matcher.holds(Some(&json!("A-1"))) && !matcher.holds(Some(&json!("a–1"))));
    }
}
