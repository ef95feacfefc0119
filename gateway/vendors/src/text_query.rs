//! The words of a search, as both vendors write them: `word`, `"a phrase"`, `pre*` and `-without`.

use asof_data::{Query, each_word, words};
use asof_gateway::Reply;
use asof_trace::Code;

const MAX_WORDS: usize = 256;

/// What a text must and must not hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct TextQuery {
    /// The plain words and phrases, as `search_artifacts` would take them.
    pub(crate) plain: String,
    pub(crate) query: Query,
    prefixes: Vec<String>,
    excluded: Vec<Query>,
}

impl TextQuery {
    pub(crate) fn parse<'t>(terms: impl IntoIterator<Item = &'t str>) -> Reply<Self> {
        let (mut parsed, mut plain, mut count) = (Self::default(), Vec::new(), 0);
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
            if is_lucene {
                return Err(Code::Unsupported
                    .because(format!("`{term}` is not supported in a search for text")));
            }
            match term.strip_prefix('-') {
                _ if term == "AND" || own_words.is_empty() => {}
                Some(rest) if !rest.ends_with('*') => parsed.excluded.push(Query::parse(rest)),
                Some(_) => {
                    return Err(Code::Unsupported
                        .because(format!("`{term}` is not supported in a search for text")));
                }
                None if is_bare && term.ends_with('*') => {
                    parsed.prefixes.extend(own_words.pop());
                    plain.push(own_words.join("-"));
                }
                None => plain.push(term.to_owned()),
            }
        }
        parsed.plain = plain.join(" ").trim().to_owned();
        parsed.query = Query::parse(&parsed.plain);
        Ok(parsed)
    }

    /// Whether it has only words and phrases that must be there.
    pub(crate) fn is_plain(&self) -> bool {
        self.prefixes.is_empty() && self.excluded.is_empty()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.is_plain() && self.query.is_empty()
    }

    pub(crate) fn is_held_by(&self, texts: &[impl AsRef<str>]) -> bool {
        let starts_a_word = |prefix: &String| {
            let mut found = false;
            for text in texts {
                each_word(text.as_ref(), |word, _| found |= word.starts_with(prefix));
            }
            found
        };
        self.query.is_held_by(texts)
            && self.prefixes.iter().all(starts_a_word)
            && !self.excluded.iter().any(|query| query.is_held_by(texts))
    }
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
            let query = TextQuery::parse(terms(written)).unwrap();
            assert_eq!(
                query.is_held_by(&["Crate labels print blank", "TKT-31"]),
                is_held,
                "{written}"
            );
        }
    }

    #[test]
    fn what_would_be_misread_is_refused() {
        for written in ["a OR b", "NOT a", "l*bel", "label~", "-lab*"] {
            assert_eq!(
                TextQuery::parse(terms(written)).unwrap_err().code,
                Code::Unsupported,
                "{written}"
            );
        }
    }
}
