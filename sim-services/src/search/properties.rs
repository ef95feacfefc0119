//! Seeded properties of queries, snippets and cursors.

use std::cmp::Reverse;

use asof_data::{Query, each_word, words};
use asof_policies::Instant;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::{Cursor, Search, snippet::window};

/// Quotes, accents, ligatures, and letters whose case or length changes when they are folded.
const PIECES: &str = "[abAB1]{1,3}|[ \"“”„_.\t-]|[éßİıΣς™½ﬁﷺǅ㍿ｶﾞがก障害한ह]|[\u{301}\u{ad}\u{93f}\u{3099}\u{200d}\u{345}]";

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() }
}

/// Up to `most` pieces that match the pattern, with now and then any character between them.
fn debris(pattern: &str, most: usize) -> impl Strategy<Value = String> + use<> {
    let piece = proptest::string::string_regex(pattern).unwrap();
    let piece = prop_oneof![12 => piece, 1 => any::<char>().prop_map(String::from)];
    vec(piece, 0..=most).prop_map(|pieces| pieces.concat())
}

fn search_for(text: &str) -> Search {
    Search { query: Query::parse(text), ..Search::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn words_are_not_empty_and_lie_in_order_within_their_text(text in debris(PIECES, 16)) {
        let mut start = 0;
        each_word(&text, |word, span| {
            assert!(!word.is_empty() && !word.contains(char::is_whitespace), "{word:?}");
            assert!(start <= span.start && text.get(span.clone()).is_some_and(|from| !from.is_empty()));
            start = span.start;
        });
    }

    #[test]
    fn a_text_holds_the_query_that_it_spells(text in debris(PIECES, 16)) {
        prop_assert!(Query::parse(&text).is_held_by([&text]));
    }

    #[test]
    fn a_query_holds_where_its_words_stand_in_sequence(query in debris(PIECES, 3), text in debris(PIECES, 24)) {
        let (query, all) = (Query::parse(&query), words(&text));
        let stands = |term: &Vec<String>| all.windows(term.len()).any(|run| run == term);
        prop_assert_eq!(query.is_held_by([&text]), query.terms().iter().all(stands));
        prop_assert_eq!(query.first_in(&text).is_some(), query.terms().iter().any(stands));
    }

    #[test]
    fn a_query_for_values_has_each_as_one_term(values in vec(debris(PIECES, 5), 0..4)) {
        let mut terms: Vec<_> = values.iter().map(|value| words(value)).filter(|term| !term.is_empty()).collect();
        terms.sort();
        terms.dedup();
        let query = Query::parse(&Query::text_for(&values));
        prop_assert_eq!(query.terms(), terms);
    }

    #[test]
    fn a_snippet_is_a_short_piece_of_its_text(query in debris(PIECES, 2), piece in debris(PIECES, 12), [before, after] in [0..60_usize, 0..60]) {
        let text = ["障 x".repeat(before), piece, "é".repeat(after * 3)].concat();
        let snippet = window(&text, Query::parse(&query).first_in(&text).unwrap_or_default().start);
        prop_assert!(snippet.len() <= 246 && text.contains(snippet.trim_matches('…')));
    }

    #[test]
    fn a_cursor_reads_back_for_its_own_search_alone(
        (outside_title, micros, id) in any::<(bool, i64, String)>(),
        query in debris(PIECES, 4),
    ) {
        let cursor = Cursor { outside_title, created: Reverse(Instant::from_micros(micros)), id: id.into() };
        let text = cursor.write(&search_for(&query));
        prop_assert_eq!(Cursor::read(&text, &search_for(&query)), Some(cursor));
        prop_assert_eq!(Cursor::read(&text, &search_for(&format!("other {query}"))), None);
    }

    #[test]
    fn a_cursor_with_any_tail_is_refused_or_reads_back(tail in debris("[01]\\.|-?[0-9]{1,20}\\.|[0-9a-f]{2}|\\.", 4)) {
        let search = Search::default();
        let genuine = Cursor { outside_title: false, created: Reverse(Instant::MIN), id: "".into() };
        let mark = genuine.write(&search).split('.').next().unwrap().to_owned();
        if let Some(cursor) = Cursor::read(&format!("{mark}.{tail}"), &search) {
            prop_assert_eq!(Cursor::read(&cursor.write(&search), &search), Some(cursor));
        }
    }
}
