//! The words of a search, as both vendors write them: `word`, `"a phrase"`, `pre*` and `-without`.

use asof_data::{Query, each_word, english, words};
use asof_gateway::Reply;
use asof_trace::{Code, Refusal};

const MAX_WORDS: usize = 256;

/// What a text must and must not hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct TextQuery {
    /// The plain words and phrases, as `search_artifacts` would take them.
    pub(crate) plain: String,
    /// Those of them that must stand as they are written.
    pub(crate) query: Query,
    /// The others, which match by their stems.
    pub(crate) stemmed: Vec<String>,
    /// For each of those, the forms of which one must be there, in order.
    pub(crate) forms: Vec<Vec<String>>,
    prefixes: Vec<String>,
    excluded: Vec<Query>,
}

/// How a word outside quotes is matched.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Matching {
    AsWritten,
    /// By its stem, and not at all if it is a stop word.
    English,
}

impl TextQuery {
    pub(crate) fn parse<'t>(
        terms: impl IntoIterator<Item = &'t str>,
        matching: Matching,
    ) -> Reply<Self> {
        let (mut parsed, mut count) = (Self::default(), 0);
        let (mut exact, mut ignored) = (Vec::new(), Vec::new());
        for term in terms {
            let mut own_words = words(term);
            count += own_words.len();
            if count > MAX_WORDS {
                return Err(Code::InvalidArguments
                    .because(format!("a search has at most {MAX_WORDS} words")));
            }
            let is_bare = !term.contains('"');
            let inner = term.trim_end_matches(['*', '?']);
            let is_lucene = ["OR", "NOT", "||"].contains(&term)
                || (is_bare && (inner.contains('*') || inner.ends_with('~')));
            if is_lucene || (term.starts_with('-') && term.ends_with('*') && !own_words.is_empty())
            {
                return Err(unsupported_term(term));
            }
            let is_english = matching == Matching::English && is_bare && !term.ends_with('*');
            let lone = own_words.first().filter(|_| is_english && own_words.len() == 1).cloned();
            match (term.strip_prefix('-'), lone) {
                _ if term == "AND" || own_words.is_empty() => {}
                (Some(_), Some(word)) if english::is_stop_word(&word) => {}
                (None, Some(word)) if english::is_stop_word(&word) => ignored.push(word),
                (Some(_), Some(word)) => {
                    parsed
                        .excluded
                        .extend(english::forms(&word).iter().map(|one| Query::parse(one)));
                }
                (None, Some(word)) => {
                    parsed.forms.push(english::forms(&word));
                    parsed.stemmed.push(word);
                }
                (Some(rest), _) => parsed.excluded.push(Query::parse(rest)),
                (None, _) if is_bare && term.ends_with('*') => {
                    parsed.prefixes.extend(own_words.pop());
                    exact.push(own_words.join("-"));
                }
                (None, _) => exact.push(term.to_owned()),
            }
        }
        if parsed.stemmed.is_empty() && exact.is_empty() {
            exact = ignored;
        }
        parsed.query = Query::parse(&exact.join(" "));
        parsed.plain = [parsed.stemmed.clone(), exact].concat().join(" ").trim().to_owned();
        Ok(parsed)
    }

    /// Whether it has only words and phrases that must be there.
    pub(crate) fn is_plain(&self) -> bool {
        self.prefixes.is_empty() && self.excluded.is_empty()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.is_plain() && self.query.is_empty() && self.forms.is_empty()
    }

    pub(crate) fn is_held_by(&self, texts: &[impl AsRef<str>]) -> bool {
        let has_word = |fits: &dyn Fn(&str) -> bool| {
            let mut found = false;
            for text in texts {
                each_word(text.as_ref(), |word, _| found = found || fits(word));
            }
            found
        };
        self.query.is_held_by(texts)
            && self.prefixes.iter().all(|prefix| has_word(&|word| word.starts_with(prefix)))
            && self.forms.iter().all(|forms| {
                has_word(&|word| forms.binary_search_by(|one| (**one).cmp(word)).is_ok())
            })
            && !self.excluded.iter().any(|query| query.is_held_by(texts))
    }
}

pub(crate) fn unsupported_term(term: &str) -> Refusal {
    Code::Unsupported.because(format!("`{term}` is not supported in a search for text"))
}

/// The text's pieces between spaces. A space between two quotes does not end one.
pub(crate) fn terms(text: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, last_quote) = (false, text.matches('"').count() / 2 * 2);
    let mut quotes = 0;
    let ends_a_term = move |c: char| {
        quotes += usize::from(c == '"');
        is_quoted ^= c == '"' && quotes <= last_quote;
        c.is_whitespace() && !is_quoted
    };
    text.split(ends_a_term).filter(|term| !term.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_phrases_prefixes_and_exclusions_combine() {
        for (written, is_held) in [
            ("labels blank", true),
            ("\"print blank\" crate", true),
            ("\"blank print\"", false),
            ("lab* AND tkt-3*", true),
            ("abel*", false),
            ("labels -blank", false),
            ("labels -\"blank print\"", true),
            ("\"blank labels", true),
        ] {
            let query = TextQuery::parse(terms(written), Matching::AsWritten).unwrap();
            assert_eq!(
                query.is_held_by(&["Crate labels print blank", "TKT-31"]),
                is_held,
                "{written}"
            );
        }
    }

    #[test]
    fn english_ignores_stop_words_and_endings_outside_quotes() {
        for (written, is_held) in [
            ("printing of the label", true),
            ("labels -printed", false),
            ("labels -in", true),
            ("\"label print\"", false),
            ("in", true),
            ("the", false),
        ] {
            let query = TextQuery::parse(terms(written), Matching::English).unwrap();
            assert_eq!(query.is_held_by(&["Labels print blank in bay 2"]), is_held, "{written}");
        }
    }

    #[test]
    fn what_would_be_misread_is_refused() {
        for written in ["a OR b", "NOT a", "l*bel", "label~", "-lab*"] {
            assert_eq!(
                TextQuery::parse(terms(written), Matching::English).unwrap_err().code,
                Code::Unsupported,
                "{written}"
            );
        }
    }
}
