//! How a secret is matched in a text, however it is spelled.

mod escapes;
mod quantities;

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use aho_corasick::{AhoCorasick, BuildError};

use crate::{Meaning, each_word};

/// A set of secrets, each with a number. `H` says who holds one.
#[derive(Debug)]
pub struct SecretFinder<H> {
    /// Over the [`spellings`] of a text.
    finder: AhoCorasick,
    /// Over a text as it is written: each pattern's [`anchor`]. It spares most texts their spellings.
    anchors: AhoCorasick,
    /// For each of the finder's patterns, the number of its secret.
    secret_of: Vec<usize>,
    /// The secrets that are a number or a time.
    by_value: HashMap<Meaning, BTreeSet<usize>>,
    /// For each secret, those who declare it in any spelling.
    pub holders: Vec<Vec<H>>,
}

impl<H> SecretFinder<H> {
    pub fn of<'a>(secrets: impl IntoIterator<Item = (&'a str, H)>) -> Result<Self, BuildError> {
        let mut holders: BTreeMap<String, (BTreeSet<_>, Vec<_>)> = BTreeMap::new();
        let mut values = Vec::new();
        for (secret, holder) in secrets {
            let read = escapes::readings(secret).filter(|one| !one.trim().is_empty());
            let forms = Vec::from_iter(read.flat_map(|one| patterns(&one)));
            values.extend(quantities::value_of(secret).map(|one| (one, forms[0].clone())));
            let (all_forms, declared) = holders.entry(forms[0].clone()).or_default();
            all_forms.extend(forms);
            declared.push(holder);
        }
        let (mut by_value, names) =
            (HashMap::<_, BTreeSet<_>>::new(), Vec::from_iter(holders.keys()));
        for (value, name) in values {
            by_value.entry(value).or_default().extend(names.binary_search(&&name));
        }
        let (forms, holders): (Vec<_>, Vec<_>) = holders.into_values().unzip();
        let numbered = forms.iter().enumerate();
        let anchors: BTreeSet<_> = forms.iter().flatten().map(|pattern| anchor(pattern)).collect();
        Ok(Self {
            anchors: AhoCorasick::builder().ascii_case_insensitive(true).build(anchors)?,
            finder: AhoCorasick::new(forms.iter().flatten())?,
            secret_of: numbered.flat_map(|(secret, forms)| vec![secret; forms.len()]).collect(),
            by_value,
            holders,
        })
    }

    /// The secrets that stand in any of the texts.
    pub fn find(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        for text in texts.into_iter().filter(|_| !self.holders.is_empty()) {
            for text in escapes::readings(text.as_ref()) {
                let may_hold = !text.is_ascii() || self.anchors.is_match(&*text);
                for spelling in may_hold.then(|| spellings(&text)).into_iter().flatten() {
                    let hits = self.finder.find_overlapping_iter(&*spelling);
                    found.extend(hits.map(|hit| self.secret_of[hit.pattern().as_usize()]));
                }
                if !self.by_value.is_empty() {
                    let values = quantities::values_in(&text);
                    found.extend(values.iter().filter_map(|one| self.by_value.get(one)).flatten());
                }
            }
        }
        found
    }
}

/// What the finder looks for: the secret with its digits joined in each way that a text's are. A secret
/// with no letter or digit is matched as it is written.
fn patterns(secret: &str) -> [String; 2] {
    let [joined, apart, _] = spellings(secret);
    [joined, apart].map(|words| if words == "\0" { secret.trim().into() } else { words.into() })
}

/// A part of the pattern that stands unbroken in every ASCII text which holds it: its longest word, or of
/// a number only the last three digits, since separators may stand before those.
fn anchor(pattern: &str) -> &str {
    let parts =
        pattern.split('\0').map(|word| match word.bytes().all(|byte| byte.is_ascii_digit()) {
            true => &word[word.len().saturating_sub(3)..],
            false => word,
        });
    parts.max_by_key(|part| part.len()).unwrap_or_default()
}

/// The forms of a text in which a pattern is looked for. `12 412,000` may be one number or two, so
/// digits are joined once across any separator, and once only as a single number is written.
fn spellings(text: &str) -> [Cow<'_, str>; 3] {
    let is_one_number = |first_group: usize, separator: char| {
        first_group <= 3 && matches!(separator, ',' | '.' | '\'' | '’' | '_')
    };
    [as_words(text, |_, _| true).into(), as_words(text, is_one_number).into(), text.into()]
}

