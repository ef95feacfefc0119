//! Reads JSON text that others wrote.

use std::borrow::Cow;

use serde::de::{DeserializeOwned, Error};

/// The JSON parser takes an object with such a key for a marker of its own, so a trace that held one
/// could not be read back.
pub const RESERVED_KEY_PREFIX: &str = "$serde_json::private::";

/// How many values and keys a request may hold. Parsed, even `0,` takes over a hundred bytes.
pub const MAX_VALUES: usize = 50_000;

/// The parser gives up before it is this deep.
const MAX_PARSED_DEPTH: usize = 128;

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

/// As [`parse`], for a request, which is refused unread if it [has too many values](has_too_many_values).
pub fn parse_request<T: DeserializeOwned>(text: impl AsRef<[u8]>) -> serde_json::Result<T> {
    if has_too_many_values(text.as_ref()) {
        return Err(Error::custom(format!("it holds more than {MAX_VALUES} values and keys")));
    }
    parse(text)
}

/// Whether parsing the text could make more than [`MAX_VALUES`] values and keys. It takes no memory.
pub fn has_too_many_values(text: &[u8]) -> bool {
    let (mut bytes, mut in_string, mut depth, mut count) = (text.iter(), false, 0usize, 0);
    while let Some(byte) = bytes.next().filter(|_| depth <= MAX_PARSED_DEPTH) {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            _ if in_string => {}
            b'[' | b'{' => (depth, count) = (depth + 1, count + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' | b':' => count += 1,
            _ => {}
        }
    }
    count > MAX_VALUES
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
    fn values_are_counted_outside_strings_and_as_far_as_the_parser_reads() {
        let list = |item: &str, count| format!("[{}]", vec![item; count].join(","));
        for (text, is_refused) in [
            (list("0", MAX_VALUES), false),
            (list("0", MAX_VALUES + 1), true),
            (list(r#"{"a":0}"#, MAX_VALUES / 3 + 1), true),
            (list(r#""\",[{:""#, MAX_VALUES), false),
            (list(r#""\\""#, MAX_VALUES + 1), true),
        ] {
            let parsed = parse_request::<serde_json::Value>(&text);
            assert_eq!(parsed.is_err(), is_refused, "{}", &text[..20]);
        }
        let deep = parse_request::<serde_json::Value>("[".repeat(2 * MAX_VALUES));
        assert!(crate::value::is_too_deep(&deep.unwrap_err()));
    }

    #[test]
    fn the_rest_of_a_cut_text_is_kept() {
        assert_eq!(parse::<String>(r#""a \ud83d b""#).unwrap(), "a \u{fffd} b");
        assert!(parse::<String>(b"\"\xff\"").is_err());
    }
}
