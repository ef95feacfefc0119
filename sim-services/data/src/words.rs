//! Splits text into the words that search compares.

use std::ops::Range;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// The words of `text`, in lower case and without accents.
pub fn words(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    each_word(text, |word, _| found.push(word.to_owned()));
    found
}

/// Calls `visit` with each folded word, and the bytes of `text` that it came from.
///
/// In scripts written without spaces every character is a word. A term is its words in sequence,
/// so any run of such characters can be found.
pub fn each_word(text: &str, mut visit: impl FnMut(&str, Range<usize>)) {
    let mut word = String::new();
    let mut span = 0..0;
    let mut unspaced = false;
    let mut feed = |c: char, from: Range<usize>| {
        let (joins, starts) = match c {
            _ if c.is_ascii() => {
                (c.is_ascii_alphanumeric() && !unspaced, c.is_ascii_alphanumeric())
            }
            _ if is_accent(c) => {
                span.end = from.end;
                return;
            }
            // Vowel signs and the like belong to the letter before them.
            _ if is_combining_mark(c) => (true, false),
            _ => (c.is_alphanumeric() && !unspaced && !is_unspaced(c), c.is_alphanumeric()),
        };
        if !joins && !word.is_empty() {
            visit(&word, span.clone());
            word.clear();
        }
        if word.is_empty() {
            unspaced = starts && is_unspaced(c);
            if !starts {
                return;
            }
            span.start = from.start;
        }
        span.end = from.end;
        fold(c, &mut word);
    };
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        let from = at..at + c.len_utf8();
        if c.is_ascii() {
            feed(c, from);
        } else if (c.is_alphanumeric() && c != 'ʼ') || is_combining_mark(c) || is_accent(c) {
            decompose_compatible(c, |part| feed(part, from.clone()));
        } else {
            // Decomposing would turn `™` into letters and join it to the word before.
            feed(' ', from);
        }
    }
}

fn fold(c: char, word: &mut String) {
    if c.is_ascii() {
        return word.push(c.to_ascii_lowercase());
    }
    // These letters have no decomposition, but people type them without their mark.
    for lower in c.to_lowercase() {
        match lower {
            'ß' => word.push_str("ss"),
            'æ' => word.push_str("ae"),
            'œ' => word.push_str("oe"),
            'ø' => word.push('o'),
            'ł' => word.push('l'),
            'đ' => word.push('d'),
            'ı' => word.push('i'),
            'ς' => word.push('σ'),
            other => word.push(other),
        }
    }
}

/// The soft hyphen, spaces of no width, and the marks of a text's direction.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// Marks that writers leave out at will.
fn is_accent(c: char) -> bool {
    is_invisible(c)
        || is_combining_mark(c)
            && matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{670}' | '\u{fe00}'..='\u{fe0f}')
}

fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{109f}' // Thai, Lao, Tibetan, Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3005}'..='\u{30ff}' // kana
        | '\u{3400}'..='\u{9fff}' // Han
        | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{323af}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_ignore_case_accents_and_punctuation() {
        for (text, expected) in [
            ("ESC-101: incident_opened!", "esc 101 incident opened"),
            ("Crème BRÛLÉE, cafe\u{301}", "creme brulee cafe"),
            ("Straße Łódź İstanbul ΟΔΟΣ οδός", "strasse lodz istanbul οδοσ οδοσ"),
            ("OʼBrien fal\u{200b}con", "o brien falcon"),
            ("ＡＢＣ１２ Acme™", "abc12 acme"),
            ("障害報告v2です", "障 害 報 告 v2 て\u{3099} す"),
            ("हिन्दी भाषा", "हिन्दी भाषा"),
            ("\u{301} ?!", ""),
        ] {
            assert_eq!(words(text).join(" "), expected, "{text}");
        }
    }
}