/// The text's words as search folds them, each between two NULs. A change between digit and letter
/// ends a word. A group of three digits joins the number before it, if `joins` says so of the length
/// of that number's first group and of the one character between them.
fn as_words(text: &str, joins: impl Fn(usize, char) -> bool) -> String {
    let mut words = String::new();
    // The length of the first group of the number that the last word ended in, and where it ended.
    let mut number: Option<(usize, usize)> = None;
    each_word(text, |word, span| {
        let mut pieces = word.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let (mut start, mut first_group) = (0, None);
        for piece in &mut pieces {
            let is_digits = piece[0].is_ascii_digit();
            let continued = number.filter(|(length, end)| {
                let mut between = text.get(*end..span.start).unwrap_or_default().chars();
                let separator = between.next().filter(|_| between.next().is_none());
                start == 0
                    && is_digits
                    && piece.len() == 3
                    && separator.is_some_and(|separator| joins(*length, separator))
            });
            if continued.is_none() {
                words.push('\0');
            }
            words.push_str(&word[start..start + piece.len()]);
            first_group = is_digits.then(|| continued.map_or(piece.len(), |(length, _)| length));
            start += piece.len();
        }
        number = first_group.map(|length| (length, span.end));
    });
    words + "\0"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_matches_as_whole_words_however_it_is_spelled() {
        for (secret, text, found) in [
            ("412000", "it costs $412,000.", true),
            ("412,000", "412000 euros", true),
            ("412,000", "412 000", true),
            ("412,000", "412.000,00 EUR", true),
            ("412000", "in room 12 412,000 is due", true),
            ("412000", "1,412,000", false),
            ("412,000", "1,412,000", false),
            ("412 000", "in Q3 412 000 was paid", true),
            ("415-555-0132", "call +1 415-555-0132", true),
            ("415-555-0132", "dial 415 555 0132 100 times", true),
            ("412000", "412,0001", false),
            ("85000", "1850000", false),
            ("85000", "USD85000", true),
            ("refund cap 45k", "Refund-cap: 45 K", true),
            ("Café Noir", "CAFE\nnoir", true),
            ("falcon", "falconry", false),
            ("障害報告", "これは障害報告です", true),
            ("%$#", "it is %$#!", true),
            ("%$#", "no such thing", false),
            ("O'Brien's raise", "OʼBrien’s\u{a0}raise", true),
            ("Café Noir", r#"see {"name": "Caf\u00e9\nNoir"} there"#, true),
            ("Café Noir", r"Caf\\u00e9 Noir", true),
            ("Café Noir", r"'Caf\xe9 Noir'", true),
            ("Café Noir", "https://a.example/?q=Caf%C3%A9%20Noir", true),
            ("Café Noir", "q=Caf%25C3%25A9%2BNoir", true),
            ("Café Noir", "<b>Caf&eacute;&nbsp;Noir</b>", true),
            ("Café Noir", "Caf&amp;#233; &#x4e;oir", true),
            ("Café Noir", "Caf&eacute;s Noir", false),
            ("R&D cuts", "R&amp;D cuts", true),
            ("R&amp;D cuts", "R&D cuts", true),
            ("50 beds", "up 5%50 beds", true),
            ("falcon", "fal\u{200b}con", true),
            ("1250.50", "pay 1,250.5 now", true),
            ("1250.5", "pay $1250.50.", true),
            ("85000.00", "85000", true),
            ("412000", "4.12e5", true),
            ("1250.50", "1250.51, 11250.5 and 1250.5.1", false),
            ("412.000", "room 412", false),
            ("12345678901234567890123", "12345678901234567890124", false),
            ("2026-05-04T09:00:00Z", "due 2026-05-04T11:00:00.000+02:00.", true),
            ("2026-05-04T09:00:00Z", "due 2026-05-04T09:00:00+02:00.", false),
            ("2026-05-04", "It closes on May 4th, 2026.", true),
        ] {
            let is_there = !SecretFinder::of([(secret, ())]).unwrap().find([text]).is_empty();
            assert_eq!(is_there, found, "{secret} in {text}");
        }
    }
}
