//! What Jira's default index knows of English: the words that it ignores, and those that it takes for one.

use rust_stemmers::{Algorithm, Stemmer};

/// Jira's "reserved words".
const STOP_WORDS: &str = "a and are as at be but by for if in into is it no not of on or s such t \
    that the their then there these they this to was will with";
const ENDINGS: &str = "e s es ed ing ings er ers ly y ies ied ion ions ation ations ment ments ness \
    al als able ance ence ent ity ities ive ate ates ated ating ize izes ized izing ization";

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split(' ').any(|known| known == word)
}

/// The spellings that have the word's stem, in order. A world's index holds words as they are
/// written, so a search asks it for each.
pub fn forms(word: &str) -> Vec<String> {
    let (stemmer, mut forms) = (Stemmer::create(Algorithm::English), vec![word.to_owned()]);
    if word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        let stem = stemmer.stem(word);
        let (start, last) = stem.split_at(stem.len() - 1);
        // As in `closing`, `retrying` and `stopping`.
        let other = match last {
            "e" => start.to_owned(),
            "i" => format!("{start}y"),
            _ => format!("{stem}{last}"),
        };
        for root in [&*stem, &other] {
            let spelled = ENDINGS.split(' ').chain([""]).map(|ending| format!("{root}{ending}"));
            forms.extend(spelled.filter(|form| stemmer.stem(form) == stem));
        }
    }
    forms.sort();
    forms.dedup();
    forms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_word_finds_the_others() {
        for family in [
            "leak leaks leaked leaking",
            "close closes closed closing",
            "retry retries retried retrying",
            "stop stops stopped stopping",
            "customize customized customization custom customer",
        ] {
            for word in family.split(' ') {
                let found = forms(word);
                assert!(
                    family.split(' ').all(|one| found.contains(&one.into())),
                    "{word}: {found:?}"
                );
            }
        }
        assert!(!forms("car").contains(&"care".into()));
        assert_eq!(forms("v2s"), ["v2s"]);
    }
}
