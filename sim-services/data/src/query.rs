//! A query: terms that must all be there, each a sequence of words.

use std::ops::Range;

use crate::words::{each_word, words};

/// A parsed search query.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Query {
    terms: Vec<Vec<String>>,
}

impl Query {
    /// Any text is a query. A quote with no partner is punctuation.
    pub fn parse(text: &str) -> Self {
        let pieces: Vec<_> = text.split(['"', '“', '”', '„']).collect();
        let mut terms = Vec::new();
        for (index, piece) in pieces.iter().enumerate() {
            if index % 2 == 1 && index + 1 < pieces.len() {
                terms.push(words(piece));
            } else {
                terms.extend(piece.split_whitespace().map(words));
            }
        }
        terms.retain(|term| !term.is_empty());
        terms.sort();
        terms.dedup();
        Self { terms }
    }

    /// A query for exactly these values, each as a phrase.
    pub fn text_for<S: AsRef<str>>(values: impl IntoIterator<Item = S>) -> String {
        let phrase = |value: S| {
            let plain = value.as_ref().replace(['"', '“', '”', '„'], " ");
            if plain.contains(char::is_whitespace) { format!("\"{plain}\"") } else { plain }
        };
        values.into_iter().map(phrase).collect::<Vec<_>>().join(" ")
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().flatten().map(String::as_str)
    }

    pub fn terms(&self) -> &[Vec<String>] {
        &self.terms
    }

    /// Whether every term stands in one of the texts. A term does not run across two.
    pub fn is_held_by<S: AsRef<str>>(&self, texts: impl IntoIterator<Item = S>) -> bool {
        let mut held = vec![false; self.terms.len()];
        let (mut texts, mut lower) = (texts.into_iter(), String::new());
        while held.contains(&false) {
            let Some(text) = texts.next() else { return false };
            if lower_if_ascii(text.as_ref(), &mut lower) {
                let sought = held.iter_mut().zip(&self.terms).filter(|(held, _)| !**held);
                sought.for_each(|(held, term)| *held = find_in_ascii(&lower, term).is_some());
            } else {
                self.scan(text.as_ref(), |term, _| held[term] = true);
            }
        }
        true
    }

    /// Where the first term to appear in `text` ends.
    pub fn first_in(&self, text: &str) -> Option<Range<usize>> {
        let (mut first, mut lower) = (None, String::new());
        if lower_if_ascii(text, &mut lower) {
            return self
                .terms
                .iter()
                .filter_map(|term| find_in_ascii(&lower, term))
                .min_by_key(|word| word.end);
        }
        self.scan(text, |_, last_word| first = first.take().or(Some(last_word)));
        first
    }

    /// Reports each place where a term ends.
    fn scan(&self, text: &str, mut found: impl FnMut(usize, Range<usize>)) {
        // The terms begun so far, with how many of their words have been met.
        let mut begun: Vec<(usize, usize)> = Vec::new();
        each_word(text, |word, span| {
            let starting = self.terms.iter().enumerate().filter(|(_, term)| term[0] == word);
            begun.extend(starting.map(|(term, _)| (term, 0)));
            begun.retain_mut(|(term, met)| {
                let wanted = &self.terms[*term];
                if wanted[*met] != word {
                    return false;
                }
                *met += 1;
                if *met == wanted.len() {
                    found(*term, span.clone());
                }
                *met < wanted.len()
            });
        });
    }
}

fn lower_if_ascii(text: &str, lower: &mut String) -> bool {
    let is_ascii = text.is_ascii();
    if is_ascii {
        text.clone_into(lower);
        lower.make_ascii_lowercase();
    }
    is_ascii
}

/// The last word of the term's first appearance. Most text is ASCII, in which that can be found
/// without splitting it all into words.
fn find_in_ascii(lower: &str, term: &[String]) -> Option<Range<usize>> {
    let bytes = lower.as_bytes();
    let is_letter = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let mut starts =
        memchr::memmem::find_iter(bytes, term.first()?).filter(|at| *at == 0 || !is_letter(at - 1));
    starts.find_map(|start| {
        term.iter().try_fold(start..start, |before, word| {
            let at = (before.end..bytes.len()).find(|at| is_letter(*at))?;
            (bytes[at..].starts_with(word.as_bytes()) && !is_letter(at + word.len()))
                .then_some(at..at + word.len())
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_for_ascii_agrees_with_the_scan() {
        let text = |chance: crate::Chance, length| -> String {
            (0..length)
                .map(|at| char::from(b"aaAb1 -_"[chance.nth(at).bits() as usize % 8]))
                .collect()
        };
        let mut found = 0;
        for chance in (0..5000).map(crate::Chance::seeded) {
            let (query, text) = (Query::parse(&text(chance.of("query"), 4)), text(chance, 24));
            let mut first = None;
            query.scan(&text, |_, last_word| first = first.take().or(Some(last_word)));
            assert_eq!(query.first_in(&text), first, "{query:?} in {text}");
            found += usize::from(first.is_some());
        }
        assert!((500..4500).contains(&found), "{found}");
    }

    #[test]
    fn terms_are_words_in_sequence_within_one_text() {
        let texts = ["Fix for ESC-101", "a a b", "system 障害報告"];
        for (query, held) in [
            ("esc-101 fix", true),
            ("101-esc", false),
            ("esc-10", false),
            ("\"for esc\"", true),
            ("“fix esc”", false),
            ("\"fix esc", true),
            ("\"101 a\"", false),
            ("a-b", true),
            ("害報", true),
            ("報害", false),
            ("AND (* OR", false),
            ("?!", true),
        ] {
            assert_eq!(Query::parse(query).is_held_by(texts), held, "{query}");
        }
    }
}
