//! Reads JSON text that others wrote.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

/// The JSON parser takes an object with such a key for a marker of its own, so a trace that held one
/// could not be read back.
pub const RESERVED_KEY_PREFIX: &str = "$serde_json::private::";

/// The length of an escape such as `\ud83d`.
const ESCAPE_BYTES: usize = 6;

/// Parses JSON in which a string may hold half a character: see [`without_lone_surrogates`].
pub fn parse<T: DeserializeOwned>(text: impl AsRef<[u8]>) -> serde_json::Result<T> {
    match str::from_utf8(text.as_ref()) {
        Ok(text) => serde_json::from_str(&without_lone_surrogates(text)),
        // For the parser's error, which says where.
        Err(_) => serde_json::from_slice(text.as_ref()),
    }
}

/// Replaces each unpaired surrogate escape with `\ufffd`, so that no other byte moves. JavaScript
/// writes one when it cuts a string within a character, which is valid JSON but not valid Unicode.
pub fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    let unit = |at: usize| {
        u16::from_str_radix(text.get(at..at + ESCAPE_BYTES)?.strip_prefix("\\u")?, 16).ok()
    };
    let (mut repaired, mut escape_end) = (Cow::Borrowed(text), 0);
    for at in memchr::memchr_iter(b'\\', text.as_bytes()) {
        if at < escape_end {
            continue;
        }
        escape_end = match (unit(at), unit(at + ESCAPE_BYTES)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at + 2 * ESCAPE_BYTES,
            (Some(0xD800..=0xDFFF), _) => {
                repaired.to_mut().replace_range(at..at + ESCAPE_BYTES, "\\ufffd");
                at + ESCAPE_BYTES
            }
            _ => at + 2,
        };
    }
    repaired
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_halves_of_characters_are_replaced() {
        for (text, repaired) in [
            (r"\ud83d\ude00\ud83d", r"\ud83d\ude00\ufffd"),
            (r"\ude00\uD83D\n", r"\ufffd\ufffd\n"),
            (r"\ud83d\ud83d\ude00", r"\ufffd\ud83d\ude00"),
            (r"\\\ud83d", r"\\\ufffd"),
            (r"\\ud83d \é \ud8é \", r"\\ud83d \é \ud8é \"),
        ] {
            assert_eq!(without_lone_surrogates(text), repaired);
        }
    }

    #[test]
    fn the_rest_of_a_cut_text_is_kept() {
        assert_eq!(parse::<String>(r#""a \ud83d b""#).unwrap(), "a \u{fffd} b");
        assert!(parse::<String>(b"\"\xff\"").is_err());
    }
}
