//! Seeded properties of the YAML tree and its lines.

use asof_policies::{DayEdge, Tz};
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::Value;

use crate::properties::{debris, seeded, values};
use crate::{Document, Node, Problems, Severity};

const TOKENS: &str = "\n {0,4}|\r\n|\t|[ab]: |- |\\? |: |, |[\\[\\]{}'\"#|>~]|&[xy] |\\*[xy]|<<: |\
                      !!(str|int|float|binary|null|set) |---\n|\\.\\.\\.\n|%YAML 1\\.[12]\n|\
                      yes|007|0x1f|1e999|\\.nan|-?9{19,40}|2026-03-14|5s|é|\\\\[ux]";

/// Asks a node, and each below it, for everything.
fn explore(node: Node<'_>) {
    drop((node.text(), node.flag(), node.count(), node.number_up_to(1.0), node.duration()));
    drop((node.instant(Tz::UTC, DayEdge::End), node.names(), node.table(&["a"]).need("a")));
    match node.json() {
        Value::Array(_) => node.items().into_iter().for_each(explore),
        _ => node.entries().into_iter().for_each(|(_, inner)| explore(inner)),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_gives_a_tree_or_an_error_and_every_problem_lies_within_it(text in debris(TOKENS, 16)) {
        let problems = Problems::default();
        match Document::parse("x.yaml", &text, &problems) {
            Some(document) => explore(document.root(&problems)),
            None => prop_assert_eq!(problems.count(Severity::Error), 1),
        }
        // The end of a file counts as the start of one more line.
        let lines = 1..=text.split(['\n', '\r']).count() as u64 + 1;
        for problem in problems.of(Severity::Error) {
            prop_assert!(problem.place.line.is_none_or(|line| lines.contains(&line)), "{:?}", problem);
        }
    }

    #[test]
    fn json_reads_as_itself(value in values(debris("[ab1<~ ]|null|true", 2).boxed(), debris("[ -~é\n]|null|0x1|\\.inf", 3))) {
        let (problems, text) = (Problems::default(), format!("{value:#}"));
        // YAML has these characters only as escapes, and JSON need not escape them.
        prop_assume!(!text.contains(|c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')));
        let read = Document::parse("x.yaml", &text, &problems).map(|document| document.root(&problems).json());
        prop_assert_eq!(read, Some(value), "{:?}", problems);
    }

    #[test]
    fn each_key_knows_its_line(
        entries in vec(("(\n|# é: \\[\n){0,3}", select(vec!["1", "[a,\n  b]", "|\n  障\n\n  b", "\n  - a", "'a\n  b'"])), 1..6),
        ending in select(vec!["\n", "\r\n", "\r"]),
    ) {
        let (mut text, mut lines) = (String::new(), Vec::new());
        for (n, (gap, value)) in entries.iter().enumerate() {
            text += gap;
            lines.push(Some(text.matches('\n').count() as u64 + 1));
            text += &format!("key{n}: {value}\n");
        }
        let problems = Problems::default();
        let document = Document::parse("x.yaml", &text.replace('\n', ending), &problems).unwrap();
        let found: Vec<_> = document.root(&problems).entries().iter().map(|(_, node)| node.place().line).collect();
        prop_assert_eq!(found, lines);
    }
}
